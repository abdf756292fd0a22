/* Finds requests and marks by what was typed. Every word must match. */

/** @type {TextColumn[]} */
const NAME_COLUMNS = ["client", "cluster", "server", "namespace", "resource", "class", "cause", "webhook", "user", "address"];
/** @type {TextColumn[]} */
const SEARCHED_COLUMNS = [...NAME_COLUMNS, "action", "object", "url", "agent", "auditID", "traces", "error", "outcome"];

/** @type {Set<string> | undefined} */
let allNames;

/** Reports whether a word is the whole name of a client, a webhook or the like. @param {string} word */
function isName(word) {
  if (!allNames) {
    const isUsed = new Uint8Array(data.texts.length);
    for (const column of NAME_COLUMNS) for (const text of data.textColumns[column] ?? []) isUsed[text] = 1;
    allNames = new Set(data.texts.filter((_, text) => isUsed[text]));
  }
  return allNames.has(word);
}

/** Takes the printed forms Trace[123]: and audit-id:abc, down to the id. @param {string} search */
function wordsOf(search) {
  return search.split(/\s+/).map((word) => word.replace(/^"?audit-?id"?[:=]/i, "").replace(/^"|[",:]+$/g, "")).filter(Boolean);
}

/** Matches text that holds a word, in any case. @param {string} word */
function holding(word) {
  return new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
}

/** A whole name matches only itself, so that "manager" does not find kube-controller-manager. @param {string} word */
function rowTestOfWord(word) {
  const number = /^trace\[(\d+)\]$/i.exec(word)?.[1];
  if (number) {
    const whole = new RegExp(`\\b${number}\\b`);
    return (/** @type {Row} */ row) => whole.test(row.text("traces"));
  }
  if (isName(word)) {
    const text = data.texts.indexOf(word);
    const columns = NAME_COLUMNS.map((column) => data.textColumns[column]);
    return (/** @type {Row} */ row) => columns.some((column) => column[row.index] === text) || row.calls(word);
  }
  const pattern = holding(word);
  const columns = SEARCHED_COLUMNS.map((column) => data.textColumns[column]);
  // Most texts are shared by many rows, so each is tested once: 1 is a match, and -1 is none.
  const results = new Int8Array(data.texts.length);
  const holds = (/** @type {number} */ text) => (results[text] ||= pattern.test(data.texts[text]) ? 1 : -1) > 0;
  return (/** @type {Row} */ row) => columns.some((column) => holds(column[row.index]));
}

/** @param {string} word */
function markTestOfWord(word) {
  if (isName(word)) return (/** @type {Mark} */ mark) => [mark.cluster, mark.server, mark.webhook, mark.class, mark.cause].includes(word);
  const pattern = holding(word);
  return (/** @type {Mark} */ mark) => pattern.test(mark.text) || pattern.test(mark.server);
}
