/* The tables under the requests. */

const FIRST_ROWS = 10;

/** @typedef {{view: View, requests: Row[], slow: Row[]}} Selected The rows without other work, and the slow ones of those. */

/**
 * Adds a table to the page, and returns the function that fills it.
 * @template Item
 * @param {string} id @param {string} title @param {Column<Item>[]} columns @param {(selected: Selected) => Item[]} itemsOf
 * @param {{wide?: boolean, note?: string}} [options]
 */
function addTable(id, title, columns, itemsOf, { wide, note } = {}) {
  const box = make("div", "box");
  const section = make("section", wide ? "wide" : "", make("h2", "", title, " ", note && make("small", "", note)), box);
  section.id = id;
  byId("tables").append(section);
  const table = new Table(id, box, columns, FIRST_ROWS);
  return (/** @type {Selected} */ selected) => {
    table.show(itemsOf(selected));
    section.hidden = table.items.length === 0;
  };
}

/** @type {Column<Load>[]} */
const TIME_COLUMNS = [numberColumn("time", (load) => load.time, formatDurationCell), numberColumn("longest", (load) => load.longest, formatDurationCell)];
/** @type {Column<Load>[]} */
const SLOW_COLUMNS = [countColumn("slow", (load) => load.slow, !data.whySlowUnknown), ...TIME_COLUMNS];

/** It never shows 0 for a count that the logs cannot give. @param {string} name @param {(load: Load) => number} value @param {boolean} isKnown */
function countColumn(name, value, isKnown) {
  return numberColumn(name, value, (count) => (count || isKnown ? String(count) : "?"));
}

/** @param {Facet & TextColumn} facet @returns {Column<Load>} */
function sharedName(facet) {
  return nameColumn(facet, (load) => load.example.text(facet));
}

/** @param {Facet & TextColumn} facet */
function addTopTable(facet) {
  const columns = [sharedName(facet), ...SLOW_COLUMNS, countColumn("failed", (load) => load.failed, data.isFailedKnown)];
  return addTable(`${facet}s`, `${capitalise(facet)}s`, columns, ({ requests }) => loadsByName(requests, facet));
}

function addClassTable() {
  let total = 0;
  /** @type {Column<Load>[]} */
  const columns = [
    sharedName("class"), ...SLOW_COLUMNS, numberColumn("share", (load) => load.time / total || 0, formatPercent),
  ];
  return addTable("classes", "Where the slow time went", columns, ({ view, slow }) => {
    const loads = loadsByName(slow.length ? slow : view.rows.filter((row) => row.otherWork), "class");
    total = loads.reduce((sum, load) => sum + load.time, 0);
    return loads;
  }, { note: "by the API server's clock" });
}

function addErrorTable() {
  /** @type {Column<Load>[]} */
  const columns = [
    { name: "status", kind: "time", value: (load) => load.example.status, cell: ({ example }) => narrowing({ failed: String(example.status) }, String(example.status || "none")) },
    sharedName("cause"), numberColumn("requests", (load) => load.failed),
    { name: "example", kind: "prose", value: (load) => load.example.text("error") },
  ];
  const errorsOf = (/** @type {Selected} */ { requests }) => loadsBy(requests, (row) => (row.failed ? `${row.status} ${row.text("cause")}` : 0), "cause");
  return addTable("errors", "Errors", columns, (selected) => errorsOf(selected).sort((a, b) => b.failed - a.failed), { wide: true });
}

function addListTable() {
  /** @type {Column<Load>[]} */
  const columns = [
    sharedName("client"), sharedName("resource"),
    { ...sharedName("namespace"), cell: (load) => named("namespace", load.example.text("namespace")) || "(all)" },
    ...SLOW_COLUMNS, numberColumn("objects", (load) => load.listed, (listed) => String(listed || "")),
  ];
  const { client, resource, namespace } = data.textColumns;
  const keyOf = (/** @type {Row} */ row) => (row.text("verb") === "LIST" ? `${client[row.index]} ${resource[row.index]} ${namespace[row.index]}` : 0);
  return addTable("lists", "Expensive lists", columns, ({ slow }) => loadsBy(slow, keyOf, "client"), { wide: true });
}

function addLeaseTable() {
  /** @type {Column<Load>[]} */
  const columns = [
    sharedName("lease"), numberColumn("requests", (load) => load.slow), TIME_COLUMNS[1],
    numberColumn("deadline used", (load) => Math.round((1000 * load.longest) / data.leaseDeadline) / 1000, formatPercent),
  ];
  const note = `nearest their ${formatDuration(data.leaseDeadline)} deadline first`;
  return addTable("leases", "Leader leases", columns, ({ slow }) => loadsByName(slow, "lease").sort((a, b) => b.longest - a.longest), { note });
}

function addWebhookTable() {
  /** @type {Column<WebhookLoad>[]} */
  const columns = [
    nameColumn("webhook", (load) => load.name), countColumn("slow calls", (load) => load.slow, !data.whySlowUnknown), ...TIME_COLUMNS,
    numberColumn("failed open", (load) => load.failedOpen), numberColumn("failed closed", (load) => load.failed - load.failedOpen),
    { name: "why", kind: "prose", value: (load) => [...load.reasons].sort().join(", ") },
  ];
  return addTable("webhooks", "Slow and failing webhooks", columns, ({ view }) => webhookLoads(view), { wide: true });
}

function addStallTable() {
  const clientsOf = (/** @type {Stall} */ stall) => stall.clients.flatMap((client, i) => [i > 0 && ", ", named("client", client)]);
  /** @type {Column<Stall>[]} */
  const columns = [
    { name: "start (UTC)", kind: "time", value: (stall) => stall.start, cell: (stall) => narrowing({ stall: String(stall.number) }, formatDateTime(stall.start)) },
    nameColumn("server", (stall) => stall.server), numberColumn("lasted", (stall) => stall.duration, formatDuration),
    numberColumn("requests", (stall) => stall.requests), numberColumn("leader leases", (stall) => stall.leases),
    { name: "who was hit", kind: "prose", value: (stall) => stall.clients.join(), cell: (stall) => make("span", "", ...clientsOf(stall)) },
  ];
  return addTable("stalls", "Stalls", columns, ({ view }) => view.stalls, { wide: true, note: stallCap() || "longest first" });
}

/** Says so if the page lacks some stalls. */
function stallCap() {
  return data.allStalls > data.stalls.length ? `the ${data.stalls.length} longest of ${data.allStalls}` : "";
}

function addLineTable() {
  /** @type {Column<Mark>[]} */
  const columns = [
    { name: "time (UTC)", kind: "time", value: (mark) => mark.time, cell: (mark) => narrowing(around(mark), formatTime(mark.time)) },
    nameColumn("server", (mark) => mark.server), { name: "line", kind: "prose", value: (mark) => (mark.count > 1 ? `${mark.count}× ${mark.text}` : mark.text) },
  ];
  const isLine = (/** @type {Mark} */ mark) => mark.count > 0;
  const held = data.marks.reduce((sum, mark) => sum + mark.count, 0);
  const note = data.allLines > held ? `the page holds ${held} of ${data.allLines}` : "";
  return addTable("lines", "Lines that tell of trouble", columns, ({ view }) => view.marks.filter(isLine), { wide: true, note });
}

function addChangeTable() {
  /** @type {Column<Change>[]} */
  const columns = [
    { name: "time (UTC)", kind: "time", value: (change) => change.time, cell: (change) => narrowing(around(change), formatTime(change.time)) },
    { name: "change", kind: "prose", value: (change) => change.text },
  ];
  return addTable("changes", "Changes", columns, ({ view }) => {
    const { start, end } = spanOf(view.selection) ?? wholeSpan;
    return data.changes.filter(({ time }) => start <= time && time <= end);
  }, { wide: true, note: "made on purpose, so they are no incidents" });
}

/** @param {Mark | Change} moment */
function around({ time }) {
  return during({ start: time - 15 * SECOND, end: time + 15 * SECOND });
}

/** Adds a table of the terminal that counts healthy requests too, and so cannot follow the selection. @param {FixedTable} fixed @param {number} place */
function addFixedTable({ title, columns: names, rows, total }, place) {
  const kindOf = (/** @type {string} */ name, /** @type {FixedCell} */ cell) => (cell.number !== undefined ? "number" : name === "example" ? "prose" : undefined);
  /** @type {Column<FixedCell[]>[]} */
  const columns = names.map((name, i) => ({
    name, kind: kindOf(name, rows[0][i]), value: (cells) => cells[i].number ?? cells[i].text, cell: (cells) => cells[i].text,
  }));
  const box = make("div", "box");
  const table = new Table(`all-${place + 1}`, box, columns, FIRST_ROWS);
  byId("fixed-tables").append(make("section", names.length > 5 || names.includes("example") ? "wide" : "", make("h2", "", title, " ", total > rows.length && make("small", "", `the first ${rows.length} of ${total}`)), box));
  byId("whole-log").hidden = false;
  return () => table.show(rows);
}

/** Adds all tables, and returns the function that makes them follow a view. */
function addTables() {
  const fills = [
    addClassTable(), addTopTable("server"), addTopTable("client"), addTopTable("resource"), addTopTable("namespace"), addLeaseTable(),
    addErrorTable(), addWebhookTable(), addStallTable(), addListTable(), addLineTable(), addChangeTable(), ...data.fixedTables.map(addFixedTable),
  ];
  return (/** @type {View} */ view) => {
    const requests = view.rows.filter((row) => !row.otherWork);
    const selected = { view, requests, slow: requests.filter((row) => row.slow) };
    for (const fillTable of fills) fillTable(selected);
  };
}
