/* Unpacks what data.go wrote. Times are milliseconds since 1970, and durations are milliseconds. */

/**
 * @typedef {"key" | "cluster" | "server" | "client" | "namespace" | "resource" | "class" | "cause" | "webhook" | "verb" | "action"
 *   | "object" | "lease" | "user" | "address" | "agent" | "url" | "auditID" | "traces" | "error" | "outcome" | "timeWent"} TextColumn
 * @typedef {"start" | "duration" | "count" | "extraTime" | "flags" | "status" | "listed" | "incident" | "stall"} NumberColumn
 * @typedef {{start: number, end: number}} Span
 * @typedef {{topic: string, text: string}} SummaryLine
 * @typedef {{time: number, server: string, text: string, request: string}} Evidence
 * @typedef {Span & {number: number, cluster: string, cause: string, meaning: string, subject: string, severity: string, state: string,
 *   episodes: Span[], root: number, harm: string, headline: string, story: SummaryLine[], evidence: Evidence[],
 *   webhook: string, servers: string[], clients: string[], leases: string[]}} Incident Its root is a number, or 0.
 * @typedef {Span & {number: number, server: string, duration: number, requests: number, leases: number, clients: string[]}} Stall
 * @typedef {{time: number, text: string}} Change
 * @typedef {"error" | "webhook" | "election" | "lease"} Shape
 * @typedef {{time: number, cluster?: string, server: string, shape: Shape, text: string, count: number, ofStore?: boolean, incident?: number, row?: number,
 *   cause?: string, class?: string, lease?: string, webhook?: string, policy?: string, reason?: string}} Mark
 *   A line that tells of trouble, or the loss of a lease. Its row is the request that it tells of, counted from 1.
 * @typedef {{text: string, number?: number}} FixedCell
 * @typedef {{title: string, columns: string[], rows: FixedCell[][], total: number}} FixedTable
 */

/**
 * Each column and each list of details has one item for each request. A number that stands for a text is an index of texts.
 * @type {{texts: string[], textColumns: Record<TextColumn, number[]>, numberColumns: Record<NumberColumn, number[]>,
 *   details: Record<"steps" | "latencies" | "calls" | "entries", number[][]>, first: string, askedFor: string, whyAbsent: string,
 *   whySlowUnknown: string, isFailedKnown: boolean, allRows: number, allLines: number, incidents: Incident[], allIncidents: number, changes: Change[],
 *   stalls: Stall[], allStalls: number, marks: Mark[], background: Mark[], servers: string[], webhookFailures: Record<string, number[]>,
 *   classes: Record<string, string>, leaseDeadline: number, fixedTables: FixedTable[]}}
 */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** A slow or failed request, or a trace of other work. */
class Row {
  /** @param {number} index */
  constructor(index) {
    const { numberColumns: numbers, textColumns: columns, texts } = data;
    const flags = numbers.flags[index];
    this.index = index;
    this.start = numbers.start[index];
    this.duration = numbers.duration[index];
    this.end = this.start + this.duration;
    this.slow = (flags & 1) > 0;
    this.failed = (flags & 2) > 0;
    this.otherWork = (flags & 4) > 0;
    this.timedOut = (flags & 8) > 0;
    // In a flood, it stands for others too.
    this.count = numbers.count[index];
    this.time = this.duration + numbers.extraTime[index];
    this.status = numbers.status[index];
    this.listed = numbers.listed[index];
    // These two count from 1. It is in none if they are 0.
    this.incident = numbers.incident[index];
    this.stall = numbers.stall[index];
    this.server = texts[columns.server[index]];
    this.class = texts[columns.class[index]];
  }

  /** @param {TextColumn} column */
  text(column) {
    return data.texts[data.textColumns[column][this.index]];
  }

  /** @param {keyof typeof data.details} name @param {number} width The count of numbers in one item. */
  items(name, width) {
    const numbers = data.details[name][this.index];
    return Array.from({ length: numbers.length / width }, (_, i) => numbers.slice(i * width, (i + 1) * width));
  }

  steps() {
    return this.items("steps", 5).map(([depth, name, offset, duration, slow]) => ({ depth, name: data.texts[name], offset, duration, isSlow: slow > 0 }));
  }

  /** @param {"latencies" | "calls"} name The parts of its audit record, or its slow calls of webhooks. */
  waits(name) {
    if (!data.details[name][this.index].length) return [];
    return this.items(name, 2).map(([text, duration]) => ({ name: data.texts[text], duration }));
  }

  entries() {
    return this.items("entries", 2).map(([text, whole]) => ({ text: data.texts[text], isWhole: whole > 0 }));
  }

  /** @param {string} webhook */
  calls(webhook) {
    return this.text("webhook") === webhook || this.waits("calls").some((call) => call.name === webhook);
  }
}

/** The requests, longest first, and then the other work. A page without any has no columns. */
const allRows = (data.numberColumns.start ?? []).map((_, index) => new Row(index));

/** @param {string} key */
function rowByKey(key) {
  return key ? allRows.find((row) => row.text("key") === key) : undefined;
}

/** @type {Span[]} */
const allSpans = [...allRows, ...data.incidents, ...[...data.marks, ...data.changes].map(({ time }) => ({ start: time, end: time }))];
const wholeSpan = allSpans.reduce((whole, { start, end }) => ({ start: Math.min(whole.start, start), end: Math.max(whole.end, end) }), allSpans[0] ?? { start: 0, end: 0 });
