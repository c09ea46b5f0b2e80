// This charts a finding's shares by group, and its course over the audits.
import { element, number } from "medlex/dom";

const [LEFT, RIGHT, TOP, BOTTOM] = [48, 292, 10, 70];
const percent = (share) => `${(100 * share).toFixed(1)}%`;

export function shareBars({ by_group: groups, groups: own }) {
  const top = Math.max(...groups.map(([, having, size]) => having / size), 1e-9);
  const rows = groups.map(([group, having, size]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, group),
      element(
        "td",
        {},
        element("i", {
          class: own.includes(group) ? "bar" : "bar others",
          style: `width:${(100 * having) / size / top}%`,
        }),
      ),
      element("td", {}, `${percent(having / size)} (${number(having)} of ${number(size)})`),
    ),
  );
  return element(
    "table",
    { class: "shares", "aria-label": "Items with the wording, in each group" },
    element("tbody", {}, rows),
  );
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** `points` has a date, the group's share and the others' for each audit. One audit is no trend. */
export function trendChart(points) {
  if (points.length < 2) return null;
  const top = Math.max(...points.flatMap(([, ...shares]) => shares), 0.001);
  const line = (side, look) => {
    const places = points.map((point, at) => [
      LEFT + ((RIGHT - LEFT) * at) / (points.length - 1),
      BOTTOM - ((BOTTOM - TOP) * point[side]) / top,
    ]);
    return shape("polyline", { class: look, points: places.join(" ") });
  };
  const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);
  const [first, last] = [points[0], points.at(-1)];
  const described = `Trend: ${percent(first[1])} of the group’s items on ${first[0]}, and ${percent(last[1])} on ${last[0]}`;
  return shape(
    "svg",
    { class: "trend", role: "img", width: 300, height: 106, viewBox: "0 0 300 106", "aria-label": described },
    shape("path", { class: "axes", d: `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}` }),
    line(1, "inside"),
    line(2, "outside"),
    label(LEFT - 4, TOP + 4, "end", percent(top)),
    label(LEFT - 4, BOTTOM + 3, "end", "0"),
    label(LEFT, 85, "start", first[0]),
    label(RIGHT, 85, "end", last[0]),
    label(LEFT, 101, "start", "Solid: this group. Dashed: others."),
  );
}
