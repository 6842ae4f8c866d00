/**
 * Makes some elements one stop of the Tab key, within which the arrow keys move.
 * @param {HTMLElement[]} items
 */
export function oneTabStop(items) {
  items.forEach((item, i) => {
    item.tabIndex = i === 0 ? 0 : -1;
    item.addEventListener("focus", () => {
      for (const each of items) each.tabIndex = each === item ? 0 : -1;
    });
    item.addEventListener("keydown", (event) => {
      const to = { ArrowLeft: i - 1, ArrowRight: i + 1, Home: 0, End: items.length - 1 }[event.key];
      if (to === undefined || event.altKey) return;
      event.preventDefault();
      items[to]?.focus();
    });
  });
}
