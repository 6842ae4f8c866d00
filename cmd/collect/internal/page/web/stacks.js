import { button, fill, html } from "./dom.js";

/** The tree of calls that all parts of the page share. */
export class Stacks {
  /** @param {Data.Stacks} data */
  constructor(data) {
    this.data = data;
    this.depths = new Int32Array(data.callFrame.length);
    data.callerDistance.forEach((distance, call) => {
      this.depths[call] = distance === 0 ? 1 : this.depths[call - distance] + 1;
    });
    this.namesakes = Map.groupBy(data.functions.keys(), (callee) => data.functions[callee].name);
  }

  /**
   * Spells a function for the page's address: its name, with a number if an earlier function has that name too.
   * @param {number} callee
   */
  keyOf(callee) {
    const { name } = this.data.functions[callee];
    const earlier = this.namesakes.get(name)?.indexOf(callee);
    return earlier ? `${name}*${earlier + 1}` : name;
  }

  /**
   * Is the inverse of keyOf. It returns -1 for a function that the page does not have.
   * @param {string} key
   */
  functionWith(key) {
    const [, name, number] = key.match(/^(.*)\*(\d+)$/) ?? [];
    return this.namesakes.get(key)?.[0] ?? this.namesakes.get(name)?.[Number(number) - 1] ?? -1;
  }

  /**
   * Returns the frames from a call outward.
   * @param {number} innermost
   */
  framesOf(innermost) {
    const frames = [];
    for (let call = innermost, left = this.depths[call]; left > 0; call -= this.data.callerDistance[call], left--) {
      frames.push(this.data.callFrame[call]);
    }
    return frames;
  }

  /** @param {number} frame */
  functionOf(frame) {
    return this.data.functions[this.data.frames[frame].function];
  }

  /**
   * Names a frame by its function and its place.
   * @param {number} frame
   */
  label(frame) {
    const { place, brief } = this.data.frames[frame];
    const name = html("span", { class: "name" }, this.functionOf(frame).name);
    const where = place && html("span", { class: "place", title: place }, brief ?? place);
    return html("span", { class: "label" }, name, " ", where);
  }

  /**
   * Shows a folded stack, with a button that shows every frame.
   * @param {Data.Stack} stack
   */
  view(stack) {
    const whole = html("div", {}, this.#list(stack.rows, stack.culprit));
    const unfold = () => {
      const list = this.fullView(stack.call, stack.culprit);
      fill(whole, [list]);
      list.focus();
    };
    if (stack.folded) whole.append(button("Show every frame", unfold, { class: "more" }));
    return whole;
  }

  /**
   * @param {number} call
   * @param {number} culprit
   */
  fullView(call, culprit) {
    const rows = this.framesOf(call).map((frame) => ({ frame }));
    return this.#list(rows, culprit);
  }

  /**
   * @param {Data.StackRow[]} rows
   * @param {number} culprit
   */
  #list(rows, culprit) {
    const marked = rows.findIndex((row) => !row.note && row.frame === culprit);
    const items = rows.map((row, i) => (row.note ? html("li", { class: "folded" }, row.note) : this.#item(row.frame, i === marked)));
    return fill(html("ol", { class: "stack", tabindex: -1 }), items);
  }

  /**
   * @param {number} frame
   * @param {boolean} marked
   */
  #item(frame, marked) {
    const { place, inlined, source, stale } = this.data.frames[frame];
    const { name, full, role } = this.functionOf(frame);
    return html(
      "li",
      { class: marked ? "marked" : role },
      html("span", { class: "name", title: full }, name),
      " ",
      html("span", { class: "place" }, place, inlined && " (inlined)"),
      marked && source && html("code", { class: "source" }, source),
      marked && stale && html("div", { class: "place" }, "The file is newer than the build, so the line may have moved."),
    );
  }
}
