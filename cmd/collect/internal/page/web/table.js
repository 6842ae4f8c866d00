import { button, fill, html, showSome, withVariables } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: Row) => number | string} key The sort key. Numbers sort from the largest.
 * @property {(row: Row) => Node | string} show
 * @property {(row: Row) => number | undefined} [share] From 0 to 1, drawn as a bar.
 */

/** @typedef {{column: string, descending: boolean}} Order The empty name leaves the rows as they come. */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {number} [firstRows]
 * @property {(row: Row) => (() => Node) | undefined} [opener] Gives the way to make what a row opens to, if it does.
 * @property {(row: Row) => boolean} [startsOpen]
 * @property {(row: Row) => void} [clicked] Is called for a click on a closed row, except on its triangle.
 * @property {() => void} [sorted]
 */

/**
 * A table that sorts by any column, and draws only its first rows until more are asked for.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {Order} order Is updated as the reader sorts.
 * @param {TableOptions<Row>} options
 */
export function sortableTable(columns, rows, order, { firstRows = 15, opener, startsOpen, clicked, sorted } = {}) {
  const numeric = columns.map((column) => rows.length > 0 && typeof column.key(rows[0]) === "number");
  const classes = numeric.map((is) => (is ? "number" : undefined));
  const headers = columns.map(({ name }, i) => {
    const sort = () => {
      Object.assign(order, { column: name, descending: order.column === name ? !order.descending : numeric[i] });
      draw();
      sorted?.();
    };
    return html("th", { class: classes[i], scope: "col" }, button(name, sort));
  });
  const body = html("tbody");
  const more = html("div");

  /** @param {Row} row */
  function addRow(row) {
    const cells = columns.map((column, i) => {
      const cell = html("td", { class: classes[i] }, column.show(row));
      const share = column.share?.(row);
      if (share) withVariables(cell, { share }).classList.add("bar");
      return cell;
    });
    const open = opener?.(row);
    const line = body.appendChild(html("tr", {}, ...cells));
    if (open) makeOpenable(line, open, startsOpen?.(row) ?? false, clicked && (() => clicked(row)));
  }

  function draw() {
    const by = columns.findIndex((column) => column.name === order.column);
    headers.forEach((header, i) => {
      header.ariaSort = i === by ? (order.descending ? "descending" : "ascending") : null;
    });
    body.replaceChildren();
    fill(more, [showSome(by < 0 ? rows : sortedBy(rows, columns[by].key, order.descending), firstRows, addRow)]);
  }

  draw();
  const table = html("table", {}, html("thead", {}, html("tr", {}, ...headers)), body);
  return html("div", {}, html("div", { class: "scroller" }, table), more);
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>["key"]} key
 * @param {boolean} descending
 */
function sortedBy(rows, key, descending) {
  const sign = descending ? -1 : 1;
  const keyed = rows.map((row) => ({ row, key: key(row) }));
  return keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0)).map(({ row }) => row);
}

/**
 * Turns the first cell of a row into a button that shows more beneath it.
 * @param {HTMLTableRowElement} line
 * @param {() => Node} open
 * @param {boolean} startsOpen
 * @param {() => void} [clicked]
 */
function makeOpenable(line, open, startsOpen, clicked) {
  const opened = html("tr", { class: "opened" });
  const toggle = () => {
    control.ariaExpanded = String(!opened.isConnected);
    if (opened.isConnected) opened.remove();
    else line.after(fill(opened, [html("td", { colspan: line.cells.length }, open())]));
  };
  const triangle = html("span", { class: "triangle" });
  const control = html("button", { type: "button", class: "opener", "aria-expanded": "false" }, triangle, ...line.cells[0].childNodes);
  line.cells[0].append(control);
  line.classList.add("openable");
  line.addEventListener("click", (event) => {
    if (clicked && !opened.isConnected && event.target !== triangle) clicked();
    else toggle();
  });
  if (startsOpen) toggle();
}

/**
 * Returns a column of cells whose text comes from Go.
 * @template Row
 * @param {string} name
 * @param {(row: Row) => Data.Cell} cellOf
 * @returns {Column<Row>}
 */
export function wordedColumn(name, cellOf) {
  return { name, key: (row) => cellOf(row).value ?? cellOf(row).text, show: (row) => cellOf(row).text, share: (row) => cellOf(row).share };
}
