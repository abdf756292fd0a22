/* Adds up the selected requests as counts.go adds up all of them. */

class Load {
  /** @param {Row} [example] One of its requests, which has the names that they share. */
  constructor(example) {
    this.example = /** @type {Row} */ (example);
    this.slow = 0;
    this.failed = 0;
    this.time = 0;
    this.longest = 0;
    this.listed = 0;
  }

  /** @param {Row} row */
  add(row) {
    if (row.slow || row.otherWork) this.addTime(row.count, row.time, row.duration);
    if (row.failed && !row.otherWork) this.failed += row.count;
    this.listed = Math.max(this.listed, row.listed);
  }

  /** @param {number} count @param {number} time @param {number} longest */
  addTime(count, time, longest) {
    this.slow += count;
    this.time += time;
    this.longest = Math.max(this.longest, longest);
  }

  /** A failure weighs like a second of waiting. */
  weight() {
    return this.time + this.failed * SECOND;
  }
}

/** Sorts loads by weight, and then by the alphabet. @template {Load} Item @param {Item[]} loads @param {(load: Item) => string} nameOf */
function heaviestFirst(loads, nameOf) {
  return loads.sort((a, b) => b.weight() - a.weight() || (nameOf(a) < nameOf(b) ? -1 : 1));
}

/**
 * Returns a load for each key, heaviest first. Rows whose key is 0 are left out.
 * @param {Row[]} rows @param {(row: Row) => number | string} keyOf @param {TextColumn} column Its names break ties.
 */
function loadsBy(rows, keyOf, column) {
  /** @type {Map<number | string, Load>} */
  const loads = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!key) continue;
    let load = loads.get(key);
    if (!load) loads.set(key, (load = new Load(row)));
    load.add(row);
  }
  return heaviestFirst([...loads.values()], (load) => load.example.text(column));
}

/** The empty text has the index 0, so rows that lack the name are left out. @param {Row[]} rows @param {TextColumn} column */
function loadsByName(rows, column) {
  const texts = data.textColumns[column];
  return loadsBy(rows, (row) => texts[row.index], column);
}

class WebhookLoad extends Load {
  /** @param {string} name */
  constructor(name) {
    super();
    this.name = name;
    this.failedOpen = 0;
    /** @type {Set<string>} */
    this.reasons = new Set();
  }
}

/** Adds the slow calls to the failures. @param {View} view */
function webhookLoads({ rows, marks, selection }) {
  /** @type {Map<string, WebhookLoad>} */
  const loads = new Map();
  const loadOf = (/** @type {string} */ name) => {
    const load = loads.get(name) ?? new WebhookLoad(name);
    loads.set(name, load);
    return load;
  };
  for (const row of rows) {
    for (const call of row.waits("calls")) loadOf(call.name).addTime(row.count, row.count * call.duration, call.duration);
  }
  for (const mark of marks) {
    if (!mark.webhook || !mark.reason) continue;
    const load = loadOf(mark.webhook);
    load.failed += mark.count;
    load.failedOpen += mark.policy === "open" ? mark.count : 0;
    load.reasons.add(mark.reason.replaceAll("_", " "));
  }
  // The page lacks some lines of a huge log, but the totals are known.
  for (const [name, [open, closed]] of facetsOf(selection).length ? [] : Object.entries(data.webhookFailures)) {
    Object.assign(loadOf(name), { failedOpen: open, failed: open + closed });
  }
  const selected = [...loads.values()].filter(({ name }) => !selection.webhook || name === selection.webhook);
  return heaviestFirst(selected, (load) => load.name);
}
