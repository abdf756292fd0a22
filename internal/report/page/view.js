/* Works out what a selection leaves of the requests, marks, stalls and incidents. */

/**
 * @typedef {object} View
 * @property {Choice} selection
 * @property {Row[]} rows
 * @property {Mark[]} marks
 * @property {Stall[]} stalls
 * @property {Incident[]} incidents Those that the other facets leave, so that one can go from one to the next.
 */

/** @param {Facet} facet @param {Choice} selection @returns {((row: Row) => boolean)[]} */
function rowTests(facet, selection) {
  const value = selection[facet] ?? "";
  const { start, end } = spanOf(selection) ?? wholeSpan;
  const number = Number(value) || NaN;
  switch (facet) {
    case "incident":
      return [(row) => row.incident === number];
    case "stall":
      return [(row) => row.stall === number];
    case "time":
      return [(row) => row.start <= end && row.end >= start];
    case "webhook":
      return [(row) => row.calls(value)];
    case "failed":
      return [(row) => row.failed && !row.otherWork && (value === "any" || row.status === Number(value))];
    case "search":
      return wordsOf(value).map(rowTestOfWord);
  }
  const column = data.textColumns[facet];
  const text = data.texts.indexOf(value);
  return [(row) => column[row.index] === text];
}

/** A mark names no client, namespace or the like, so those facets go by its request. @param {Facet} facet @param {Choice} selection @returns {((mark: Mark) => boolean)[]} */
function markTests(facet, selection) {
  const value = selection[facet] ?? "";
  const within = (/** @type {Span} */ span) => (/** @type {Mark} */ mark) => span.start <= mark.time && mark.time <= span.end;
  switch (facet) {
    case "incident":
      return [(mark) => mark.incident === Number(value)];
    case "stall": {
      const stall = selectedStall(selection);
      return stall ? [within(stall), (mark) => mark.ofStore || mark.server === stall.server] : [() => false];
    }
    case "time":
      return [within(spanOf(selection) ?? wholeSpan)];
    case "cluster":
    case "server":
    case "webhook":
    case "cause":
    case "class":
    case "lease":
      return [(mark) => mark[facet] === value];
    case "search":
      return wordsOf(value).map(markTestOfWord);
  }
  return rowTests(facet, selection).map((test) => (mark) => !!mark.row && test(allRows[mark.row - 1]));
}

/**
 * @template Item
 * @param {Item[]} items @param {(facet: Facet, selection: Choice) => ((item: Item) => boolean)[]} testsOf @param {Choice} selection
 */
function narrow(items, testsOf, selection) {
  return facetsOf(selection).flatMap((facet) => testsOf(facet, selection)).reduce((left, test) => left.filter(test), items);
}

/** @param {Choice} selection @returns {Stall | undefined} */
function selectedStall(selection) {
  return data.stalls[Number(selection.stall) - 1];
}

/** @param {Choice} selection @returns {Incident | undefined} */
function selectedIncident(selection) {
  return data.incidents[Number(selection.incident) - 1];
}

/** @param {Choice} selection @returns {View} */
function viewOf(selection) {
  const { incident, request, ...others } = selection;
  const rowsOfAnyIncident = narrow(allRows, rowTests, others);
  const marksOfAnyIncident = narrow(data.marks, markTests, others);
  const rows = narrow(rowsOfAnyIncident, rowTests, { incident });
  const marks = narrow(marksOfAnyIncident, markTests, { incident });

  const incidentsLeft = new Set([Number(incident)]);
  for (const row of rowsOfAnyIncident) incidentsLeft.add(row.incident);
  for (const mark of marksOfAnyIncident) incidentsLeft.add(mark.incident ?? 0);
  // An incident may have neither requests nor lines on this page.
  const span = spanOf(selection) ?? wholeSpan;
  if (facetsOf(others).every((facet) => facet === "time" || facet === "cluster")) {
    const touches = (/** @type {Span} */ episode) => episode.start <= span.end && episode.end >= span.start;
    for (const { number, cluster, episodes } of data.incidents) if (cluster === (others.cluster ?? cluster) && episodes.some(touches)) incidentsLeft.add(number);
  }
  const stallsLeft = new Set();
  for (const row of rows) stallsLeft.add(row.stall);
  return {
    selection, rows, marks,
    stalls: data.stalls.filter((stall) => !facetsOf(selection).length || stallsLeft.has(stall.number)),
    incidents: data.incidents.filter(({ number }) => incidentsLeft.has(number)),
  };
}

/** Returns the key of the request that the URL or --audit-id asks for, or "". @param {Choice} selection */
function keyAskedFor(selection) {
  return selection.request ?? (facetsOf(selection).length ? "" : data.askedFor);
}

/** Returns the request that is asked for, if the page has it. If none is asked for, it is the slowest that is left. @param {View} view @param {Choice} selection @returns {Row | undefined} */
function openRowOf(view, selection) {
  if (keyAskedFor(selection)) return rowByKey(keyAskedFor(selection));
  return (!facetsOf(selection).length && rowByKey(data.first)) || view.rows[0];
}
