import { byId, pageData, unfoldForPrint } from "medlex/dom";
import { startMap } from "medlex/embed/map";
import { makeSortable } from "medlex/embed/sorting";

unfoldForPrint("details");
for (const table of document.querySelectorAll("table[data-sortable]")) makeSortable(table);
if (byId("map-data")) startMap(pageData("map-data"));
