import { amount, bytesInBlocks, count, percent, plural, signedAmount } from "./format.js";
import { sumOf } from "./heap.js";

/** @import { Branch } from "./branch.js" */
/** @import { Heap, Search, View } from "./heap.js" */

/** Names and colours the frames of the flame graph, for the current view and search. */
export class FrameDescriber {
  /** @type {Search | undefined} */
  search;

  /**
   * @param {Heap} heap
   * @param {View} view
   */
  constructor(heap, view) {
    this.heap = heap;
    this.view = view;
  }

  /**
   * @param {Branch} branch
   * @returns {Data.Callee | undefined}
   */
  #callee(branch) {
    return this.heap.stacks.data.functions[branch.callee];
  }

  /**
   * @param {Branch} branch
   * @param {Data.Amounts | undefined} side
   * @param {Data.Unit} unit
   */
  #sum(branch, side, unit = this.view.unit) {
    return sumOf(branch.sites, side?.[unit]);
  }

  /** @param {Branch} branch */
  name(branch) {
    const callee = this.#callee(branch);
    const hasTwin = callee?.file && branch.parent?.children.some((each) => each !== branch && this.#callee(each)?.name === callee.name);
    if (hasTwin) return `${callee.name} (${callee.file})`;
    return callee?.name ?? (branch.bundled ? `${count(branch.bundled.length)} smaller` : "all");
  }

  /** @param {Branch} branch */
  figure(branch) {
    const { now: amounts, before } = this.heap.amounts(this.view);
    if (before) return signedAmount(this.#sum(branch, amounts) - this.#sum(branch, before), this.view.unit);
    return amount(branch.width, this.view.unit);
  }

  /** @param {Branch} branch */
  details(branch) {
    const { now: amounts, before } = this.heap.amounts(this.view);
    const { full, module, file } = this.#callee(branch) ?? {};
    /** @param {Data.Amounts | undefined} side */
    const words = (side) => bytesInBlocks(this.#sum(branch, side, "bytes"), this.#sum(branch, side, "blocks"));
    const lines = before
      ? [`Change: ${this.figure(branch)}`, `Before: ${words(before)}`, `After: ${words(amounts)}`]
      : [`${words(amounts)}, ${percent(branch.width, branch.root.width)} of all`];
    const rate = sumOf(branch.sites, this.heap.sites.growth);
    if (rate > 0) lines.push(`Growing steadily by ${amount(rate, "bytes")}/s`);
    if (branch.bundled) lines.push(`${plural(branch.bundled.length, "function")} too narrow to draw. Zoom in to see them.`);
    if (file || module) lines.push(`in ${[file, module].filter(Boolean).join(", ")}`);
    if (full) lines.push(full.length > 400 ? `${full.slice(0, 400)}…` : full);
    return lines;
  }

  /**
   * @param {Branch} branch
   * @param {boolean} closed
   * @returns {[string, number]}
   */
  colour(branch, closed) {
    const { search } = this;
    if (search?.functions[branch.callee]) return ["match", 1];
    if (search && closed) {
      const found = branch.sites.some((site) => branch.tree.widths[site] > 0 && search.finds(site, branch.depth, this.view.direction));
      if (found) return ["match", 0];
    }
    const { now: amounts, before } = this.heap.amounts(this.view);
    if (before) {
      const [now, then] = [this.#sum(branch, amounts), this.#sum(branch, before)];
      if (now === then) return ["same", 0];
      return [now > then ? "grew" : "shrank", Math.abs(now - then) / Math.max(now, then)];
    }
    const callee = this.#callee(branch);
    return callee ? [callee.role, shadeOf(callee.name)] : ["note", 0];
  }
}

/**
 * Gives a name the same shade everywhere, so that the eye can follow it.
 * @param {string} name
 */
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return hash / 1009;
}
