// Controls whose value can also be set from the page's address.

import { button, fill, html } from "./dom.js";
import { oneTabStop } from "./keyboard.js";

/**
 * A row of buttons of which exactly one is pressed.
 * @template {string} Value
 */
export class Switcher {
  /**
   * @param {string} name
   * @param {Partial<Record<Value, string>>} labels
   * @param {(value: NoInfer<Value>) => void} choose
   */
  constructor(name, labels, choose) {
    const choices = /** @type {[Value, string][]} */ (Object.entries(labels));
    this.buttons = choices.map(([value, label]) => {
      const press = () => {
        this.show(value);
        choose(value);
      };
      return button(label, press, { value });
    });
    oneTabStop(this.buttons);
    this.element = html("div", { class: "switcher", role: "group", "aria-label": name }, ...this.buttons);
    this.show(choices[0][0]);
  }

  /** @param {Value} value */
  show(value) {
    for (const each of this.buttons) {
      each.ariaPressed = String(each.value === value);
      each.tabIndex = each.value === value ? 0 : -1;
    }
  }
}

/**
 * Returns a menu whose value is an index into others, or -1.
 * @param {string} name
 * @param {string} first The choice that comes before the others, and has the index -1.
 * @param {string[]} others Are listed in the order of their names.
 * @param {(index: number) => void} choose
 */
export function menu(name, first, others, choose) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const options = [...others.entries()].sort((a, b) => compare(a[1], b[1])).map(([value, label]) => html("option", { value }, label));
  const select = fill(html("select", { "aria-label": name }), [html("option", { value: -1 }, first), ...options]);
  select.addEventListener("change", () => choose(Number(select.value)));
  return select;
}

/**
 * Returns a box that calls search when the reader pauses.
 * @param {import("./dom.js").Attributes} attributes
 * @param {(query: string) => void} search
 */
export function searchBox(attributes, search) {
  const box = html("input", { type: "search", spellcheck: "false", ...attributes });
  let pending = 0;
  box.addEventListener("input", () => {
    clearTimeout(pending);
    pending = setTimeout(() => box.isConnected && search(box.value.trim()), 120);
  });
  return box;
}
