import { Branch } from "./branch.js";
import { ViewChoices } from "./choices.js";
import { searchBox } from "./controls.js";
import { FrameDescriber } from "./describe.js";
import { button, card, fill, html, note } from "./dom.js";
import { Flame } from "./flame.js";
import { amount, percent } from "./format.js";
import { Heap, Search, sumOf } from "./heap.js";
import { SiteTable } from "./sites.js";

/** @import { Step } from "./address.js" */
/** @import { Stacks } from "./stacks.js" */
/** @import { View } from "./heap.js" */

/** @type {Record<Data.Measure, string>} */
const meanings = {
  peak: "What was live when the heap was largest.",
  allocated: "All that was ever allocated, freed or not.",
  temporary: "Blocks that their thread freed before its next allocation.",
  leaked: "Blocks that the scan found lost, directly or not, with those that are suppressed.",
  live: "What was still allocated at the end, lost or not.",
};

/** The flame graph and the table of sites, which share one view, one zoom and one search. */
export class Explorer {
  #status = html("span", { id: "status", class: "note", role: "status" });
  #empty = html("p", { class: "empty" }, "Nothing here.");
  #reset = button("Reset zoom", () => this.#leave(this.focus.root), { id: "reset" });
  #query = "";
  #box = searchBox({ id: "search", placeholder: "Search  /", "aria-label": "Search functions, files and modules" }, (query) => {
    // Back leaves a search at once, and not letter by letter.
    const step = this.#query && query ? "replace" : "push";
    this.#search(query);
    this.#show(this.focus);
    this.changed(step);
  });

  /**
   * Nothing is drawn until restore is called.
   * @param {Data.Profile} profile
   * @param {Stacks} stacks
   * @param {(step: Step) => void} changed Is called when the reader has changed the view.
   */
  constructor(profile, stacks, changed) {
    this.changed = changed;
    this.choices = new ViewChoices(profile, (change) => this.#change(change));
    this.view = this.choices.read(new URLSearchParams());
    this.heap = new Heap(profile.sites, stacks);
    this.describer = new FrameDescriber(this.heap, this.view);
    this.flame = new Flame(this.describer, (branch) => this.#zoom(branch));
    this.table = new SiteTable(this.heap, this.view, { zoom: (row) => this.#zoomToSites(row), changed: () => changed("replace") });
    this.focus = this.#plant();

    const tools = html("div", { class: "tools" }, ...this.choices.elements, this.#box);
    const caption = html("div", { class: "caption" }, this.#status, this.#reset, flameLegend(profile.sites.before !== undefined));
    this.cards = [
      card("Flame graph", [tools], ...(profile.notes ?? []).map(note), caption, this.flame.element, this.#empty),
      this.table.element,
    ];
    for (const part of this.cards) {
      part.addEventListener("keydown", (event) => {
        const clearsSearch = event.target === this.#box && this.#box.value;
        if (event.key === "Escape" && !clearsSearch && this.focus.parent) this.#leave(this.focus.parent);
      });
    }
  }

  /** The view, as the address has it. */
  get parameters() {
    const parameters = new URLSearchParams();
    this.choices.write(this.view, parameters);
    this.table.write(parameters);
    if (this.#query) parameters.set("search", this.#query);
    for (const callee of this.focus.path) parameters.append("zoom", this.heap.stacks.keyOf(callee));
    if (this.focus.bundled) parameters.set("smaller", this.focus.range.join("-"));
    return parameters;
  }

  /** @param {URLSearchParams} parameters */
  restore(parameters) {
    Object.assign(this.view, this.choices.read(parameters));
    this.table.read(parameters);
    this.#search(parameters.get("search")?.trim() ?? "");
    this.#box.value = this.#query;
    const focus = this.#plant().follow(parameters.getAll("zoom").map((key) => this.heap.stacks.functionWith(key)));
    const [from, to] = parameters.get("smaller")?.split("-").map(Number) ?? [];
    const narrow = to > from ? focus.children.slice(from, to) : [];
    this.#show(narrow.length > 1 ? focus.bundle(narrow) : focus);
  }

  /** @param {string} query */
  #search(query) {
    this.#query = query;
    this.describer.search = query ? new Search(query, this.heap) : undefined;
  }

  #plant(direction = this.view.direction) {
    const { heap, view } = this;
    return new Branch({ heap, direction, widths: heap.widths(view) }, undefined, -1, heap.sitesIn(view));
  }

  /**
   * Switches to another view. It keeps the zoom if that view has the zoomed frame.
   * @param {Partial<View>} change
   */
  #change(change) {
    const path = change.direction && change.direction !== this.view.direction ? [] : this.focus.path;
    Object.assign(this.view, change);
    if (change.measure) this.table.sortByMeasure();
    this.#zoom(this.#plant().follow(path));
  }

  /** @param {Branch} branch */
  #zoom(branch) {
    this.#show(branch);
    this.changed("push");
  }

  /**
   * Zooms from outside the graph, whose keys then go on from there.
   * @param {Branch} branch
   */
  #leave(branch) {
    this.#zoom(branch);
    this.flame.element.focus({ preventScroll: true });
  }

  /**
   * Zooms to the function of a row of the table. The graph turns over if the other direction has more of the row in one
   * frame, and a row that has nothing in this measure is shown by one in which it has.
   * @param {number[]} row
   */
  #zoomToSites(row) {
    const { heap, view } = this;
    const others = /** @type {Data.Measure[]} */ (Object.keys(heap.sites.amounts));
    const views = [{ ...view }, ...others.map((measure) => /** @type {View} */ ({ ...view, measure, widths: "all" }))];
    const shown = views.find((each) => sumOf(row, heap.widths(each)) > 0);
    if (!shown) return;
    Object.assign(view, shown);
    const opposite = view.direction === "top-down" ? "bottom-up" : "top-down";
    const [same, turned] = [heap.widestPath(row, view), heap.widestPath(row, { ...view, direction: opposite })];
    const best = turned.width > same.width ? turned : same;
    if (best === turned) view.direction = opposite;
    this.#leave(this.#plant().follow(best.path));
    this.cards[0].scrollIntoView({ block: "nearest" });
  }

  #meaning() {
    const { measure, space, actor } = this.view;
    if (measure !== "peak" || !this.heap.showsOwnPeak(this.view)) return meanings[measure];
    return `What was live when ${space > 0 ? "this pool" : this.choices.actors[actor]} had the most.`;
  }

  /** @param {Branch} focus */
  #show(focus) {
    const { search } = this.describer;
    const found = search ? focus.sites.filter((site) => search.finds(site)) : focus.sites;
    const width = sumOf(found, focus.tree.widths);
    this.focus = focus;
    this.choices.show(this.view);
    this.#reset.hidden = !focus.parent;
    this.#empty.hidden = focus.width > 0;
    this.flame.element.hidden = focus.width === 0;
    const matches = `Stacks that match: ${amount(width, this.view.unit)}, ${percent(width, focus.width)} of the width.`;
    fill(this.#status, [search ? matches : this.#meaning()]);
    this.flame.show(focus);
    const scopes = [focus.parent && `under ${this.describer.name(focus)}`, search && "that match the search"].filter(Boolean);
    this.table.show(width > 0 ? found : [], scopes.length > 0 ? `only those ${scopes.join(" ")}` : "");
  }
}

/** @param {boolean} comparing */
function flameLegend(comparing) {
  const tones = comparing
    ? { grew: "grew, or new", shrank: "shrank, or gone", same: "same" }
    : { own: "your code", library: "libraries", allocator: "allocator" };
  const keys = Object.entries(tones).map(([tone, name]) => html("span", {}, html("i", { "data-tone": tone }), name));
  return html("span", { class: "legend" }, ...keys);
}
