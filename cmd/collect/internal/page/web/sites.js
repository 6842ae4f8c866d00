import { card, fill, html, note, switcher } from "./dom.js";
import { amount, plural, signedAmount } from "./format.js";
import { sumOf } from "./heap.js";
import { sortableTable } from "./table.js";

/** @import { Heap, View } from "./heap.js" */
/** @import { Column } from "./table.js" */

/** @type {[Data.Measure, string][]} */
export const measures = [
  ["peak", "Peak"],
  ["allocated", "Allocated"],
  ["temporary", "Temporary"],
  ["leaked", "Leaked"],
  ["live", "Live at end"],
];

/** The table of sites. Each of its rows is a list of sites: those of one line, or of one stack. */
export class SiteTable {
  /** @type {"culprit" | "call"} */
  #grouping = "culprit";
  /** @type {number[]} */
  #sites = [];
  #order = { column: "", descending: true };
  #scope = html("span", { class: "note" });
  #holder = html("div");

  /**
   * @param {Heap} heap
   * @param {View} view
   */
  constructor(heap, view) {
    this.heap = heap;
    this.view = view;
    const choices = { culprit: heap.sites.before ? "By function" : "By line", call: "By stack" };
    const grouping = switcher("Rows", choices, this.#grouping, (value) => {
      this.#grouping = value;
      this.#draw();
    });
    this.element = card("Sites", [this.#scope, grouping], this.#holder);
    this.sortByMeasure();
  }

  sortByMeasure() {
    const column = this.heap.sites.before ? "Change" : new Map(measures).get(this.view.measure);
    Object.assign(this.#order, { column, descending: true });
  }

  /**
   * @param {number[]} sites
   * @param {string} scope Says which they are.
   */
  show(sites, scope) {
    this.#sites = sites;
    this.#scope.textContent = scope;
    this.#draw();
  }

  #draw() {
    const { sites, stacks } = this.heap;
    // Two calls on one line are different frames, but the reader should see one site.
    /** @param {number} site */
    const lineOf = (site) => {
      const frame = stacks.data.frames[sites.culprit[site]];
      return `${frame.function} ${frame.place}`;
    };
    const groups = Map.groupBy(this.#sites, (site) => (this.#grouping === "call" ? sites.call[site] : lineOf(site)));
    const widths = this.heap.widths(this.view);
    const rows = [...groups.values()].filter((row) => !sites.before || sumOf(row, widths) > 0);
    /** @type {Column<number[]>} */
    const name = { name: "Site", key: (row) => stacks.functionOf(sites.culprit[row[0]]).name, show: (row) => this.#label(row[0]) };
    const columns = [name, ...(sites.before ? this.#comparingColumns(rows) : this.#measureColumns())];
    fill(this.#holder, [
      rows.length > 0 ? sortableTable(columns, rows, this.#order, (row) => () => this.#largestStack(row)) : note("No sites."),
    ]);
  }

  /** @param {number} site */
  #label(site) {
    const { sites, stacks } = this.heap;
    const label = stacks.label(sites.culprit[site]);
    if (this.#grouping === "call") {
      const frames = stacks.framesOf(sites.call[site]);
      const callers = frames.slice(frames.indexOf(sites.culprit[site]) + 1).slice(0, 6);
      label.append(html("span", { class: "place" }, callers.map((frame) => ` ← ${stacks.functionOf(frame).name}`).join("")));
    }
    return label;
  }

  /**
   * @param {string} name
   * @param {number[] | undefined} values
   * @param {Data.Unit} unit
   * @param {string} suffix
   * @returns {Column<number[]>}
   */
  #sumColumn(name, values, unit, suffix = "") {
    const whole = sumOf(this.#sites, values);
    /** @param {number[]} row */
    const key = (row) => sumOf(row, values);
    const show = (/** @type {number[]} */ row) => (key(row) > 0 ? amount(key(row), unit) + suffix : html("span", { class: "place" }, "–"));
    return { name, key, show, share: (row) => key(row) / whole };
  }

  #measureColumns() {
    const { amounts, growth } = this.heap.sites;
    const { unit } = this.view;
    const columns = [];
    for (const [measure, name] of measures) {
      if (!amounts[measure]) continue;
      columns.push(this.#sumColumn(name, amounts[measure][unit], unit));
      if (measure === "allocated" && unit === "bytes") columns.push(this.#sumColumn("Allocations", amounts.allocated?.blocks, "blocks"));
    }
    if (growth.some((rate) => rate > 0)) columns.push(this.#sumColumn("Growth", growth, "bytes", "/s"));
    return columns;
  }

  /**
   * @param {number[][]} rows
   * @returns {Column<number[]>[]}
   */
  #comparingColumns(rows) {
    const { measure, unit } = this.view;
    const before = this.#sumColumn("Before", this.heap.sites.before?.[measure]?.[unit], unit);
    const after = this.#sumColumn("After", this.heap.sites.amounts[measure]?.[unit], unit);
    /** @param {number[]} row */
    const change = (row) => Number(after.key(row)) - Number(before.key(row));
    const largest = rows.reduce((most, row) => Math.max(most, Math.abs(change(row))), 0);
    /** @param {number[]} row */
    const show = (row) => {
      const fate = before.key(row) === 0 ? "new " : after.key(row) === 0 ? "gone " : "";
      const tone = change(row) > 0 ? "grew" : change(row) < 0 ? "shrank" : "place";
      return html("span", { class: tone }, fate && html("small", {}, fate), signedAmount(change(row), unit));
    };
    return [before, after, { name: "Change", key: (row) => Math.abs(change(row)), show, share: (row) => Math.abs(change(row)) / largest }];
  }

  /** @param {number[]} row */
  #largestStack(row) {
    const { sites, stacks } = this.heap;
    const widths = this.heap.widths(this.view);
    const byCall = [...Map.groupBy(row, (site) => sites.call[site]).values()];
    const [site] = byCall.reduce((best, each) => (sumOf(each, widths) > sumOf(best, widths) ? each : best));
    const which = byCall.length > 1 && note(`The largest of ${plural(byCall.length, "stack")}:`);
    return html("div", {}, which, stacks.fullView(sites.call[site], sites.culprit[site]));
  }
}
