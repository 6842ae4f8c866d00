import { html, onWidth, withVariables } from "./dom.js";
import { hideTip, showTip } from "./tooltip.js";

/** @import { Branch } from "./branch.js" */

/**
 * A branch as d3-flame-graph takes it.
 * @typedef {object} Drawn
 * @property {string} name
 * @property {number} value
 * @property {Drawn[]} children
 * @property {boolean} fade Set on the callers of the frame that is zoomed into.
 * @property {Branch} branch
 * @property {Drawn} [parent]
 * @property {SVGGElement} [element]
 */

/**
 * The texts and the colour that the graph shows for a branch.
 * @typedef {object} Describer
 * @property {(branch: Branch) => string} name
 * @property {(branch: Branch) => string} figure
 * @property {(branch: Branch) => string[]} details
 * @property {(branch: Branch, closed: boolean) => [string, number]} colour A tone of the style sheet, and a shade of it
 *   from 0 to 1. A closed branch has children that are not drawn.
 */

// In pixels.
const rowHeight = 20;
const minFrameWidth = 3;

const maxFrames = 2500;
const flameKeys = "Arrow keys move between frames, Enter zooms in, and Escape zooms out one level.";

/** Draws the part of a tree that is wide enough to see, and handles the clicks and keys that zoom. */
export class Flame {
  /** @type {Branch | undefined} */
  #focus;
  /** @type {Drawn | undefined} The frame that the keyboard is on. */
  #cursor;
  /** @type {d3.FlameGraph<Drawn>} */
  #chart = d3.flamegraph();

  /**
   * @param {Describer} describe
   * @param {(branch: Branch) => void} zoom
   */
  constructor(describe, zoom) {
    this.describe = describe;
    this.zoom = zoom;
    this.element = html("div", { class: "flame", tabindex: 0, role: "application", "aria-label": `Flame graph. ${flameKeys}` });
    /** @type {d3.Tooltip<Drawn>["show"]} */
    const show = (event, frame) => this.#tip(event.clientX, event.clientY, frame.data);
    this.#chart
      .inverted(true)
      .cellHeight(rowHeight)
      .resetHeightOnZoom(true)
      .transitionDuration(0)
      .tooltip(Object.assign(() => {}, { show, hide: hideTip }))
      .onClick((frame) => zoom(frame.data.branch));
    this.element.addEventListener("keydown", (event) => this.#press(event));
    this.element.addEventListener("blur", hideTip);
    onWidth(this.element, () => this.#focus && this.show(this.#focus));
  }

  /**
   * Draws a branch at full width, under its callers.
   * @param {Branch} focus
   */
  show(focus) {
    const moved = focus !== this.#focus;
    const pixels = this.element.clientWidth;
    this.#focus = focus;
    this.#cursor = undefined;
    hideTip();
    this.element.replaceChildren();
    if (pixels === 0 || focus.width === 0) return;

    const zoomed = this.#fit(focus, pixels);
    let root = zoomed;
    while (root.branch.parent) {
      root.parent = { ...this.#drawn(root.branch.parent), fade: true, children: [root] };
      root = root.parent;
    }
    /** @type {d3.Selection<Drawn>} */
    const selection = d3.select(this.element);
    const paint = this.#paint.bind(this);
    selection.datum(root).call(this.#chart.width(pixels));
    selection.selectAll("g.frame").each(function (frame) {
      paint(this, frame.data, pixels / focus.width);
    });
    // The library leaves two empty rows.
    const picture = this.element.querySelector("svg");
    picture?.setAttribute("height", String(picture.height.baseVal.value - 2 * rowHeight));
    this.#moveCursor(zoomed);
    if (moved) this.#scrollTo(zoomed);
  }

  /**
   * Raises the minimum width of a frame until at most maxFrames are drawn.
   * @param {Branch} focus
   * @param {number} pixels
   */
  #fit(focus, pixels) {
    for (let narrowest = (focus.width * minFrameWidth) / pixels; ; narrowest *= 1.4) {
      const top = this.#drawn(focus);
      const all = [top];
      for (let i = 0; i < all.length && all.length <= maxFrames; i++) {
        const parent = all[i];
        if (parent !== top && (parent.branch.bundled || parent.value < narrowest)) continue;
        parent.children = parent.branch.drawable(narrowest, focus.width / 20).map((branch) => ({ ...this.#drawn(branch), parent }));
        all.push(...parent.children);
      }
      if (all.length <= maxFrames) return top;
    }
  }

  /**
   * @param {Branch} branch
   * @returns {Drawn}
   */
  #drawn(branch) {
    return { name: this.describe.name(branch), value: branch.width, children: [], fade: false, branch };
  }

  /**
   * @param {SVGGElement} element
   * @param {Drawn} frame
   * @param {number} scale Pixels for each unit of width.
   */
  #paint(element, frame, scale) {
    const [tone, shade] = this.describe.colour(frame.branch, frame.children.length === 0);
    frame.element = withVariables(element, { shade });
    element.dataset.tone = tone;
    // The library animates each box from zero width, which would leave a print or a screenshot blank.
    element.querySelector("rect")?.style.setProperty("width", frame.fade ? "100%" : `${frame.value * scale}px`);
    const label = element.querySelector("div");
    // Most frames are too narrow for a name, and the browser would still lay out their empty labels.
    if (label?.style.display === "none") label.parentElement?.setAttribute("display", "none");
    const room = frame.value * scale - 7.5 * frame.name.length;
    if (label && room > 80) label.dataset.figure = this.describe.figure(frame.branch);
  }

  /** @param {Drawn} frame */
  #scrollTo(frame) {
    const callersInView = 80; // In pixels.
    const top = frame.element?.transform.baseVal.consolidate()?.matrix.f ?? 0;
    this.element.scrollTop = top < this.element.clientHeight / 2 ? 0 : top - callersInView;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {Drawn} frame
   */
  #tip(x, y, frame) {
    showTip(x, y, frame.name, this.describe.details(frame.branch));
  }

  /** @param {Drawn} frame */
  #moveCursor(frame) {
    this.#cursor?.element?.removeAttribute("data-cursor");
    frame.element?.setAttribute("data-cursor", "");
    this.#cursor = frame;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const at = this.#cursor;
    if (!at || event.altKey || event.ctrlKey || event.metaKey) return;
    const siblings = at.parent?.children ?? [];
    /** @type {Record<string, Drawn | undefined>} */
    const moves = {
      ArrowUp: at.parent,
      ArrowDown: at.children[0],
      ArrowLeft: siblings[siblings.indexOf(at) - 1],
      ArrowRight: siblings[siblings.indexOf(at) + 1],
    };
    if (event.key in moves) {
      const to = moves[event.key] ?? at;
      this.#moveCursor(to);
      to.element?.scrollIntoView({ block: "nearest" });
      const box = to.element?.getBoundingClientRect();
      if (box) this.#tip(box.left, box.bottom, to);
    } else if (event.key === "Enter") {
      this.zoom(at.branch);
    } else {
      return;
    }
    event.preventDefault();
  }
}
