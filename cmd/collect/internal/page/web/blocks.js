// The sections whose text comes from Go: growth, owners, the inventory and accesses.

import { LineChart } from "./chart.js";
import { card, html, note, withVariables } from "./dom.js";
import { findingList } from "./findings.js";
import { count } from "./format.js";
import { oneTabStop } from "./keyboard.js";
import { sortableTable, wordedColumn } from "./table.js";
import { withTip } from "./tooltip.js";

/** @import { Stacks } from "./stacks.js" */

/**
 * @param {Data.Section[] | undefined} sections
 * @param {Stacks} stacks
 */
export function sectionCards(sections, stacks) {
  return (sections ?? []).map(({ title, blocks }) => card(title, [], ...blocks.map((block) => blockView(block, stacks))));
}

/**
 * @param {Data.Block} block
 * @param {Stacks} stacks
 */
function blockView(block, stacks) {
  return html(
    "div",
    { class: "block" },
    block.title && html("h3", {}, block.title),
    note(block.note),
    block.findings && findingList(block.findings, stacks),
    block.table && wordedTable(block.table, stacks),
    block.chart && new LineChart(block.chart).element,
    block.layout && structLayout(block.layout),
  );
}

/**
 * @param {Data.Table} table
 * @param {Stacks} stacks
 */
function wordedTable({ columns, rows }, stacks) {
  const worded = columns.map((name, i) => wordedColumn(name, (/** @type {Data.Table["rows"][0]} */ row) => row.cells[i]));
  return sortableTable(worded, rows, { column: "", descending: true }, { opener: ({ stack }) => stack && (() => stacks.view(stack)) });
}

/** @param {Data.Layout} layout */
function structLayout({ lineSize, lines }) {
  const rows = lines.map(({ offset, share, pieces }) => {
    const members = pieces.map(({ name, detail, start, size, heat }) => {
      const member = html("span", { class: heat > 0 ? "touched" : undefined }, name);
      return withTip(withVariables(member, { start: start / lineSize, size: size / lineSize, heat }), name, [detail]);
    });
    return html("div", { class: "line" }, html("code", {}, `+${count(offset)}`), html("div", {}, ...members), html("code", {}, share));
  });
  oneTabStop(rows.flatMap((row) => [...row.querySelectorAll("span")]));
  return html("div", { class: "layout" }, ...rows);
}
