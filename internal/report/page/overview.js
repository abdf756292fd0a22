/* The upper part of the timeline: a row for each incident, in order of time, and one for the changes. It always shows the whole time. */

const isFleet = new Set(data.incidents.map(({ cluster }) => cluster)).size > 1;

/** Places an element along the whole time. @param {HTMLElement} element @param {Span} span */
function spanning(element, { start, end }) {
  const whole = spanToDraw({});
  const percentOf = (/** @type {number} */ time) => Math.min(Math.max((100 * (time - whole.start)) / (whole.end - whole.start), 0), 100);
  element.style.left = `${percentOf(start)}%`;
  element.style.width = `${percentOf(end) - percentOf(start)}%`;
  return element;
}

/** @param {Incident} incident @param {View} view */
function overviewRow(incident, { selection, incidents }) {
  const selected = selectedIncident(selection);
  const isLinked = !selected || (selected.root || selected.number) === (incident.root || incident.number) || selected.root === incident.number || incident.root === selected.number;
  const label = make("span", "label", `${incident.root ? "↳ " : ""}#${incident.number} ${incident.cause}${isFleet ? ` · ${incident.cluster}` : ""}`);
  const bars = incident.episodes.map((episode) => spanning(make("span", `episode ${incident.severity}`), episode));
  const row = narrowing({ incident: String(incident.number) }, label, make("span", "times", ...bars));
  row.className = isLinked && incidents.includes(incident) ? "overview-row" : "overview-row aside";
  row.classList.toggle("told", incident === (selected ?? incidents[0]));
  row.title = [formatTime(incident.start), incident.severity, incident.cluster, incident.meaning, incident.subject].filter(Boolean).join(" · ");
  return row;
}

/** @param {Change} change */
function changeMark(change) {
  const element = narrowing(around(change));
  element.className = "change";
  element.title = `${formatTime(change.time)} ${change.text}`;
  // The table of changes has the same, for the keyboard.
  element.tabIndex = -1;
  return spanning(element, { start: change.time, end: change.time });
}

/** @param {View} view */
function showOverview(view) {
  const inOrder = sortedBy(data.incidents, (incident) => incident.start, 1);
  const isZoomed = view.selection.time || selectedIncident(view.selection) || selectedStall(view.selection);
  const whole = spanToDraw({});
  fill(byId("overview-rows"), ...inOrder.map((incident) => overviewRow(incident, view)));
  fill(
    byId("overview-foot"),
    data.changes.length > 0 && make("div", "overview-row", make("span", "label faint", "changes"), make("span", "times", ...data.changes.map(changeMark))),
    make("div", "overview-row faint", make("span", "label", isZoomed ? "shown below" : ""), make("span", "times ends",
      isZoomed && spanning(make("span", "window"), spanToDraw(view.selection)), make("span", "", formatTime(whole.start)), make("span", "", formatTime(whole.end)))),
  );
  byId("overview").hidden = data.incidents.length + data.changes.length === 0;
}
