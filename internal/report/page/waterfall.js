/* The steps of one request, as bars. */

/** @typedef {ReturnType<Row["steps"]>[number]} Step */

/** A step under this share of the request is folded away with its short neighbours. */
const SHORT_SHARE = 0.03;

/** @param {Row} row @param {Step} step */
function stepBar(row, step) {
  const percentOf = (/** @type {number} */ ms) => Math.max(0, (100 * ms) / (row.duration || 1));
  const bar = make("div", "bar");
  bar.style.marginLeft = `${Math.min(percentOf(step.offset), 99.5)}%`;
  bar.style.width = `${percentOf(step.duration)}%`;
  const name = make("span", "", step.name);
  name.style.paddingLeft = `${Math.min(step.depth, 8) * 12}px`;
  return make("div", step.isSlow ? "step slow" : "step", name, make("div", "track", bar), make("span", "number", formatDuration(step.duration)));
}

/** @param {Row} row @param {Step[]} steps */
function foldedSteps(row, steps) {
  const bars = steps.map((step) => stepBar(row, step));
  return steps.length < 2 ? bars : [make("details", "", make("summary", "", formatCount(steps.length, "short step")), ...bars)];
}

/** @param {Row} row */
function waterfall(row) {
  const steps = row.steps();
  const element = make("div", "waterfall", make("p", "", row.text("timeWent")));
  element.style.setProperty("--class", `var(${colourOf(row.class)})`);
  /** @type {Step[]} */
  let short = [];
  for (const step of steps) {
    if (!step.isSlow && step.duration < SHORT_SHARE * row.duration) {
      short.push(step);
      continue;
    }
    element.append(...foldedSteps(row, short), stepBar(row, step));
    short = [];
  }
  element.append(...foldedSteps(row, short));
  return element;
}
