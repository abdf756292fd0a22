/* All that the page knows of the open request. */

/** Lines and requests this close to a request are shown with it. */
const NEARBY = 5 * SECOND;
const MOST_NEARBY = 8;

/** @param {Row} row */
function factsOf(row) {
  const incident = data.incidents[row.incident - 1];
  const stall = data.stalls[row.stall - 1];
  const auditID = make("code", "", row.text("auditID"));
  return definitions([
    ["Began", `${formatInstant(row.start)} UTC`],
    ["Server", named("server", row.server)],
    ["Time spent", (row.slow || row.otherWork) && named("class", row.class)],
    ["Webhook", named("webhook", row.text("webhook"))],
    ["Incident", incident && narrowing({ incident: String(incident.number) }, `${incident.number} · ${incident.meaning}`)],
    ["Stall", stall && narrowing({ stall: String(stall.number) }, `${formatTime(stall.start)} · ${formatDuration(stall.duration)}`)],
    ["Status", row.status > 0 && String(row.status)],
    ["URL", row.text("url") && make("code", "", row.text("url"))],
    ["Namespace", named("namespace", row.text("namespace"))],
    ["Objects", row.listed > 0 && String(row.listed)],
    ["Client", named("client", row.text("client"))],
    ["User", named("user", row.text("user"))],
    ["Address", named("address", row.text("address"))],
    ["User-Agent", row.text("agent")],
    ["Audit id", row.text("auditID") && make("span", "", auditID, " ", copyButton("Copy", auditID))],
    ["Trace", row.text("traces") && make("code", "", row.text("traces").replace(/\S+/g, "Trace[$&]"))],
    ["Stands for", row.count > 1 && `${row.count} requests of a flood`],
  ]);
}

/** @param {Row} row */
function latenciesOf(row) {
  const parts = row.waits("latencies");
  return parts.length > 0 && make("section", "latencies", make("h4", "", "Audit latencies"), definitions(parts.map(({ name, duration }) => [name, formatDuration(duration)])));
}

/** Lists the nearest marks, and the slow and failed requests of its server, whatever is selected. @param {Row} row */
function neighboursOf(row) {
  const start = row.start - NEARBY;
  const end = row.end + NEARBY;
  const marks = [...data.marks, ...data.background].filter((mark) => start <= mark.time && mark.time <= end && (mark.ofStore ? (mark.cluster ?? "") === row.text("cluster") : mark.server === row.server));
  const others = allRows.filter((other) => other.start <= end && other.end >= start && other.server === row.server && other !== row);
  if (!marks.length && !others.length) return false;
  const nearestMarks = sortedBy(marks, (mark) => Math.abs(mark.time - row.end), 1).slice(0, MOST_NEARBY);
  const lines = [
    ...nearestMarks.map((mark) => ({ time: mark.time, content: make("span", "evidence", make("span", "faint", `${mark.server} `), mark.text) })),
    ...others.slice(0, MOST_NEARBY).map((other) => ({ time: other.start, content: neighbourButton(other) })),
  ].sort((a, b) => a.time - b.time);
  const offsetOf = (/** @type {number} */ time) => (time < row.start ? "−" : "+") + formatDuration(Math.abs(time - row.start));
  const more = marks.length + others.length - lines.length;
  const showAll = () => select({ ...without(FACETS), ...during({ start, end }), request: row.text("key") });
  return make(
    "section", "around",
    make("h4", "", "Around it", button("small", showAll, more ? `Select this time: ${more} more` : "Select this time")),
    definitions(lines.map(({ time, content }) => [offsetOf(time), content])),
  );
}

/** @param {Row} other */
function neighbourButton(other) {
  const open = () => {
    const isLeft = narrow([other], rowTests, readSelection()).length > 0;
    select({ ...(isLeft ? {} : without(FACETS)), request: other.text("key") });
    revealRequest();
  };
  const by = other.text("client") && ` by ${other.text("client")}`;
  return make("span", "", button("name", open, `${other.text("action")} ${other.text("object")}`), `${by}, ${formatDuration(other.duration)} `, badgeOf(other));
}

/** @param {Row} row */
function logTextOf(row) {
  const entries = row.entries();
  const text = make("pre", "", entries.map((entry) => entry.text).join("\n"));
  const note = "The page lacks its lines, and has this summary in their place.";
  return make("section", "", make("h4", "", "In the log", copyButton("Copy", text)), entries.some((entry) => !entry.isWhole) && make("p", "faint", note), text);
}

/** @param {Choice} selection */
function whyNoRequest(selection) {
  if (selection.request) return "This page does not hold the request that the link names. It may have been made from other logs, or with other flags.";
  if (keyAskedFor(selection)) return data.whyAbsent;
  return allRows.length ? "No slow or failed request matches the selection." : "The logs show no slow or failed request.";
}

/** @param {Row | undefined} row @param {Choice} selection */
function showRequest(row, selection) {
  const panel = byId("request");
  if (!row) {
    fill(panel, make("p", "empty", whyNoRequest(selection)));
    return;
  }
  const title = make("h3", "", row.text("action"), " ", badgeOf(row), make("span", "object", row.text("object")));
  fill(
    panel,
    make("header", "", title, make("span", "took", formatDuration(row.duration))),
    row.failed && make("p", "failure", row.text("error")),
    (row.slow || row.otherWork) && waterfall(row), factsOf(row), latenciesOf(row), neighboursOf(row), logTextOf(row),
  );
}

/** Gives the open request the focus, and scrolls the page until its heading and slow step show. */
function revealRequest() {
  const panel = byId("request");
  const lowest = panel.querySelector(".step.slow") ?? panel.querySelector(".waterfall, .empty");
  const { top } = panel.getBoundingClientRect();
  const isOffScreen = top < byId("selection").getBoundingClientRect().bottom || top > innerHeight;
  panel.focus({ preventScroll: true });
  if (isOffScreen || matchMedia("(max-width: 900px)").matches) panel.scrollIntoView({ block: "start" });
  lowest?.scrollIntoView({ block: "nearest" });
}
