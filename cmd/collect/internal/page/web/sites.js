import { choiceIn } from "./address.js";
import { measures } from "./choices.js";
import { Switcher } from "./controls.js";
import { card, fill, html, note } from "./dom.js";
import { amount, plural, signedAmount } from "./format.js";
import { heaviest, sumOf } from "./heap.js";
import { sortableTable } from "./table.js";

/** @import { Heap, View } from "./heap.js" */
/** @import { Column } from "./table.js" */

/** The table of sites. Each of its rows is a list of sites: those of one line, or of one stack. */
export class SiteTable {
  /** @type {"culprit" | "call"} */
  #grouping = "culprit";
  /** @type {number[]} */
  #sites = [];
  #order = { column: "", descending: true };
  #scope = html("span", { class: "note" });
  #holder = html("div");

  /** @type {Set<number>} The sites of the row that was clicked, while the graph zooms to it. */
  #clicked = new Set();

  /**
   * @param {Heap} heap
   * @param {View} view
   * @param {{zoom: (row: number[]) => void, changed: () => void}} explorer
   */
  constructor(heap, view, explorer) {
    this.heap = heap;
    this.view = view;
    this.explorer = explorer;
    this.groupings = { culprit: heap.sites.before ? "By function" : "By line", call: "By stack" };
    this.switcher = new Switcher("Rows", this.groupings, (value) => {
      this.#grouping = value;
      this.#draw();
      explorer.changed();
    });
    this.element = card("Sites", [this.#scope, this.switcher.element], this.#holder);
  }

  get #measureColumn() {
    return this.heap.sites.before ? "Change" : new Map(measures).get(this.view.measure);
  }

  sortByMeasure() {
    Object.assign(this.#order, { column: this.#measureColumn, descending: true });
  }

  /** @param {URLSearchParams} parameters */
  write(parameters) {
    if (this.#grouping !== "culprit") parameters.set("rows", this.#grouping);
    if (this.#order.column !== this.#measureColumn) parameters.set("sort", this.#order.column);
    if (!this.#order.descending) parameters.set("order", "ascending");
  }

  /** @param {URLSearchParams} parameters */
  read(parameters) {
    this.#grouping = choiceIn(parameters, "rows", this.groupings, "culprit");
    this.switcher.show(this.#grouping);
    Object.assign(this.#order, { column: parameters.get("sort") ?? this.#measureColumn, descending: !parameters.has("order") });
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
      return sites.before ? frame.function : `${frame.function} ${frame.place}`;
    };
    const groups = Map.groupBy(this.#sites, (site) => (this.#grouping === "call" ? sites.call[site] : lineOf(site)));
    const widths = this.heap.widths(this.view);
    const rows = [...groups.values()].filter((row) => !sites.before || sumOf(row, widths) > 0);
    /** @type {Column<number[]>} */
    const name = {
      name: "Site",
      key: (row) => stacks.functionOf(sites.culprit[row[0]]).name,
      show: (row) => this.#label(this.#largest(row, widths).site),
    };
    const columns = [name, ...(sites.before ? this.#comparingColumns(rows) : this.#measureColumns())];
    /** @type {import("./table.js").TableOptions<number[]>} */
    const options = {
      opener: (row) => () => this.#largestStack(row, widths),
      startsOpen: (row) => this.#clicked.has(row[0]),
      clicked: (row) => {
        this.#clicked = new Set(row);
        this.explorer.zoom(row);
        this.#clicked.clear();
      },
      sorted: this.explorer.changed,
    };
    fill(this.#holder, [rows.length > 0 ? sortableTable(columns, rows, this.#order, options) : note("No site has anything in this view.")]);
  }

  /** @param {number} site */
  #label(site) {
    const { sites, stacks } = this.heap;
    const label = stacks.label(sites.culprit[site]);
    if (this.#grouping === "call") {
      const frames = stacks.framesOf(sites.call[site]);
      const callers = frames.slice(frames.indexOf(sites.culprit[site]) + 1).slice(0, 6);
      label.append(html("span", { class: "place callers" }, callers.map((frame) => ` ← ${stacks.functionOf(frame).name}`).join("")));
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
      columns.push(this.#sumColumn(name, this.heap.amounts({ ...this.view, measure }).now?.[unit], unit));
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
    const { unit } = this.view;
    const amounts = this.heap.amounts(this.view);
    const before = this.#sumColumn("Before", amounts.before?.[unit], unit);
    const after = this.#sumColumn("After", amounts.now?.[unit], unit);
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

  /**
   * Returns a site of the row's largest stack, and how many stacks the row has.
   * @param {number[]} row
   * @param {number[]} widths
   */
  #largest(row, widths) {
    const byCall = [...Map.groupBy(row, (site) => this.heap.sites.call[site]).values()];
    return { site: heaviest(byCall, widths)[0], among: byCall.length };
  }

  /**
   * @param {number[]} row
   * @param {number[]} widths
   */
  #largestStack(row, widths) {
    const { sites, stacks } = this.heap;
    const { site, among } = this.#largest(row, widths);
    const which = among > 1 && note(`The largest of ${plural(among, "stack")}:`);
    return html("div", {}, which, stacks.fullView(sites.call[site], sites.culprit[site]));
  }
}
