// Helpers that create elements. A string that is passed as a child becomes a text node, never markup.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/**
 * Replaces the children of an element.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Sets custom properties for the style sheet to use, since the page's Content Security Policy forbids style attributes.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Record<string, number>} values
 */
export function withVariables(element, values) {
  for (const [name, value] of Object.entries(values)) element.style.setProperty(`--${name}`, String(value));
  return element;
}

/**
 * @param {Child} label
 * @param {() => void} act
 * @param {Attributes} attributes
 */
export function button(label, act, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", act);
  return element;
}

/**
 * Returns a titled part of the page, which the navigation bar lists.
 * @param {string} title
 * @param {Child[]} tools What goes beside the title.
 * @param {Child[]} children
 */
export function card(title, tools, ...children) {
  const heading = html("div", { class: "heading" }, html("h2", {}, title), ...tools);
  return html("section", { id: title.toLowerCase().replaceAll(" ", "-"), class: "card", tabindex: -1 }, heading, ...children);
}

/** @param {string | undefined} text */
export function note(text) {
  return text && html("p", { class: "note" }, text);
}

/**
 * Shows the first items of a list, and returns a button that shows more.
 * @template Item
 * @param {Item[]} items
 * @param {number} first
 * @param {(item: Item, index: number) => void} show
 */
export function showSome(items, first, show) {
  const step = 100;
  let shown = 0;
  /** @param {number} more */
  const extend = (more) => {
    for (const end = Math.min(items.length, shown + more); shown < end; shown++) show(items[shown], shown);
    const left = items.length - shown;
    control.textContent = left > step ? `Show ${step} more of ${left.toLocaleString("en-US")}` : `Show ${left} more`;
    control.hidden = left === 0;
  };
  const control = button("", () => extend(step), { class: "more" });
  extend(first);
  return control;
}

/**
 * Calls draw once the element has a width, and again when that changes.
 * @param {HTMLElement} element
 * @param {(width: number) => void} draw
 */
export function onWidth(element, draw) {
  let drawn = 0;
  // Drawing changes the height. A ResizeObserver must not do that in its callback, so it waits for the next frame.
  const check = () => {
    if (element.clientWidth === 0 || element.clientWidth === drawn) return;
    drawn = element.clientWidth;
    draw(drawn);
  };
  new ResizeObserver(() => requestAnimationFrame(check)).observe(element);
}
