/* Turns figures into the words that the terminal has for them. */

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** Rounds as Millis.String does in words.go. @param {number} ms */
function formatDuration(ms) {
  const unit = ms >= MINUTE ? SECOND : ms >= 10 * SECOND ? 100 : ms >= SECOND ? 10 : 1;
  const nanoseconds = Math.round(Math.max(ms, 0) * 1e6);
  const rounded = Math.round(nanoseconds / (unit * 1e6)) * unit;
  if (rounded < SECOND) return `${rounded}ms`;
  const hours = rounded >= HOUR ? `${Math.floor(rounded / HOUR)}h` : "";
  const minutes = rounded >= MINUTE && rounded % HOUR ? `${Math.floor((rounded % HOUR) / MINUTE)}m` : "";
  const seconds = rounded % MINUTE ? `${(rounded % MINUTE) / SECOND}s` : "";
  return hours + minutes + seconds;
}

/** A cell is blank where nothing took any time. @param {number} ms */
function formatDurationCell(ms) {
  return ms ? formatDuration(ms) : "";
}

/** Rounds as percent does in words.go, where an exact half goes to the even digit. @param {number} share */
function formatPercent(share) {
  const percent = 100 * share;
  if (share === 0 || share >= 0.095) return `${percent % 2 === 0.5 ? Math.floor(percent) : Math.round(percent)}%`;
  if (share < 0.0001) return "<0.01%";
  const isEvenHalf = percent >= 1 ? percent % 1 === 0.25 : percent % 0.5 === 0.125;
  return `${Number((isEvenHalf ? percent - 0.001 : percent).toPrecision(2))}%`;
}

/** @param {number} n @param {string} noun */
function formatCount(n, noun) {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/** Returns "2026-12-25 21:10:03.400", in UTC. @param {number} time */
function formatInstant(time) {
  return new Date(time).toISOString().replace("T", " ").slice(0, -1);
}

/** @param {number} time */
function formatDateTime(time) {
  return formatInstant(time).slice(0, -4);
}

/** @param {number} a @param {number} b */
function isSameDay(a, b) {
  return Math.floor(a / DAY) === Math.floor(b / DAY);
}

/** Returns the clock, and the date before it if the logs cover more than one day. @param {number} time */
function formatTime(time) {
  return formatDateTime(time).slice(isSameDay(wholeSpan.start, wholeSpan.end) ? -8 : 0);
}

/** @param {Span} span */
function formatSpan({ start, end }) {
  const format = end - start < 10 * SECOND ? formatInstant : formatDateTime;
  return `${format(start)} to ${format(end).slice(isSameDay(start, end) ? 11 : 0)}`;
}

/** @param {string} text */
function capitalise(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
