// The view lies in the fragment of the page's address, so that it outlasts a reload and can be sent to someone else.

/** @typedef {"push" | "replace"} Step Whether Back returns to the view before this one. */

export function readAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * @param {URLSearchParams} parameters
 * @param {Step} step
 */
export function writeAddress(parameters, step) {
  if (String(parameters) === String(readAddress())) return;
  try {
    history[`${step}State`](null, "", `#${parameters}`);
  } catch {
    // A browser refuses when the address changes too often. The view itself is still right.
  }
}

/**
 * Returns the value of a parameter if that is one of the choices. An address may be old, or typed by hand.
 * @template {string} Value
 * @param {URLSearchParams} parameters
 * @param {string} name
 * @param {Partial<Record<Value, unknown>>} choices
 * @param {NoInfer<Value>} byDefault
 */
export function choiceIn(parameters, name, choices, byDefault) {
  const value = parameters.get(name) ?? "";
  return Object.hasOwn(choices, value) ? /** @type {Value} */ (value) : byDefault;
}
