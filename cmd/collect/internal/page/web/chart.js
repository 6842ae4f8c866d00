import { fill, html, onWidth, svg } from "./dom.js";
import { amount, count, roundSize, size, timeUnit } from "./format.js";
import { hideTip, showTip } from "./tooltip.js";

const plot = { height: 190, top: 22, right: 14, bottom: 22, left: 62 };

/**
 * Returns the multiples of a step from zero to highest.
 * @param {number} highest
 * @param {number} step
 */
function ticks(highest, step) {
  return Array.from({ length: Math.floor(highest / step) + 1 }, (_, i) => i * step);
}

/**
 * Returns the least of 1, 2, 5, 10, 20 and so on that is at least rough.
 * @param {number} rough
 */
function decimalStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/** A chart of bytes over time, or over the iterations of a loop. */
export class LineChart {
  #cursor = svg("line", { class: "cursor", y1: plot.top, y2: plot.height - plot.bottom });
  #at = 0;
  #width = 0;

  /** @param {Data.Chart} data */
  constructor(data) {
    this.data = data;
    this.end = Math.max(data.x[data.x.length - 1], data.peak?.x ?? 0) || 1e-6;
    const heapTop = Math.max(data.peak?.y ?? 0, ...data.series[0].y, 1);
    // A resident size far above the heap would flatten the heap's line, so it starts hidden.
    this.shown = new Set(data.series.filter((series) => series.style !== "resident" || Math.max(...series.y) < 8 * heapTop));
    this.legend = html("span", { class: "legend" }, ...data.series.map((series) => this.#key(series)));
    this.element = html("div", {
      class: "chart",
      tabindex: 0,
      role: "application",
      "aria-label": "Chart. Left and right arrows read its points.",
    });
    this.element.addEventListener("pointermove", (event) => this.#point(event));
    this.element.addEventListener("keydown", (event) => this.#press(event));
    for (const type of ["pointerleave", "blur"]) {
      this.element.addEventListener(type, () => {
        this.#cursor.remove();
        hideTip();
      });
    }
    onWidth(this.element, (width) => {
      this.#width = width;
      this.#draw();
    });
  }

  /** @param {Data.Series} series */
  #key(series) {
    const swatch = html("i", { class: series.style });
    if (series.style !== "resident") return html("span", {}, swatch, series.name);
    const box = html("input", { type: "checkbox" });
    box.checked = this.shown.has(series);
    box.addEventListener("change", () => {
      if (box.checked) this.shown.add(series);
      else this.shown.delete(series);
      this.#draw();
    });
    return html("label", {}, box, swatch, series.name);
  }

  /** @param {number} value */
  #x(value) {
    return plot.left + (value / this.end) * (this.#width - plot.left - plot.right);
  }

  /** @param {number} value */
  #xWords(value) {
    if (this.data.axis === "iterations") return count(value);
    const [length, name] = timeUnit(this.end);
    return `${Number((value / length).toPrecision(4))} ${name}`;
  }

  #draw() {
    const { peak, axis } = this.data;
    const highest = Math.max(5, peak?.y ?? 0, ...[...this.shown].map((series) => Math.max(...series.y)));
    const floor = plot.height - plot.bottom;
    const y = (/** @type {number} */ bytes) => floor - (bytes / highest) * (floor - plot.top);
    const picture = svg("svg", { width: this.#width, height: plot.height });
    // The whole axis has one unit, because a number that is round in KiB is not round in MiB.
    const power = Math.floor(Math.log2(highest) / 10);
    for (const bytes of ticks(highest, 1024 ** power * decimalStep(highest / 1024 ** power / 5))) {
      picture.append(
        svg("line", { class: "grid", x1: plot.left, x2: this.#x(this.end), y1: y(bytes), y2: y(bytes) }),
        svg("text", { x: plot.left - 8, y: y(bytes) + 4, "text-anchor": "end" }, roundSize(bytes, bytes > 0 ? power : 0)),
      );
    }
    const unit = axis === "seconds" ? timeUnit(this.end)[0] : 1;
    const marks = ticks(this.end, unit * decimalStep(this.end / unit / (this.#width / 90)));
    for (const value of marks.filter((each) => axis === "seconds" || Number.isInteger(each))) {
      const anchor = this.#x(value) > this.#width - 30 ? "end" : "middle";
      picture.append(svg("text", { x: this.#x(value), y: plot.height - 5, "text-anchor": anchor }, this.#xWords(value)));
    }
    for (const style of ["highest", "heap", "resident"]) {
      const series = [...this.shown].find((each) => each.style === style);
      if (series) picture.append(...this.#trace(series, y));
    }
    if (peak && peak.y > 0) {
      const [cx, cy] = [this.#x(peak.x), y(peak.y)];
      const leftward = cx > this.#width / 2;
      const words = { class: "peak", x: cx + (leftward ? -6 : 6), y: 12, "text-anchor": leftward ? "end" : "start" };
      picture.append(
        svg("line", { class: "peak", x1: cx, x2: cx, y1: 2, y2: floor }),
        svg("circle", { class: "peak", cx, cy, r: 4 }),
        svg("text", words, `peak ${amount(peak.y, "bytes")}`),
      );
    }
    fill(this.element, [picture]);
  }

  /**
   * @param {Data.Series} series
   * @param {(bytes: number) => number} y
   */
  #trace({ style, y: values }, y) {
    const xs = this.data.x.map((value) => this.#x(value).toFixed(1));
    const points = values.flatMap((bytes, i) => {
      if (style === "resident" && bytes === 0) return [];
      // A maximum was reached at some unknown time between two points, so it is drawn across that whole interval.
      const from = style === "highest" && i > 0 ? [xs[i - 1], xs[i]] : [xs[i]];
      return from.map((x) => `${x},${y(bytes).toFixed(1)}`);
    });
    const area = svg("polygon", { class: style, points: `${xs[0]},${y(0)} ${points.join(" ")} ${xs.at(-1)},${y(0)}` });
    const line = svg("polyline", { class: style, points: points.join(" ") });
    return { highest: [area], heap: [area, line], resident: [line] }[style];
  }

  /** @param {PointerEvent} event */
  #point(event) {
    const offset = event.clientX - this.element.getBoundingClientRect().left;
    const distances = this.data.x.map((value) => Math.abs(this.#x(value) - offset));
    this.#read(distances.indexOf(Math.min(...distances)), event.clientY);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const last = this.data.x.length - 1;
    const to = { ArrowLeft: this.#at - 1, ArrowRight: this.#at + 1, Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    this.#read(Math.max(0, Math.min(last, to)), this.element.getBoundingClientRect().top);
  }

  /**
   * Shows the values of one point.
   * @param {number} at
   * @param {number} tipY
   */
  #read(at, tipY) {
    const { x, series, axis } = this.data;
    this.#at = at;
    this.#cursor.setAttribute("transform", `translate(${this.#x(x[at])})`);
    this.element.firstChild?.appendChild(this.#cursor);
    const lines = series.map(({ name, style, y }) =>
      style === "resident" ? y[at] > 0 && `${name}: ${size(y[at])}` : `${name}: ${amount(y[at], "bytes")}`,
    );
    const title = (axis === "iterations" ? "Iteration " : "") + this.#xWords(x[at]);
    showTip(this.element.getBoundingClientRect().left + this.#x(x[at]), tipY, title, lines);
  }
}
