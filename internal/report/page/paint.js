/* Paints the timeline, and notes where each thing went. */

/** @typedef {{left: number, right: number, y: number} & ({row: Row} | {mark: Mark} | {stall: Stall} | {change: Change})} Spot */

/** @type {Record<Shape, {label: string, colour: string, outline: string}>} */
const SHAPES = {
  error: { label: "error", colour: "--bad", outline: "M-4.5-3-3-4.5 0-1.5 3-4.5 4.5-3 1.5 0 4.5 3 3 4.5 0 1.5-3 4.5-4.5 3-1.5 0Z" },
  webhook: { label: "failed webhook", colour: "--webhook", outline: "M0-5.5 5.5 0 0 5.5-5.5 0Z" },
  election: { label: "etcd election", colour: "--election", outline: "M0-5.5 6 5-6 5Z" },
  lease: { label: "lost lease", colour: "--ink", outline: "M-1-7H8L5-3.5 8 0H1V7H-1Z" },
};

/** @param {Row} row @returns {Shape} */
function shapeOfFailure(row) {
  return row.text("cause").endsWith("_webhook") ? "webhook" : "error";
}

class Painter {
  /** @param {HTMLCanvasElement} canvas @param {Lanes} lanes */
  constructor(canvas, lanes) {
    canvas.width = lanes.width * devicePixelRatio;
    canvas.height = lanes.height * devicePixelRatio;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "11px system-ui, sans-serif";
    this.style = getComputedStyle(canvas);
    this.lanes = lanes;
    /** @type {Spot[]} */
    this.spots = [];
  }

  /** @param {string} variable */
  use(variable) {
    this.pen.fillStyle = this.style.getPropertyValue(variable);
  }

  /** @param {View} view */
  paint(view) {
    this.paintGrid();
    this.pen.rect(GUTTER, 0, this.lanes.width, this.lanes.height);
    this.pen.clip();
    this.paintChanges();
    this.paintStalls(view.stalls);
    this.paintRows(view.rows);
    this.paintTrouble(view);
  }

  paintGrid() {
    const { pen, lanes } = this;
    this.use("--grid");
    for (const time of lanes.ticks().times) pen.fillRect(Math.round(lanes.x(time)), 0, 1, lanes.bottom + 5);
    for (const lane of lanes.byServer.values()) {
      this.use("--line");
      pen.fillRect(0, lane.top + lane.height, lanes.width, 1);
      if (lane.hasRows) this.paintScale(lane);
    }
    this.use("--line");
    pen.fillRect(0, 0, lanes.width, 1);
  }

  /** @param {Lane} lane */
  paintScale(lane) {
    const { pen, lanes } = this;
    let lastY = Infinity;
    for (const duration of [500, SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 30 * SECOND, MINUTE, 10 * MINUTE, HOUR]) {
      const y = Math.round(lanes.y(lane, duration));
      if (duration > lanes.longest || lastY - y < 22) continue;
      lastY = y;
      this.use("--grid");
      const label = formatDuration(duration);
      pen.fillRect(GUTTER, y, lanes.width, 1);
      this.use("--faint");
      pen.fillText(label, GUTTER - 5 - pen.measureText(label).width, y + 4);
    }
  }

  paintChanges() {
    const { pen, lanes } = this;
    this.use("--change");
    for (const change of data.changes) {
      const x = Math.round(lanes.x(change.time));
      if (x < GUTTER || x > lanes.width) continue;
      for (let y = 0; y < lanes.bottom; y += 6) pen.fillRect(x, y, 1, 3);
      this.spots.push({ left: x, right: x, y: 2, change });
    }
  }

  /** A band is as wide as its stall was long, even if that is less than a pixel. A tick under it marks the place. @param {Stall[]} stalls */
  paintStalls(stalls) {
    const { pen, lanes } = this;
    for (const stall of stalls) {
      const lane = lanes.of(stall.server);
      if (!lane) continue;
      const left = lanes.x(stall.start);
      const right = lanes.x(stall.end);
      const bottom = lane.top + lane.height;
      this.use("--stall");
      pen.fillRect(left, lane.top + lanes.labelHeight + 1, right - left, lane.height - lanes.labelHeight - 1);
      this.use("--stall-tick");
      pen.fillRect(left, bottom - 2, Math.max(right - left, 1), 3);
      this.spots.push({ left, right, y: bottom, stall });
    }
  }

  /**
   * Returns a function that claims a small square of the canvas, and reports whether it was free.
   * Painting only the first mark in each is what keeps 100,000 requests quick.
   */
  squares() {
    const columns = (this.lanes.width >> 1) + 1;
    const taken = new Uint8Array(columns * ((this.lanes.height >> 1) + 1));
    return (/** @type {number} */ x, /** @type {number} */ y) => {
      const square = (y >> 1) * columns + (Math.min(Math.max(x, 0), this.lanes.width) >> 1);
      const wasFree = !taken[square];
      taken[square] = 1;
      return wasFree;
    };
  }

  /** @param {Row} row @returns {Spot | undefined} */
  spotOf(row) {
    const { lanes } = this;
    const lane = lanes.of(row.server);
    if (!lane) return undefined;
    const right = lanes.x(row.end);
    return row.slow || row.otherWork ? { left: lanes.x(row.start), right, y: lanes.y(lane, row.duration), row } : { left: right, right, y: lanes.markY(lane), row };
  }

  /** @param {Row[]} rows */
  paintRows(rows) {
    const size = rows.length > 2000 ? 3 : 5;
    const claim = this.squares();
    /** @type {Map<string, Spot[]>} */
    const byClass = new Map();
    for (const row of rows) {
      const spot = (row.slow || row.otherWork) && this.spotOf(row);
      if (!spot || spot.right < GUTTER || spot.left > this.lanes.width || !claim(spot.left, spot.y)) continue;
      if (!byClass.has(row.class)) byClass.set(row.class, []);
      byClass.get(row.class)?.push(spot);
      this.spots.push(spot);
    }
    // A rare class goes on top.
    for (const [name, spots] of [...byClass].sort((a, b) => b[1].length - a[1].length)) {
      this.use(colourOf(name));
      for (const { left, right, y } of spots) {
        const width = Math.max(right - left, size);
        this.pen.fillRect((left + right - width) / 2, y - size / 2, width, size);
      }
    }
  }

  /** Paints the failed requests and the marks. @param {View} view */
  paintTrouble({ rows, marks }) {
    const failed = rows.filter((row) => row.failed);
    for (const shape of /** @type {Shape[]} */ (Object.keys(SHAPES))) {
      const stamp = this.stamper(shape);
      for (const mark of marks) if (mark.shape === shape) stamp(mark.server, mark.time, { mark });
      for (const row of failed) if (shapeOfFailure(row) === shape) stamp(row.server, row.end, { row });
    }
  }

  /** Returns a function that paints a shape in a server's strip. @param {Shape} shape */
  stamper(shape) {
    const { pen, lanes } = this;
    const outline = new Path2D(SHAPES[shape].outline);
    const claim = this.squares();
    this.use(SHAPES[shape].colour);
    pen.strokeStyle = this.style.getPropertyValue("--page");
    pen.lineWidth = shape === "error" ? 0.01 : 2.5;
    return (/** @type {string} */ server, /** @type {number} */ time, /** @type {{row: Row} | {mark: Mark}} */ thing) => {
      const lane = lanes.of(server);
      const x = lanes.x(time);
      if (!lane || x < GUTTER || x > lanes.width || !claim(x, lanes.markY(lane))) return;
      const y = lanes.markY(lane);
      pen.save();
      pen.translate(x, y);
      pen.stroke(outline);
      pen.fill(outline);
      pen.restore();
      this.spots.push({ left: x, right: x, y, ...thing });
    };
  }
}
