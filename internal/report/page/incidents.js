/* The list of incidents, and the story of the selected one or the worst. */

/** Turns each of some names in a sentence into a button. @param {string} sentence @param {Facet} facet @param {string[]} names @returns {Child[]} */
function withNames(sentence, facet, names) {
  const patterns = names.filter(Boolean).sort((a, b) => b.length - a.length).map((name) => holding(name).source);
  if (!patterns.length) return [sentence];
  const pieces = sentence.split(new RegExp(`(?<=^| )(${patterns.join("|")})(?=[.,:]?(?: |$))`));
  return pieces.map((piece, i) => (i % 2 ? named(facet, piece) : piece));
}

/** Turns each "#3" into a button that selects that incident. @param {string} sentence @returns {Child[]} */
function withIncidents(sentence) {
  return sentence.split(/(?<=^| )#(\d+)(?= )/).map((piece, i) => (i % 2 ? narrowing({ incident: piece }, `#${piece}`) : piece));
}

/** @param {Incident} incident @param {SummaryLine} line @returns {[string, Child]} */
function storyLineOf(incident, { topic, text }) {
  if (topic === "When") return [topic, make("span", "", ...withNames(text, "server", incident.servers))];
  if (topic === "Impact" || topic === "Suspect") return [topic, make("span", "", ...withNames(text, "client", incident.clients))];
  if (topic === "Leases") return [topic, make("span", "", ...withNames(text, "lease", incident.leases))];
  if (topic === "Root" || topic === "Led to" || topic === "Nearby") return [topic, make("span", "", ...withIncidents(text))];
  return [topic, text];
}

/** @param {Incident} incident */
function severityBadge({ severity, state }) {
  return make("span", `badge ${severity}`, state === "ongoing" ? `${severity}, ongoing` : severity);
}

/** @param {Incident} incident @param {Evidence} evidence @returns {[string, Child]} */
function evidenceOf(incident, { time, server, text, request }) {
  const open = () => {
    select({ ...without(FACETS), incident: rowByKey(request)?.incident === incident.number ? String(incident.number) : "", request });
    revealRequest();
  };
  const line = make("span", "evidence", make("span", "faint", `${formatTime(time)} ${server} `), text, request && " ", request && button("name", open, "Open"));
  return ["Evidence", line];
}

/** @param {Incident} incident @param {Choice} selection */
function showStory(incident, selection) {
  const facets = { incident: String(incident.number) };
  const narrowTo = narrowing(facets, isSelected(facets, selection) ? "Show all incidents" : "Narrow to this incident");
  narrowTo.className = "small";
  const isAdvice = (/** @type {SummaryLine} */ line) => line.topic === "Check next" || line.topic === "Runbook";
  fill(
    byId("story"),
    make("header", "", make("span", "eyebrow", `Incident ${incident.number} of ${data.allIncidents} · `, incident.cluster && `${incident.cluster} · `, `${incident.cause} `, severityBadge(incident)), narrowTo),
    make("h3", "", ...withNames(incident.headline, "webhook", [incident.webhook])),
    definitions([
      ...incident.story.filter((line) => !isAdvice(line)).map((line) => storyLineOf(incident, line)),
      ...incident.evidence.map((evidence) => evidenceOf(incident, evidence)),
    ]),
    ...incident.story.filter(isAdvice).map(({ topic, text }) => make("p", "next", make("strong", "", topic), make("span", "", text))),
  );
}

/** @param {Incident} incident @param {boolean} isTold */
function incidentButton(incident, isTold) {
  const length = incident.episodes.length > 1 ? `${incident.episodes.length} times` : formatDurationCell(incident.end - incident.start);
  const facts = [incident.cause, incident.cluster, formatTime(incident.start), length, incident.harm, incident.root && `a symptom of #${incident.root}`];
  const element = narrowing(
    { incident: String(incident.number) },
    make("span", "rank", String(incident.number)),
    make("span", "what", incident.meaning, incident.subject && make("span", "subject", incident.subject)),
    make("span", "faint", severityBadge(incident), " ", facts.filter(Boolean).join(" · ")),
  );
  element.className = isTold ? "incident told" : "incident";
  return element;
}

/** @param {View} view */
function showIncidents({ incidents, selection }) {
  const told = selectedIncident(selection) ?? incidents[0];
  const unlisted = data.allIncidents - data.incidents.length;
  fill(
    byId("incident-list"),
    ...incidents.map((incident) => incidentButton(incident, incident === told)),
    unlisted > 0 && make("p", "empty", `${unlisted} more did the least harm, and are only counted.`),
  );
  const isNarrowed = incidents.length < data.incidents.length;
  const symptoms = data.incidents.filter(({ root }) => root).length;
  const inAll = symptoms ? `${formatCount(data.allIncidents - symptoms, "root")}, worst first, and then ${formatCount(symptoms, "symptom")}` : data.allIncidents > 1 && `${data.allIncidents}, worst first`;
  fill(byId("incident-count"), isNarrowed ? `${incidents.length} of ${data.allIncidents} touch the selection` : inAll);
  if (told) showStory(told, selection);
  else fill(byId("story"), make("p", "empty", "No incident touches the selection."));
}

function scrollToToldIncident() {
  const item = byId("incident-list").querySelector(".told");
  if (item instanceof HTMLElement) scrollWithin(byId("incident-list"), item);
  const row = byId("overview-rows").querySelector(".told");
  if (row instanceof HTMLElement) scrollWithin(byId("overview-rows"), row);
}
