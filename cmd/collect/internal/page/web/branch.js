import { sumOf } from "./heap.js";

/** @import { Heap, View } from "./heap.js" */
/** @typedef {{heap: Heap, direction: View["direction"], widths: number[]}} Growing */

/**
 * A frame of the flame graph: the sites whose stacks begin with the same functions. Its children are computed only
 * when they are wide enough to draw, which keeps a graph of millions of frames fast.
 */
export class Branch {
  /** @type {Branch[] | undefined} */
  #children;
  /** The number of functions between the root and this frame. */
  depth = 0;
  /** @type {Branch} */
  root = this;

  /**
   * @param {Growing} tree
   * @param {Branch | undefined} parent
   * @param {number} callee The function, or -1 for the root and for a bundle.
   * @param {number[]} sites
   * @param {Branch[]} [bundled] The narrow siblings that it stands for.
   */
  constructor(tree, parent, callee, sites, bundled) {
    this.tree = tree;
    this.parent = parent;
    this.callee = callee;
    this.sites = sites;
    this.bundled = bundled;
    this.depth = (parent?.depth ?? 0) + (callee < 0 ? 0 : 1);
    this.root = parent?.root ?? this;
    this.width = sumOf(sites, tree.widths);
  }

  /** The children whose width is not zero, widest first. */
  get children() {
    this.#children ??= this.bundled?.map((each) => new Branch(this.tree, this, each.callee, each.sites)) ?? this.#split();
    return this.#children;
  }

  #split() {
    const { heap, direction } = this.tree;
    const groups = Map.groupBy(this.sites, (site) => heap.functionAt(site, this.depth, direction));
    groups.delete(-1);
    const children = [...groups].map(([callee, sites]) => new Branch(this.tree, this, callee, sites));
    return children.filter((child) => child.width > 0).sort((a, b) => b.width - a.width);
  }

  /**
   * Returns the children, with the narrow ones joined into bundles. A bundle is never more than a small part of the
   * view, so that zooming into it always shows more.
   * @param {number} narrowest
   * @param {number} widestBundle
   */
  drawable(narrowest, widestBundle) {
    const drawn = [];
    /** @type {Branch[]} */
    let narrow = [];
    let width = 0;
    for (const child of this.children) {
      if (child.width >= narrowest) {
        drawn.push(child);
        continue;
      }
      narrow.push(child);
      width += child.width;
      if (width >= widestBundle || child === this.children.at(-1)) {
        drawn.push(narrow.length === 1 ? child : this.bundle(narrow));
        narrow = [];
        width = 0;
      }
    }
    return drawn;
  }

  /** @param {Branch[]} narrow Some of the children, which are neighbours. */
  bundle(narrow) {
    const sites = narrow.flatMap((each) => each.sites);
    return new Branch(this.tree, this, -1, sites, narrow);
  }

  /** Where a bundle starts and ends among the children of the nearest frame that is not a bundle. */
  get range() {
    let caller = this.parent;
    while (caller?.bundled) caller = caller.parent;
    const narrow = this.bundled ?? [];
    const from = caller?.children.findIndex((child) => child.callee === narrow[0].callee) ?? 0;
    return [from, from + narrow.length];
  }

  /** The functions that lead here from the root. */
  get path() {
    const path = [];
    for (let branch = /** @type {Branch | undefined} */ (this); branch; branch = branch.parent) {
      if (branch.callee >= 0) path.push(branch.callee);
    }
    return path.reverse();
  }

  /**
   * Returns the branch at the end of a path, or this one if there is none.
   * @param {number[]} path
   */
  follow(path) {
    /** @type {Branch | undefined} */
    let branch = this;
    for (const callee of path) branch = branch?.children.find((child) => child.callee === callee);
    return branch ?? this;
  }
}
