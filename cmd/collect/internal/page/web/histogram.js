import { Switcher } from "./controls.js";
import { card, fill, html, withVariables } from "./dom.js";
import { amount, bytesInBlocks, percent, roundSize } from "./format.js";
import { oneTabStop } from "./keyboard.js";
import { withTip } from "./tooltip.js";

/**
 * The allocations by size. Class i has those of more than 2^(i-1) and up to 2^i bytes.
 * @param {Data.Amounts} sizes
 */
export function sizesCard(sizes) {
  const first = sizes.blocks.findIndex((n) => n > 0);
  if (first < 0) return undefined;
  const classes = [...sizes.blocks.keys()].slice(first, sizes.blocks.findLastIndex((n) => n > 0) + 1);
  const labelEvery = Math.ceil(classes.length / 6);
  const bars = html("div", { class: "histogram" });

  /** @param {Data.Unit} unit */
  function draw(unit) {
    const values = sizes[unit];
    const tallest = Math.max(...values, 1);
    const whole = values.reduce((sum, n) => sum + n);
    const columns = classes.map((i) => {
      const range = i === 0 ? "Up to 1 B" : `Over ${roundSize(2 ** (i - 1))}, up to ${roundSize(2 ** i)}`;
      const words = `${bytesInBlocks(sizes.bytes[i], sizes.blocks[i])}, ${percent(values[i], whole)} of the ${unit}`;
      const top = i === values.indexOf(tallest) && html("b", {}, amount(tallest, unit));
      const bar = values[i] > 0 && withVariables(html("i", {}, top), { share: values[i] / tallest });
      const label = (i - first) % labelEvery === 0 && html("span", {}, `≤${roundSize(2 ** i)}`);
      const column = html("div", { role: "img", "aria-label": `${range}: ${words}` }, bar, label);
      return bar ? withTip(column, range, [words]) : column;
    });
    oneTabStop(columns.filter((_, i) => values[classes[i]] > 0));
    fill(bars, columns);
  }

  draw("blocks");
  return card("Sizes", [new Switcher("Height", { blocks: "Blocks", bytes: "Bytes" }, draw).element], bars);
}
