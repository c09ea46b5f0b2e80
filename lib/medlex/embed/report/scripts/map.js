// This lets the reader choose a word or a cluster on the map, and says what was found.

import { byId, counted, element, fill, number } from "medlex/dom";
import { plotter } from "medlex/embed/plot";
import { steer } from "medlex/embed/steering";
import { mostCentral, View } from "medlex/embed/view";

const MOST_LISTED = 12;

const fold = (text) => text.trim().toLowerCase().normalize("NFC").replace(/\s+/g, "_");

/** `colours` and `points` are as `word_map.py` writes them. */
export function startMap({ colours, points: rows }) {
  const points = rows.map(([word, x, y, cluster, neighbours, cosines]) => {
    return { word, key: fold(word), x, y, cluster, neighbours, cosines };
  });
  const byWord = new Map(points.map((point) => [point.word, point]));
  const [svg, search] = [byId("map-plot"), byId("map-search")];
  const legend = [...document.querySelectorAll("#map-legend button")];
  const size = () => ({ width: svg.clientWidth, height: svg.clientHeight });
  const view = new View(points, size());
  const draw = plotter(svg, view, colours);
  const closeUp = Math.max(2, Math.sqrt(points.length / 5));
  let selection = { points: [] };

  function select(chosen, message, listed = []) {
    selection = chosen;
    if (chosen.points.length) view.show(chosen.points, chosen.word ?? mostCentral(chosen.points), closeUp);
    else view.showAll();
    byId("map-status").textContent = message;
    fill(byId("map-words"), listed);
    for (const [at, button] of legend.entries()) button.ariaPressed = at + 1 === chosen.cluster;
    draw(selection);
  }

  /** Draws a word in the list under the search box. One that is on the map can be chosen. */
  function listItem(word, note = "") {
    const point = byWord.get(word);
    const onclick = () => {
      choose(point);
      svg.focus({ preventScroll: true }); // the button is gone
    };
    const name = point ? element("button", { type: "button", onclick }, word) : word;
    return element("li", {}, name, element("span", { class: "soft" }, ` ${note}${point ? "" : ", not on the map"}`));
  }

  function showWord(word) {
    const neighbours = word.neighbours ?? [];
    const onMap = neighbours.map((other) => byWord.get(other)).filter(Boolean);
    const about = word.neighbours ? "Its nearest words, by cosine:" : "This run did not store its neighbours.";
    const listed = neighbours.map((other, at) => listItem(other, word.cosines[at].toFixed(2).replace("-", "−")));
    select({ points: [word, ...onMap], word }, `${word.word} is in cluster ${word.cluster}. ${about}`, listed);
  }

  function choose(word) {
    search.value = word.word;
    showWord(word);
  }

  function reset() {
    search.value = "";
    select({ points: [] }, "");
  }

  search.addEventListener("input", () => {
    const key = fold(search.value);
    if (!key) return select({ points: [] }, "");
    const found = points.filter((point) => point.key.includes(key));
    const exact = byWord.get(search.value.trim()) ?? found.find((point) => point.key === key);
    if (exact) return showWord(exact);
    const missing = `“${search.value.trim()}” is not among the ${number(points.length)} words on the map.`;
    const rest = found.length ? `It is part of ${counted(found.length, "word")}:` : "medlex neighbours finds any word.";
    select(
      { points: found },
      `${missing} ${rest}`,
      found.slice(0, MOST_LISTED).map(({ word }) => listItem(word)),
    );
  });
  for (const [at, button] of legend.entries()) {
    button.addEventListener("click", () => {
      const cluster = at + 1;
      if (selection.cluster === cluster) return reset();
      const members = points.filter((point) => point.cluster === cluster);
      search.value = "";
      select({ points: members, cluster }, `Cluster ${cluster} has ${counted(members.length, "word")}.`);
      svg.scrollIntoView({ block: "nearest" });
    });
  }
  steer(svg, view, { redraw: () => draw(selection), choose, reset });
  new ResizeObserver(() => {
    view.size = size();
    draw(selection);
  }).observe(svg);
  draw(selection);
}
