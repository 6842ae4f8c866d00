/** @import { Stacks } from "./stacks.js" */

/**
 * What the reader has chosen to see.
 * @typedef {object} View
 * @property {Data.Measure} measure
 * @property {Data.Unit} unit
 * @property {"top-down" | "bottom-up"} direction
 * @property {"all" | "changes"} widths What the width of a frame stands for, in a comparison.
 * @property {number} space
 * @property {number} actor An index into the actors, or -1 for all.
 */

/**
 * @param {number[]} sites
 * @param {ArrayLike<number> | undefined} column
 */
export function sumOf(sites, column) {
  let sum = 0;
  if (column) for (const site of sites) sum += column[site];
  return sum;
}

/**
 * Returns the first of the groups of sites with the largest sum.
 * @param {number[][]} groups
 * @param {ArrayLike<number>} column
 */
export function heaviest(groups, column) {
  const sums = groups.map((sites) => sumOf(sites, column));
  return groups[sums.indexOf(sums.reduce((most, sum) => Math.max(most, sum)))];
}

/** The sites of one profile, each with the functions of its stack. */
export class Heap {
  /**
   * @param {Data.Sites} sites
   * @param {Stacks} stacks
   */
  constructor(sites, stacks) {
    const { callFrame, callerDistance, frames } = stacks.data;
    this.sites = sites;
    this.stacks = stacks;
    // The functions of site i, innermost first, lie in paths from starts[i] up to starts[i + 1].
    this.starts = new Int32Array(sites.call.length + 1);
    sites.call.forEach((call, site) => {
      this.starts[site + 1] = this.starts[site] + stacks.depths[call];
    });
    this.paths = new Int32Array(this.starts[sites.call.length]);
    sites.call.forEach((innermost, site) => {
      for (let at = this.starts[site], call = innermost; at < this.starts[site + 1]; at++, call -= callerDistance[call]) {
        this.paths[at] = frames[callFrame[call]].function;
      }
    });
  }

  /**
   * Returns the function at a depth of a site's stack, or -1 past its end.
   * @param {number} site
   * @param {number} depth
   * @param {View["direction"]} direction
   */
  functionAt(site, depth, direction) {
    const start = this.starts[site];
    const end = this.starts[site + 1];
    if (depth >= end - start) return -1;
    return this.paths[direction === "bottom-up" ? start + depth : end - 1 - depth];
  }

  /** @param {View} view */
  sitesIn({ space, actor }) {
    return [...this.sites.call.keys()].filter(
      (site) => this.sites.space[site] === space && (actor < 0 || this.sites.actor[site] === actor),
    );
  }

  /**
   * Reports whether the peak in a view is that of its pool, thread or actor, and not that of the whole heap.
   * @param {View} view
   */
  showsOwnPeak({ space, actor }) {
    return (space > 0 || actor >= 0) && this.sites.amounts.ownPeak !== undefined;
  }

  /**
   * Returns each site's amounts of the view's measure: now, and in a comparison also before.
   * @param {View} view
   */
  amounts(view) {
    const name = view.measure === "peak" && this.showsOwnPeak(view) ? "ownPeak" : view.measure;
    return { now: this.sites.amounts[name], before: this.sites.before?.[name] };
  }

  /**
   * Among the paths from the root of the graph to the frames that name some sites, returns the widest.
   * @param {number[]} sites
   * @param {View} view
   */
  widestPath(sites, view) {
    const widths = this.widths(view);
    /** @param {number} site */
    const pathOf = (site) => {
      const named = this.starts[site] + this.stacks.framesOf(this.sites.call[site]).indexOf(this.sites.culprit[site]);
      if (view.direction === "bottom-up") return [...this.paths.subarray(this.starts[site], named + 1)];
      return [...this.paths.subarray(named, this.starts[site + 1])].reverse();
    };
    const groups = [...Map.groupBy(sites, (site) => pathOf(site).join()).values()];
    const widest = heaviest(groups, widths);
    return { path: pathOf(widest[0]), width: sumOf(widest, widths) };
  }

  /**
   * Returns the width of each site. In a comparison that is its larger side, so that a site that vanished still shows.
   * @param {View} view
   */
  widths(view) {
    const amounts = this.amounts(view);
    const now = amounts.now?.[view.unit] ?? [];
    const before = amounts.before?.[view.unit];
    if (!before) return now;
    return now.map((n, site) => (view.widths === "changes" ? Math.abs(n - before[site]) : Math.max(n, before[site])));
  }
}

/** The functions whose name, module or source file matches what the reader typed. */
export class Search {
  /**
   * A query matches as plain text or as a regular expression, so `operator new[]` and `^parse_` both find what is meant.
   * @param {string} query
   * @param {Heap} heap
   */
  constructor(query, heap) {
    const { functions, frames } = heap.stacks.data;
    const plain = query.toLowerCase();
    const pattern = regularExpression(query);
    /** @param {string | undefined} text */
    const matches = (text) => text !== undefined && (text.toLowerCase().includes(plain) || pattern?.test(text) === true);
    this.heap = heap;
    this.functions = functions.map(({ name, full, module }) => matches(name) || matches(full) || matches(module));
    for (const frame of frames) this.functions[frame.function] ||= matches(frame.place);
  }

  /**
   * Reports whether a site's stack has a matching function at the depth `from` or deeper.
   * @param {number} site
   * @param {number} from
   * @param {View["direction"]} direction
   */
  finds(site, from = 0, direction = "top-down") {
    for (let depth = from; ; depth++) {
      const found = this.heap.functionAt(site, depth, direction);
      if (found < 0 || this.functions[found]) return found >= 0;
    }
  }
}

/** @param {string} query */
function regularExpression(query) {
  try {
    return new RegExp(query, "i");
  } catch {
    return undefined;
  }
}
