import { fill, html } from "./dom.js";

/** The page's one tooltip. Screen readers announce it, so it also serves the keyboard. */
export const tooltip = document.body.appendChild(document.createElement("div"));
Object.assign(tooltip, { id: "tooltip", role: "status", hidden: true });
document.addEventListener("wheel", hideTip, { passive: true });

/**
 * Shows a title and lines beside a point of the window.
 * @param {number} x
 * @param {number} y
 * @param {string} title
 * @param {(string | false | undefined)[]} lines
 */
export function showTip(x, y, title, lines) {
  const gap = 14;
  fill(tooltip, [html("strong", {}, title), ...lines.map((line) => line && html("div", {}, line))]);
  tooltip.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(0, x + gap + width > clientWidth ? x - gap - width : x + gap);
  const top = Math.max(0, y + gap + height > clientHeight ? y - gap - height : y + gap);
  tooltip.style.translate = `${left}px ${top}px`;
}

export function hideTip() {
  tooltip.hidden = true;
}

/**
 * Gives an element a tooltip, for the pointer and for the focus.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {string} title
 * @param {string[]} lines
 */
export function withTip(element, title, lines) {
  element.addEventListener("pointermove", (event) => showTip(event.clientX, event.clientY, title, lines));
  element.addEventListener("focus", () => {
    const { left, bottom } = element.getBoundingClientRect();
    showTip(left, bottom, title, lines);
  });
  element.addEventListener("pointerleave", hideTip);
  element.addEventListener("blur", hideTip);
  return element;
}
