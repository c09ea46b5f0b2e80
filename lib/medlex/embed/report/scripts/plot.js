// This draws the map of words.

import { fill } from "medlex/dom";

const LINE_HEIGHT = 14;
const LETTER_WIDTH = 7.5;
// A label tries these places beside its dot, in this order. Each is [to the left?, lines down].
const SIDES = [0, -1, 1, -2, 2, -3, 3].flatMap((lines) => [
  [false, lines],
  [true, lines],
]);

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return fill(made, children);
}

const overlap = (one, other) =>
  Math.abs(one.y - other.y) < LINE_HEIGHT && one.x < other.x + other.width && other.x < one.x + one.width;

/** Places as many labels as fit, the earlier points first. Only with `insist` may one move aside for another. */
export function placeLabels(points, view, most, insist) {
  const { width, height } = view.size;
  const inside = (box) => box.x >= 0 && box.x + box.width <= width && box.y >= 10 && box.y <= height;
  const labels = [];
  for (const point of points) {
    if (labels.length === most) break;
    const { left, top } = view.place(point);
    if (left < 0 || left > width || top < 0 || top > height) continue;
    const wide = LETTER_WIDTH * point.word.length + 6;
    const box = SIDES.slice(0, insist ? SIDES.length : 1)
      .map(([before, lines]) => ({ x: before ? left - wide : left + 6, y: top + 4 + lines * LINE_HEIGHT, width: wide }))
      .find((one) => inside(one) && !labels.some((other) => overlap(one, other)));
    if (box) labels.push({ ...box, point });
  }
  return labels;
}

/** Returns the function that draws `{ points, word }`: the chosen points, of which `word` is linked to the rest. */
export function plotter(svg, view, colours) {
  const [links, dots, labels] = svg.children;
  const circles = view.points.map((point) => shape("circle", { r: 3, fill: colours[point.cluster - 1] }));
  fill(dots, circles);

  return function draw({ points, word }) {
    const chosen = new Set(points);
    svg.setAttribute("viewBox", `0 0 ${view.size.width} ${view.size.height}`);
    for (const [at, point] of view.points.entries()) {
      const { left, top } = view.place(point);
      circles[at].setAttribute("cx", left);
      circles[at].setAttribute("cy", top);
      circles[at].setAttribute("class", chosen.has(point) ? "chosen" : chosen.size ? "dim" : "");
    }
    const link = (from, to) => shape("line", { x1: from.left, y1: from.top, x2: to.left, y2: to.top });
    // Beside a chosen word, the label of any other would pass for a neighbour's.
    const most = chosen.size || view.zoom > 1 ? 150 : 50;
    const placed = placeLabels(chosen.size ? points : view.points, view, most, Boolean(word));
    // A label that had to move aside is tied to its dot.
    const tie = ({ x, y, width, point }) => {
      const dot = view.place(point);
      return Math.abs(y - dot.top) > LINE_HEIGHT / 2 && link(dot, { left: x < dot.left ? x + width : x, top: y - 4 });
    };
    fill(links, word ? [points.map((point) => link(view.place(word), view.place(point))), placed.map(tie)] : []);
    const label = ({ x, y, point }) => shape("text", { x, y, class: point === word ? "chosen" : "" }, point.word);
    fill(labels, placed.map(label));
  };
}
