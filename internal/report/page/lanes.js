/* Where things stand on the timeline: a lane for each server, time across, and duration upwards on a log scale. */

const MOST_LANES = 12;
const MARK_STRIP = 18;
const AXIS_HEIGHT = 34;
/** The room on the left for the scale of durations. */
const GUTTER = 46;

/** @typedef {{server: string, top: number, height: number, hasRows: boolean}} Lane Its server is "" if it has all those that are left. */

const serversWithRows = new Set(allRows.map((row) => row.server));
const allServers = [...new Set([...data.servers, ...serversWithRows, ...[...new Set(data.marks.map((mark) => mark.server))].sort()])];

/** Returns the time to draw: that which is selected, or else that of the stall, the incident or the logs. @param {Choice} selection @returns {Span} */
function spanToDraw(selection) {
  const selected = selectedStall(selection) ?? selectedIncident(selection);
  const { start, end } = selected ?? wholeSpan;
  const margin = Math.max((end - start) / 30, 200);
  return spanOf(selection) ?? { start: start - margin, end: end + margin };
}

class Lanes {
  /** @param {Choice} selection @param {number} width @param {number} labelHeight The room for a name above each lane. */
  constructor(selection, width, labelHeight) {
    this.width = width;
    this.labelHeight = labelHeight;
    this.span = spanToDraw(selection);
    const servers = allServers.filter((server) => !selection.server || server === selection.server);
    const shown = servers.length > MOST_LANES ? [...servers.slice(0, MOST_LANES - 1), ""] : servers;
    const hasRows = (/** @type {string} */ server) => !server || serversWithRows.has(server);
    const plotHeight = Math.max(170 / Math.max(shown.filter(hasRows).length, 1.4), 48);
    let top = 0;
    /** @type {Map<string, Lane>} */
    this.byServer = new Map();
    for (const server of shown) {
      const height = Math.round(labelHeight + MARK_STRIP + (hasRows(server) ? plotHeight : 6));
      this.byServer.set(server, { server, top, height, hasRows: hasRows(server) });
      top += height;
    }
    this.bottom = top;
    this.height = top + AXIS_HEIGHT;
    this.shortest = 300;
    this.longest = Math.max(allRows[0]?.duration ?? 0, SECOND) * 1.1;
  }

  /** @param {string} server */
  of(server) {
    return this.byServer.get(server) ?? this.byServer.get("");
  }

  /** @param {number} time */
  x(time) {
    return GUTTER + ((time - this.span.start) / (this.span.end - this.span.start)) * (this.width - GUTTER);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.span.start + ((x - GUTTER) / (this.width - GUTTER)) * (this.span.end - this.span.start);
  }

  /** Returns the middle of the strip that has a lane's marks and failures. @param {Lane} lane */
  markY(lane) {
    return lane.top + this.labelHeight + MARK_STRIP / 2 + 2;
  }

  /** @param {Lane} lane @param {number} duration */
  y(lane, duration) {
    const share = Math.log(Math.max(duration, this.shortest) / this.shortest) / Math.log(this.longest / this.shortest);
    const room = lane.height - this.labelHeight - MARK_STRIP - 10;
    return lane.top + lane.height - 5 - Math.min(share, 1) * room;
  }

  /** Returns round times, far enough apart for their labels. */
  ticks() {
    const least = ((this.span.end - this.span.start) * 80) / Math.max(this.width - GUTTER, 1);
    const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)), ...[1, 2, 3, 6, 12].map((n) => n * HOUR)];
    const step = steps.find((length) => length >= least) ?? Math.ceil(least / DAY) * DAY;
    const first = Math.ceil(this.span.start / step) * step;
    return { step, times: Array.from({ length: Math.floor((this.span.end - first) / step) + 1 }, (_, i) => first + i * step) };
  }
}
