// The sections whose text comes from Go: leaks, growth, owners, the inventory and accesses.

import { LineChart } from "./chart.js";
import { card, html, note, showSome, withVariables } from "./dom.js";
import { count } from "./format.js";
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
 * @param {Data.Finding[]} findings
 * @param {Stacks} stacks
 */
function findingList(findings, stacks) {
  const list = html("div");
  const more = showSome(findings, 5, ({ title, tone, id, details = [], stack, chain }, i) => {
    const summary = html(
      "summary",
      {},
      html("strong", { class: tone }, title),
      " ",
      stacks.label(stack.culprit),
      id && html("code", { class: "id" }, `id ${id}`),
    );
    const links =
      chain && html("p", { class: "chain" }, `${chain.title} `, ...chain.links.flatMap((link) => [html("code", {}, link), " "]));
    list.append(
      html("details", { class: "finding", open: i === 0 ? "" : undefined }, summary, ...details.map(note), stacks.view(stack), links),
    );
  });
  return html("div", {}, list, more);
}

/**
 * @param {Data.Table} table
 * @param {Stacks} stacks
 */
function wordedTable({ columns, rows }, stacks) {
  const worded = columns.map((name, i) => wordedColumn(name, (/** @type {Data.Table["rows"][0]} */ row) => row.cells[i]));
  return sortableTable(worded, rows, { column: "", descending: true }, ({ stack }) => stack && (() => stacks.view(stack)));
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
  return html("div", { class: "layout" }, ...rows);
}
