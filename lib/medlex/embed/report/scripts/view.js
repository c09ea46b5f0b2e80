// This tracks which part of the map is shown. It knows nothing of the page.

const MOST_ZOOM = 64;
const FILLED = 0.85; // of the plot, which leaves room for labels

const middle = (values) => (Math.min(...values) + Math.max(...values)) / 2;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class View {
  /** `points` have an `x` and a `y`. `size` is the plot's `width` and `height` in pixels. */
  constructor(points, size) {
    this.points = points;
    this.size = size;
    this.whole = { x: middle(points.map(({ x }) => x)), y: middle(points.map(({ y }) => y)) };
    this.reach = reachFrom(this.whole, points);
    this.showAll();
  }

  showAll() {
    this.centre = this.whole;
    this.zoom = 1;
  }

  /** Shows all of `points`, with `anchor` in the middle, so that zooming keeps it in view. */
  show(points, anchor, mostZoom) {
    this.centre = { x: anchor.x, y: anchor.y };
    this.zoom = Math.min(this.#scaleToFit(reachFrom(anchor, points)) / this.#scaleToFit(this.reach), mostZoom);
  }

  zoomBy(factor) {
    this.zoom = clamp(this.zoom * factor, Math.min(this.zoom, 1), MOST_ZOOM);
  }

  /** Moves the middle by so many pixels, right and down, and never off the map. */
  pan(right, down) {
    const { whole, reach, centre, scale } = this;
    this.centre = {
      x: clamp(centre.x + right / scale, whole.x - reach.x, whole.x + reach.x),
      y: clamp(centre.y - down / scale, whole.y - reach.y, whole.y + reach.y),
    };
  }

  /** Returns the number of pixels to a unit of the map. */
  get scale() {
    return this.#scaleToFit(this.reach) * this.zoom;
  }

  /** Returns where a point is drawn, in pixels from the plot's top left corner. */
  place(point) {
    const { size, centre, scale } = this;
    return {
      left: size.width / 2 + (point.x - centre.x) * scale,
      top: size.height / 2 - (point.y - centre.y) * scale,
    };
  }

  /** Returns the point that is drawn nearest to a place, and its distance in pixels. */
  nearest(left, top) {
    let best = { point: null, distance: Infinity };
    for (const point of this.points) {
      const at = this.place(point);
      const distance = Math.hypot(at.left - left, at.top - top);
      if (distance < best.distance) best = { point, distance };
    }
    return best;
  }

  #scaleToFit(reach) {
    return (FILLED / 2) * Math.min(this.size.width / reach.x, this.size.height / reach.y);
  }
}

function reachFrom(centre, points) {
  const along = (axis) => Math.max(...points.map((point) => Math.abs(point[axis] - centre[axis])), 1e-6);
  return { x: along("x"), y: along("y") };
}

/** Returns the point nearest to the median. A cluster may lie in two parts, with nothing at its mean. */
export function mostCentral(points) {
  const median = (axis) => points.map((point) => point[axis]).sort((a, b) => a - b)[points.length >> 1];
  const [x, y] = [median("x"), median("y")];
  const distance = (point) => Math.hypot(point.x - x, point.y - y);
  return points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
}
