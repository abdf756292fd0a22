/* The bar that shows the selection and undoes it, piece by piece. */

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @param {Facet} facet @param {Choice} selection @returns {[string, string]} */
function chipWords(facet, selection) {
  const value = selection[facet] ?? "";
  const incident = selectedIncident(selection);
  const stall = selectedStall(selection);
  if (facet === "incident" && incident) return [facet, `${incident.number} · ${incident.cause}`];
  if (facet === "stall" && stall) return [facet, `${formatTime(stall.start)} · ${formatDuration(stall.duration)}`];
  if (facet === "time") return [facet, formatSpan(spanOf(selection) ?? wholeSpan)];
  if (facet === "class") return ["time spent", wordsOfClass(value)];
  if (facet === "failed" && value === "0") return [facet, "with no status"];
  if (facet === "search") return [isName(value.trim()) ? "named" : "search", value];
  return [facet, value];
}

/** @param {Facet} facet @param {Choice} selection */
function chip(facet, selection) {
  const [kind, value] = chipWords(facet, selection);
  const element = button("chip", () => select(without([facet])), make("span", "faint", kind), make("bdi", "", value));
  element.setAttribute("aria-label", `Remove ${kind} ${value}`);
  element.dataset.facet = facet;
  return element;
}

/** @param {View} view */
function showBar({ selection, rows }) {
  const facets = facetsOf(selection);
  const search = selection.search ?? "";
  if (searchBox.value !== search) searchBox.value = search;
  fill(byId("chips"), ...facets.map((facet) => chip(facet, selection)), facets.length > 1 && button("small", () => select(without(FACETS)), "Clear all"));

  const load = new Load();
  let otherWork = 0;
  for (const row of rows) {
    if (row.otherWork) otherWork += row.count;
    else load.add(row);
  }
  fill(
    byId("count"),
    make("strong", "", data.whySlowUnknown && !load.slow ? "Slow requests unknown" : formatCount(load.slow, "slow request")),
    data.whySlowUnknown && ` (${data.whySlowUnknown})`,
    load.slow > 0 && ` · ${formatDuration(load.time)} in all · longest ${formatDuration(load.longest)}`,
    load.failed > 0 && " · ",
    load.failed > 0 && narrowing({ failed: "any" }, `${load.failed} failed`),
    otherWork > 0 && ` · ${formatCount(otherWork, "trace")} of other work`,
    data.allRows > allRows.length && ` · counted in the ${allRows.length} of ${data.allRows} that this page holds`,
    !rows.length && searchHint(selection),
  );
}

/** Says where else to look for what a search did not find. @param {Choice} selection */
function searchHint({ search }) {
  if (!search) return false;
  const elsewhere = narrow(allRows, rowTests, { search }).length;
  if (!elsewhere) return make("span", "hint", "The page holds only slow and failed requests. For any other, use klogtrace parse --table.");
  return make("span", "hint", `Outside the selection, ${elsewhere} ${elsewhere === 1 ? "matches" : "match"}. `, button("small", () => select({ ...without(FACETS), search }), "Search everywhere"));
}

function listenToBar() {
  // One search is one step of the history, however many keys it takes.
  searchBox.oninput = () => select({ search: searchBox.value }, readSelection().search && searchBox.value ? "replaceState" : "pushState");
  addEventListener("keydown", (event) => {
    if (event.target === searchBox || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/") {
      event.preventDefault();
      searchBox.focus();
    }
    if (event.key === "Escape") select(without(facetsOf(readSelection()).slice(-1)));
  });
  new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${byId("selection").offsetHeight}px`)).observe(byId("selection"));
}
