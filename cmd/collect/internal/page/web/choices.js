import { choiceIn } from "./address.js";
import { menu, Switcher } from "./controls.js";

/** @import { View } from "./heap.js" */

/** @type {[Data.Measure, string][]} */
export const measures = [
  ["peak", "Peak"],
  ["allocated", "Allocated"],
  ["temporary", "Temporary"],
  ["leaked", "Leaked"],
  ["live", "Live at end"],
];

/** The controls that choose a view of a profile, and that view's form in the address. */
export class ViewChoices {
  /** @type {View} */
  #initial;

  /**
   * @param {Data.Profile} profile
   * @param {(change: Partial<View>) => void} change
   */
  constructor(profile, change) {
    const { sites, spaces, actors = [] } = profile;
    this.pools = spaces.slice(1);
    this.actors = actors;
    this.#initial = { ...firstToShow(sites), direction: "top-down", widths: "all", actor: -1 };
    this.labels = {
      measure: Object.fromEntries(measures.filter(([measure]) => sites.amounts[measure])),
      unit: { bytes: "Bytes", blocks: "Blocks" },
      direction: { "top-down": "Top-down", "bottom-up": "Bottom-up" },
      widths: { all: "Everything", changes: "Changes only" },
    };
    this.switchers = /** @type {const} */ (["measure", "unit", "direction", "widths"])
      .filter((key) => key !== "widths" || sites.before)
      .map((key) => {
        const name = key[0].toUpperCase() + key.slice(1);
        const labels = /** @type {Record<string, string>} */ (this.labels[key]);
        return { key, switcher: new Switcher(name, labels, (value) => change({ [key]: value })) };
      });
    const pools = this.pools.map((name) => `pool ${name}`);
    this.poolMenu = menu("Heap or pool", "heap", pools, (i) => change({ space: i + 1 }));
    this.actorMenu = menu("Thread or actor", "all threads and actors", actors, (actor) => change({ actor }));
    this.elements = [
      ...this.switchers.map(({ switcher }) => switcher.element),
      pools.length > 0 && this.poolMenu,
      actors.length > 1 && this.actorMenu,
    ];
  }

  /** @param {View} view */
  show(view) {
    for (const { key, switcher } of this.switchers) switcher.show(view[key]);
    this.poolMenu.value = String(view.space - 1);
    this.actorMenu.value = String(view.actor);
  }

  /**
   * @param {URLSearchParams} parameters
   * @returns {View}
   */
  read(parameters) {
    const view = { ...this.#initial };
    for (const { key } of this.switchers) {
      const labels = /** @type {Record<string, string>} */ (this.labels[key]);
      Object.assign(view, { [key]: choiceIn(parameters, key, labels, view[key]) });
    }
    const [pool, owner] = [parameters.get("pool"), parameters.get("owner")];
    if (pool !== null) view.space = this.pools.indexOf(pool) + 1;
    if (owner !== null) view.actor = this.actors.indexOf(owner);
    return view;
  }

  /**
   * Writes only what differs from the view that the page opens on.
   * @param {View} view
   * @param {URLSearchParams} parameters
   */
  write(view, parameters) {
    for (const { key } of this.switchers) {
      if (view[key] !== this.#initial[key]) parameters.set(key, view[key]);
    }
    if (view.space !== this.#initial.space) parameters.set("pool", this.pools[view.space - 1] ?? "");
    if (view.actor >= 0) parameters.set("owner", this.actors[view.actor]);
  }
}

/**
 * Picks the first measure that has something to show: in a comparison a change, and else any block.
 * @param {Data.Sites} sites
 * @returns {Pick<View, "measure" | "unit" | "space">}
 */
function firstToShow({ amounts, before, space }) {
  const known = measures.map(([measure]) => measure).filter((measure) => amounts[measure]);
  if (before) {
    // The order is that in which the text report ranks changes. The heap comes before the pools.
    const ranked = /** @type {const} */ (["peak", "live", "leaked", "allocated", "temporary"]);
    for (const inHeap of [true, false]) {
      for (const unit of /** @type {const} */ (["bytes", "blocks"])) {
        for (const measure of ranked) {
          const changed = (/** @type {number} */ n, /** @type {number} */ site) =>
            n !== before[measure]?.[unit][site] && (space[site] === 0) === inHeap;
          const site = amounts[measure]?.[unit].findIndex(changed) ?? -1;
          if (site >= 0) return { measure, unit, space: space[site] };
        }
      }
    }
  }
  const measure = known.find((each) => amounts[each]?.blocks.some((n, site) => n > 0 && space[site] === 0)) ?? known[0];
  return { measure, unit: "bytes", space: 0 };
}
