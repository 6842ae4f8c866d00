import { Branch } from "./branch.js";
import { FrameDescriber } from "./describe.js";
import { button, card, fill, html, note, switcher } from "./dom.js";
import { Flame } from "./flame.js";
import { amount, percent } from "./format.js";
import { Heap, Search, sumOf } from "./heap.js";
import { measures, SiteTable } from "./sites.js";

/** @import { Stacks } from "./stacks.js" */
/** @import { View } from "./heap.js" */

/** @type {Record<Data.Measure, string>} */
const meanings = {
  peak: "What was live when the heap was largest.",
  allocated: "All that was ever allocated, freed or not.",
  temporary: "Blocks that their thread freed before its next allocation.",
  leaked: "Blocks that the scan found lost, directly or not.",
  live: "What was still allocated at the end, lost or not.",
};

/** The flame graph and the table of sites, which share one view, one zoom and one search. */
export class Explorer {
  #status = html("span", { id: "status", class: "note", role: "status" });
  #empty = html("p", { class: "empty" }, "Nothing here.");
  #reset = button("Reset zoom", () => this.#zoomOut(), { id: "reset" });

  /**
   * @param {Data.Profile} profile
   * @param {Stacks} stacks
   */
  constructor(profile, stacks) {
    const known = measures.filter(([measure]) => profile.sites.amounts[measure]);
    const [measure] = known.find(([each]) => profile.sites.amounts[each]?.blocks.some((n) => n > 0)) ?? known[0];
    /** @type {View} */
    this.view = { measure, unit: "bytes", direction: "top-down", widths: "all", space: 0, actor: -1 };
    this.heap = new Heap(profile.sites, stacks);
    this.describer = new FrameDescriber(this.heap, this.view);
    this.flame = new Flame(this.describer, (branch) => this.#show(branch));
    this.table = new SiteTable(this.heap, this.view);
    this.focus = this.#plant();

    const tools = html("div", { class: "tools" }, ...this.#controls(profile, known), this.#searchBox());
    const caption = html("div", { class: "caption" }, this.#status, this.#reset, flameLegend(profile.sites.before !== undefined));
    this.cards = [
      card("Flame graph", [tools], ...(profile.notes ?? []).map(note), caption, this.flame.element, this.#empty),
      this.table.element,
    ];
    this.#show(this.focus);
  }

  /**
   * @param {Data.Profile} profile
   * @param {[Data.Measure, string][]} known
   */
  #controls({ sites, spaces, actors = [] }, known) {
    const { view } = this;
    const directions = { "top-down": "Top-down", "bottom-up": "Bottom-up" };
    const widthChoices = { all: "Everything", changes: "Changes only" };
    const pools = spaces.slice(1).map((name) => `pool ${name}`);
    return [
      switcher("Measure", /** @type {Record<Data.Measure, string>} */ (Object.fromEntries(known)), view.measure, (measure) =>
        this.#change({ measure }),
      ),
      switcher("Unit", { bytes: "Bytes", blocks: "Blocks" }, view.unit, (unit) => this.#change({ unit })),
      switcher("Direction", directions, view.direction, (direction) => this.#change({ direction })),
      sites.before && switcher("Widths", widthChoices, view.widths, (widths) => this.#change({ widths })),
      pools.length > 0 && menu("Heap or pool", "heap", pools, (i) => this.#change({ space: i + 1 })),
      actors.length > 1 && menu("Thread or actor", "all threads and actors", actors, (actor) => this.#change({ actor })),
    ];
  }

  #searchBox() {
    const box = html("input", {
      id: "search",
      type: "search",
      placeholder: "Search  /",
      "aria-label": "Search functions, files and modules",
      spellcheck: "false",
    });
    let pending = 0;
    box.addEventListener("input", () => {
      clearTimeout(pending);
      pending = setTimeout(() => {
        this.describer.search = box.value ? new Search(box.value, this.heap) : undefined;
        this.#show(this.focus);
      }, 120);
    });
    return box;
  }

  #plant() {
    const { heap, view } = this;
    return new Branch({ heap, direction: view.direction, widths: heap.widths(view) }, undefined, -1, heap.sitesIn(view));
  }

  /**
   * Switches to another view. It keeps the zoom if that view has the zoomed frame.
   * @param {Partial<View>} change
   */
  #change(change) {
    const path = change.direction && change.direction !== this.view.direction ? [] : this.focus.path;
    Object.assign(this.view, change);
    if (change.measure) this.table.sortByMeasure();
    this.#show(this.#plant().follow(path));
  }

  #zoomOut() {
    this.#show(this.focus.root);
    this.flame.element.focus({ preventScroll: true });
  }

  /** @param {Branch} focus */
  #show(focus) {
    const { search } = this.describer;
    const found = search ? focus.sites.filter((site) => search.finds(site)) : focus.sites;
    const width = sumOf(found, focus.tree.widths);
    this.focus = focus;
    this.#reset.hidden = !focus.parent;
    this.#empty.hidden = focus.width > 0;
    this.flame.element.hidden = focus.width === 0;
    const matches = `Stacks that match: ${amount(width, this.view.unit)}, ${percent(width, focus.width)} of the width.`;
    fill(this.#status, [search ? matches : meanings[this.view.measure]]);
    this.flame.show(focus);
    const scopes = [focus.parent && `under ${this.describer.name(focus)}`, search && "that match the search"].filter(Boolean);
    this.table.show(found, scopes.length > 0 ? `only those ${scopes.join(" ")}` : "");
  }
}

/**
 * @param {string} name
 * @param {string} first The choice that comes before the others, and has the index -1.
 * @param {string[]} others Are listed in the order of their names.
 * @param {(index: number) => void} choose
 */
function menu(name, first, others, choose) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const options = [...others.entries()].sort((a, b) => compare(a[1], b[1])).map(([value, label]) => html("option", { value }, label));
  const select = fill(html("select", { "aria-label": name }), [html("option", { value: -1 }, first), ...options]);
  select.addEventListener("change", () => choose(Number(select.value)));
  return select;
}

/** @param {boolean} comparing */
function flameLegend(comparing) {
  const tones = comparing
    ? { grew: "grew, or new", shrank: "shrank, or gone", same: "same" }
    : { own: "your code", library: "libraries", allocator: "allocator" };
  const keys = Object.entries(tones).map(([tone, name]) => html("span", {}, html("i", { "data-tone": tone }), name));
  return html("span", { class: "legend" }, ...keys);
}
