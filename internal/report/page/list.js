/* The list of requests. */

/** Says how a row differs from a request that was only slow. @param {Row} row */
function badgeOf(row) {
  if (row.otherWork) return make("span", "badge", "other work");
  return row.failed && make("span", "badge bad", row.status >= 400 ? String(row.status) : row.timedOut ? "timed out" : "failed");
}

/** @param {Row} row @param {"pushState" | "replaceState"} [record] */
function openRow(row, record) {
  select({ request: row.text("key") }, record);
}

class RequestList {
  constructor() {
    /** @type {Row | undefined} */
    this.open = undefined;
    /** @type {Column<Row>[]} */
    const columns = [
      { name: "start (UTC)", kind: "time", value: (row) => row.start, cell: (row) => formatTime(row.start) },
      numberColumn("took", (row) => row.duration, formatDuration),
      {
        name: "request",
        value: (row) => row.text("action"),
        cell: (row) => make("span", "", row.text("action"), " ", badgeOf(row), make("span", "object", row.text("object"))),
      },
      nameColumn("client", (row) => row.text("client")),
      nameColumn("class", (row) => (row.slow || row.otherWork ? row.class : "")),
    ];
    this.table = new Table("requests", byId("requests"), columns, 30, (row, line) => this.decorate(row, line));
  }

  /** @param {Row} row @param {HTMLTableRowElement} line */
  decorate(row, line) {
    // Tab passes the list in one step. The arrows move in it, and the open request has the same names.
    for (const name of line.querySelectorAll("button")) name.tabIndex = -1;
    this.mark(line, row === this.open, row === this.table.items[0]);
    line.onclick = () => {
      openRow(row);
      revealRequest();
      line.focus({ preventScroll: true });
    };
    line.onkeydown = (event) => {
      if (event.target !== line) return;
      if (event.key === "Enter") this.enter(row);
      else if (event.key === "ArrowDown") this.move(this.table.first + line.sectionRowIndex + 1);
      else if (event.key === "ArrowUp") this.move(this.table.first + line.sectionRowIndex - 1);
      else return;
      event.preventDefault();
    };
  }

  /** @param {HTMLTableRowElement} line @param {boolean} isOpen @param {boolean} takesTab */
  mark(line, isOpen, takesTab) {
    line.setAttribute("aria-current", String(isOpen));
    line.tabIndex = isOpen || takesTab ? 0 : -1;
  }

  /** @param {Row} row */
  enter(row) {
    openRow(row);
    revealRequest();
  }

  /** @param {number} place */
  move(place) {
    const row = this.table.items[place];
    if (!row) return;
    openRow(row, "replaceState");
    this.table.lineAt(place).focus();
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.table.show(rows);
  }

  /** @param {Row | undefined} open */
  point(open) {
    const { items, body, box } = this.table;
    const place = open ? items.indexOf(open) : -1;
    this.open = open;
    const openLine = place >= 0 && this.table.lineAt(place);
    [...body.rows].forEach((line, i) => this.mark(line, line === openLine, i === 0 && !openLine));
    if (openLine) scrollWithin(box, openLine);
  }
}
