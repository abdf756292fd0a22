/* The selection: what the page is narrowed to. Its only store is the fragment of the URL, as in #incident=1&client=kubelet. */

const FACETS = /** @type {const} */ ([
  "incident", "stall", "time", "cluster", "server", "client", "user", "address", "namespace", "resource", "verb", "lease", "class", "webhook", "cause", "failed", "search",
]);

/**
 * @typedef {typeof FACETS[number]} Facet
 * @typedef {Partial<Record<Facet | "request" | "sort", string>>} Choice The facets, the key of the open request, and how the tables are sorted.
 */

/** Each of a view's hundreds of buttons asks for the selection, so it is parsed once. */
let lastRead = { fragment: "", selection: parseSelection("") };

/** @returns {Readonly<Choice>} */
function readSelection() {
  const fragment = location.hash.slice(1);
  if (fragment !== lastRead.fragment) lastRead = { fragment, selection: parseSelection(fragment) };
  return lastRead.selection;
}

/** @param {string} fragment @returns {Choice} */
function parseSelection(fragment) {
  const given = new URLSearchParams(fragment);
  /** @type {Choice} */
  const selection = {};
  for (const name of /** @type {const} */ ([...FACETS, "request", "sort"])) {
    const value = given.get(name);
    if (value) selection[name] = value;
  }
  if (!spanOf(selection)) delete selection.time;
  return selection;
}

/** @param {Choice} selection */
function facetsOf(selection) {
  return FACETS.filter((facet) => selection[facet]);
}

/** Returns the stretch of time that is selected, if one is. @param {Choice} selection @returns {Span | undefined} */
function spanOf(selection) {
  const [start, end] = (selection.time ?? "").split("/").map(Date.parse);
  // Zooming out from a longer one could pass the last date that there is.
  const longest = 100_000 * DAY;
  return start < end && Math.max(-start, end) < longest ? { start, end } : undefined;
}

/** Returns the facet for a stretch of time. @param {Span} span @returns {Choice} */
function during({ start, end }) {
  const shortest = 10;
  return { time: [start, Math.max(end, start + shortest)].map((time) => new Date(time).toISOString()).join("/") };
}

/**
 * Changes some facets, and shows the result. An empty value removes its facet.
 * @param {Choice} changes
 * @param {"pushState" | "replaceState"} [record] Whether Back undoes this change alone.
 */
function select(changes, record = "pushState") {
  const pairs = Object.entries({ ...readSelection(), request: "", ...changes }).filter(([, value]) => value);
  const fragment = new URLSearchParams(pairs).toString().replaceAll("%3A", ":").replaceAll("%2F", "/");
  if (fragment !== location.hash.slice(1)) history[record](null, "", `#${fragment}`);
  show();
}

/** @param {Choice} facets @param {Choice} selection */
function isSelected(facets, selection) {
  return facetsOf(facets).every((facet) => selection[facet] === facets[facet]);
}

/** Returns the changes that remove some facets. @param {readonly Facet[]} facets @returns {Choice} */
function without(facets) {
  return Object.fromEntries(facets.map((facet) => [facet, ""]));
}

/** Selects some facets, or removes them if they are selected. A new incident or stall is shown whole. @param {Choice} facets */
function toggle(facets) {
  if (isSelected(facets, readSelection())) select(without(facetsOf(facets)));
  else select({ ...(facets.incident || facets.stall ? without(["stall", "time"]) : {}), ...facets });
}

/** Makes a button that narrows the page. @param {Choice} facets @param {Child[]} label */
function narrowing(facets, ...label) {
  const element = button("name", () => toggle(facets), ...label);
  element.dataset.name = JSON.stringify(facets);
  element.setAttribute("aria-pressed", String(isSelected(facets, readSelection())));
  return element;
}

/** Makes a button of a name, if there is one. @param {Facet} facet @param {string} name */
function named(facet, name) {
  return name && (facet === "class" ? narrowing({ class: name }, dot(name), wordsOfClass(name)) : narrowing({ [facet]: name }, name));
}
