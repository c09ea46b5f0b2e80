import { element, fill } from "medlex/dom";

/** Cells with a `data-value` are compared by that number, and others by their text. */
function compare(one, other) {
  if ("value" in one.dataset) return one.dataset.value - other.dataset.value;
  return one.textContent.localeCompare(other.textContent, "en", { numeric: true });
}

/** Turns each heading into a button that sorts the rows by its column: ascending, and at the next press descending. */
export function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  const [body] = table.tBodies;

  function sortBy(heading) {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    const column = heading.cellIndex;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = direction === 1 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((one, other) => direction * compare(one.cells[column], other.cells[column])));
  }

  for (const heading of headings) {
    fill(heading, element("button", { type: "button", onclick: () => sortBy(heading) }, heading.textContent));
  }
}
