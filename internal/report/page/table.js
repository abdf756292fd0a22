/* A table that sorts, and that shows a long list a part at a time. */

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} name
 * @property {(item: Item) => number | string} value What it is sorted by, and what a cell says unless there is a function for that.
 * @property {(item: Item) => Child} [cell]
 * @property {"number" | "time" | "prose"} [kind]
 */

/** @template Item */
class Table {
  /**
   * @param {string} id Its name in the URL.
   * @param {HTMLElement} box
   * @param {Column<Item>[]} columns
   * @param {number} firstRows How many are shown before one asks for more.
   * @param {(item: Item, line: HTMLTableRowElement) => void} [decorate]
   */
  constructor(id, box, columns, firstRows, decorate) {
    this.id = id;
    this.box = box;
    this.columns = columns;
    this.firstRows = firstRows;
    this.decorate = decorate;
    /** @type {Item[]} */
    this.items = [];
    /** The place of the first item that is shown. */
    this.first = 0;
    this.headings = columns.map((column) => make("th", column.kind ?? "", button("", () => this.sortBy(column), column.name)));
    this.body = make("tbody", "");
    this.more = button("more", () => this.addLines(100));
    this.earlier = button("more", () => this.startAt(Math.max(this.first - 100, 0), 100));
    fill(box, this.earlier, make("table", "", make("thead", "", make("tr", "", ...this.headings)), this.body), this.more);
  }

  /** The URL has "sort=requests.-took,clients.slow", where a minus puts the greatest first. */
  order() {
    const own = (readSelection().sort ?? "").split(",").find((part) => part.startsWith(`${this.id}.`))?.slice(this.id.length + 1) ?? "";
    return { column: this.columns.find(({ name }) => name === own.replace(/^-/, "")), direction: own.startsWith("-") ? -1 : 1 };
  }

  /** @param {Column<Item>} column */
  sortBy(column) {
    const { sort = "", request } = readSelection();
    const before = this.order();
    const descends = before.column === column ? before.direction > 0 : column.kind === "number";
    const others = sort.split(",").filter((part) => part && !part.startsWith(`${this.id}.`));
    select({ sort: [...others, `${this.id}.${descends ? "-" : ""}${column.name}`].join(), request }, "replaceState");
  }

  /** @param {Item[]} items */
  show(items) {
    const { column, direction } = this.order();
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    if (column) this.headings[this.columns.indexOf(column)].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    this.items = column ? sortedBy(items, column.value, direction) : items;
    this.startAt(0, this.firstRows);
  }

  /** @param {number} first @param {number} count */
  startAt(first, count) {
    this.first = first;
    this.earlier.textContent = `… ${first} before these`;
    this.earlier.hidden = first === 0;
    fill(this.body);
    this.addLines(count);
  }

  /** Returns the line of an item, after making it if it is not shown. @param {number} place */
  lineAt(place) {
    const lacking = place + 1 - this.first - this.body.rows.length;
    if (place < this.first || lacking > 100) this.startAt(Math.max(place - 10, 0), this.firstRows);
    else if (lacking > 0) this.addLines(100);
    return this.body.rows[place - this.first];
  }

  /** @param {number} count */
  addLines(count) {
    const shown = this.first + this.body.rows.length;
    for (const item of this.items.slice(shown, shown + count)) {
      const line = make("tr", "", ...this.columns.map((column) => this.cellOf(item, column)));
      this.decorate?.(item, line);
      this.body.append(line);
    }
    const left = this.items.length - this.first - this.body.rows.length;
    this.more.textContent = `… and ${left} more`;
    this.more.hidden = left === 0;
  }

  /** @param {Item} item @param {Column<Item>} column */
  cellOf(item, column) {
    const cell = make("td", column.kind ?? "", column.cell ? column.cell(item) : String(column.value(item)));
    cell.dataset.column = column.name;
    return cell;
  }
}

/**
 * @template Item
 * @param {Item[]} items @param {(item: Item) => number | string} valueOf @param {number} direction
 */
function sortedBy(items, valueOf, direction) {
  const valued = items.map((item) => ({ item, value: valueOf(item) }));
  valued.sort((a, b) => (a.value < b.value ? -direction : a.value > b.value ? direction : 0));
  return valued.map(({ item }) => item);
}

/** @template Item @param {string} name @param {(item: Item) => number} value @param {(value: number) => string} [format] @returns {Column<Item>} */
function numberColumn(name, value, format = String) {
  return { name, value, kind: "number", cell: (item) => format(value(item)) };
}

/** @template Item @param {Facet} facet @param {(item: Item) => string} value @returns {Column<Item>} */
function nameColumn(facet, value) {
  return { name: facet === "class" ? "time spent" : facet, value, cell: (item) => named(facet, value(item)) };
}
