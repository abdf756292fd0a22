/* The timeline's labels and legend, and what the pointer and the keys do on it. */

/** @param {Spot} spot */
function describeSpot(spot) {
  if ("mark" in spot) return `${formatTime(spot.mark.time)} ${spot.mark.text}`;
  if ("stall" in spot) return `${formatTime(spot.stall.start)} Unrelated requests waited together for ${formatDuration(spot.stall.duration)}`;
  if ("change" in spot) return `${formatTime(spot.change.time)} ${spot.change.text}`;
  const { row } = spot;
  return `${formatTime(row.start)} ${row.text("action")} ${row.text("object")}, ${formatDuration(row.duration)} (${row.failed ? "failed" : wordsOfClass(row.class)})`;
}

/** @param {Spot} spot */
function pickSpot(spot) {
  if ("mark" in spot) toggle(around(spot.mark));
  else if ("stall" in spot) toggle({ stall: String(spot.stall.number) });
  else if ("change" in spot) toggle(around(spot.change));
  else {
    openRow(spot.row);
    revealRequest();
  }
}

/** @param {Shape} shape */
function shapeKey(shape) {
  const namespace = "http://www.w3.org/2000/svg";
  const icon = document.createElementNS(namespace, "svg");
  const path = icon.appendChild(document.createElementNS(namespace, "path"));
  icon.setAttribute("viewBox", "-8 -8 16 16");
  path.setAttribute("d", SHAPES[shape].outline);
  path.style.fill = `var(${SHAPES[shape].colour})`;
  return make("span", "key", icon, SHAPES[shape].label);
}

/** @param {View} view */
function showLegend({ rows, marks, stalls }) {
  const classes = loadsByName(rows.filter((row) => row.slow || row.otherWork), "class").map((load) => load.example.class);
  const shapes = new Set(marks.map((mark) => mark.shape));
  for (const row of rows) if (row.failed) shapes.add(shapeOfFailure(row));
  fill(
    byId("legend"),
    ...classes.map((name) => named("class", name)),
    ...[...shapes].sort().map(shapeKey),
    data.changes.length > 0 && make("span", "key", make("span", "dashes"), "change"),
    stalls.length > 0 && make("span", "key", make("span", "band"), stallCap() ? `stall (${stallCap()})` : "stall"),
  );
}

/** @param {HTMLElement} element @param {{left?: number, top?: number, width?: number}} pixels */
function place(element, pixels) {
  for (const [property, length] of Object.entries(pixels)) element.style.setProperty(property, `${length}px`);
  element.hidden = false;
  return element;
}

class Timeline {
  /** @param {View} view */
  constructor(view) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    this.view = view;
    /** @type {Row | undefined} */
    this.open = undefined;
    this.painter = new Painter(this.canvas, new Lanes(view.selection, 1, 0));
    this.listenToPointer();
    this.listenToKeys();
    new ResizeObserver(() => this.canvas.clientWidth !== this.painter.lanes.width && this.show(this.view)).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.show(this.view));
  }

  /** @param {View} view */
  show(view) {
    const hasLabelColumn = byId("lane-names").offsetWidth < byId("plot").offsetWidth;
    const lanes = new Lanes(view.selection, this.canvas.clientWidth, hasLabelColumn ? 0 : 18);
    this.view = view;
    this.canvas.style.height = `${lanes.height}px`;
    this.painter = new Painter(this.canvas, lanes);
    this.painter.paint(view);
    this.showLabels(lanes);
    this.point(this.open);
    showLegend(view);
    byId("tip").hidden = true;
  }

  /** @param {Lanes} lanes */
  showLabels(lanes) {
    const nameOf = (/** @type {Lane} */ lane) => named("server", lane.server) || `${allServers.length - MOST_LANES + 1} other servers`;
    const names = [...lanes.byServer.values()].map((lane) => place(make("div", "", nameOf(lane)), { top: lane.top }));
    fill(byId("lane-names"), ...names);
    const { step, times } = lanes.ticks();
    const clockOf = (/** @type {number} */ time) => formatInstant(time).slice(11, step < SECOND ? 23 : step < MINUTE ? 19 : 16);
    const labels = times.filter((time) => lanes.x(time) < lanes.width - 70).map((time, i) => {
      const date = (i === 0 || !isSameDay(time, time - step)) && make("div", "", formatInstant(time).slice(0, 10));
      return place(make("div", "", clockOf(time), date), { left: lanes.x(time) });
    });
    fill(byId("axis"), ...labels);
  }

  /** Rings the open request. @param {Row | undefined} open */
  point(open) {
    this.open = open;
    const spot = open && this.painter.spotOf(open);
    const { width } = this.painter.lanes;
    byId("ring").hidden = true;
    if (!spot || spot.right < GUTTER || spot.left > width) return;
    const left = Math.max(spot.left, GUTTER);
    place(byId("ring"), { left, top: spot.y, width: Math.min(spot.right, width) - left });
  }

  /** Of spots that are equally near, the one painted last is on top. @param {PointerEvent} event */
  spotAt({ offsetX: x, offsetY: y, pointerType }) {
    let reach = pointerType === "touch" ? 28 : 12;
    let nearest;
    for (const spot of this.painter.spots) {
      const distance = Math.hypot(Math.max(spot.left - x, x - spot.right, 0), spot.y - y);
      if (distance > reach) continue;
      reach = distance;
      nearest = spot;
    }
    return nearest;
  }

  /** @param {PointerEvent} event */
  showTip(event) {
    const spot = this.spotAt(event);
    const tip = byId("tip");
    this.canvas.style.cursor = spot ? "pointer" : "";
    tip.hidden = !spot;
    if (!spot) return;
    fill(tip, describeSpot(spot));
    place(tip, { left: Math.max(Math.min(event.offsetX + 12, this.canvas.clientWidth - tip.offsetWidth), 0), top: event.offsetY + 16 });
  }

  listenToPointer() {
    const { canvas } = this;
    let from = NaN;
    const isDrag = (/** @type {PointerEvent} */ event) => Math.abs(event.offsetX - from) > 8;
    const stop = () => {
      from = NaN;
      byId("brush").hidden = true;
      byId("tip").hidden = true;
    };
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      from = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (isDrag(event)) place(byId("brush"), { left: Math.min(from, event.offsetX), width: Math.abs(event.offsetX - from) });
      else if (event.pointerType === "mouse") this.showTip(event);
    };
    canvas.onpointerup = (event) => {
      const [start, end] = [from, event.offsetX].sort((a, b) => a - b).map((x) => this.painter.lanes.timeAt(x));
      const spot = !Number.isNaN(from) && this.spotAt(event);
      if (isDrag(event)) select(during({ start, end }));
      else if (spot) pickSpot(spot);
      stop();
    };
    canvas.onpointercancel = stop;
    canvas.onpointerleave = stop;
    // The click that follows a tap would land on whatever the tap has scrolled under the finger.
    canvas.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  }

  listenToKeys() {
    byId("zoom-in").onclick = () => this.zoom(1 / 3);
    byId("zoom-out").onclick = () => this.zoom(3);
    this.canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === "ArrowRight") this.step(1);
      else if (event.key === "ArrowLeft") this.step(-1);
      else if (event.key === "+" || event.key === "=") this.zoom(1 / 3);
      else if (event.key === "-") this.zoom(3);
      else return;
      event.preventDefault();
    };
  }

  /** Opens the request that began next, or before. @param {number} direction */
  step(direction) {
    const byTime = sortedBy(this.view.rows, (row) => row.start, 1);
    const next = this.open && byTime[byTime.indexOf(this.open) + direction];
    if (next) openRow(next, "replaceState");
  }

  /** Zooms about the open request. @param {number} factor */
  zoom(factor) {
    const { start, end } = this.painter.lanes.span;
    const middle = this.open && factor < 1 ? (this.open.start + this.open.end) / 2 : (start + end) / 2;
    const half = ((end - start) * factor) / 2;
    const whole = spanToDraw({ ...this.view.selection, time: "" });
    const time = 2 * half > 0.99 * (whole.end - whole.start) ? { time: "" } : during({ start: middle - half, end: middle + half });
    select({ ...time, request: this.open?.text("key") });
  }
}
