// This moves about the map with a pointer or the keyboard.

import { byId } from "medlex/dom";

const STEP = 60; // pixels to a key press
const NEAR = 12; // pixels within which a pointer is on a dot

/** `redraw` follows any change of the view. `choose` takes a point, and `reset` shows the whole map. */
export function steer(svg, view, { redraw, choose, reset }) {
  const keys = {
    ArrowLeft: () => view.pan(-STEP, 0),
    ArrowRight: () => view.pan(STEP, 0),
    ArrowUp: () => view.pan(0, -STEP),
    ArrowDown: () => view.pan(0, STEP),
    "+": () => view.zoomBy(2),
    "=": () => view.zoomBy(2),
    "-": () => view.zoomBy(0.5),
    Enter: () => choose(view.nearest(view.size.width / 2, view.size.height / 2).point),
    Escape: reset,
  };
  const press = (key) => {
    keys[key]();
    redraw();
  };
  svg.addEventListener("keydown", (event) => {
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    press(event.key);
  });
  byId("map-in").addEventListener("click", () => press("+"));
  byId("map-out").addEventListener("click", () => press("-"));
  byId("map-reset").addEventListener("click", reset);
  followPointer(svg, view, redraw, choose);
}

function followPointer(svg, view, redraw, choose) {
  const tip = byId("map-tip");
  const place = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  let drag = null;

  svg.addEventListener("pointerdown", (event) => {
    drag = { start: place(event), last: place(event) };
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => {
    const at = place(event);
    if (drag) {
      view.pan(drag.last.x - at.x, drag.last.y - at.y);
      drag.last = at;
      redraw();
    }
    const { point, distance } = view.nearest(at.x, at.y);
    tip.hidden = distance > NEAR;
    tip.textContent = `${point.word}, cluster ${point.cluster}`;
    tip.style.left = `${Math.max(0, Math.min(at.x - tip.offsetWidth / 2, view.size.width - tip.offsetWidth))}px`;
    tip.style.top = `${at.y - tip.offsetHeight - NEAR}px`;
  });
  svg.addEventListener("pointerup", (event) => {
    const at = place(event);
    const { point, distance } = view.nearest(at.x, at.y);
    const isClick = drag && Math.hypot(at.x - drag.start.x, at.y - drag.start.y) < 4;
    if (isClick && distance <= NEAR) choose(point);
  });
  svg.addEventListener("lostpointercapture", () => {
    drag = null;
  });
  svg.addEventListener("pointerleave", () => {
    tip.hidden = true;
  });
}
