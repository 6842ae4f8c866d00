// Formats numbers by the same rules as Go's package units.

const commas = new Intl.NumberFormat("en-US");
const byteUnits = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
let estimateMark = "";

/** Makes every later amount carry the mark of an estimate. */
export function markEstimates() {
  estimateMark = "~";
}

/** @param {number} n */
export function count(n) {
  return commas.format(n);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function plural(n, noun) {
  return `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * Rounds as Go does. toFixed alone would round a number that lies exactly halfway up, and not to the even digit.
 * @param {number} value
 * @param {0 | 1} decimals
 */
function fixed(value, decimals) {
  // In binary, only an odd number of halves, or of quarters, lies exactly halfway.
  const isHalfway = (value * 2 ** (decimals + 1)) % 2 === 1;
  const below = Math.floor(value * 10 ** decimals);
  return (isHalfway && below % 2 === 0 ? below / 10 ** decimals : value).toFixed(decimals);
}

/**
 * Formats a size. Small sizes are exact, because an exact size often identifies a struct.
 * @param {number} bytes
 */
export function size(bytes) {
  if (bytes < 10_000) return `${count(bytes)} B`;
  let unit = 1;
  while (bytes / 1024 ** unit >= 999.5) unit++;
  const value = bytes / 1024 ** unit;
  return `${fixed(value, value < 9.95 ? 1 : 0)} ${byteUnits[unit]}`;
}

/**
 * Formats a round size, for an axis.
 * @param {number} bytes
 * @param {number} power The unit is 1024 bytes to this power.
 */
export function roundSize(bytes, power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10)) {
  return `${count(bytes / 1024 ** power)} ${byteUnits[power]}`;
}

/**
 * Formats bytes or blocks of the heap, which in a sampled run are estimates.
 * @param {number} n
 * @param {Data.Unit} unit
 */
export function amount(n, unit) {
  return estimateMark + (unit === "bytes" ? size(n) : count(n));
}

/**
 * @param {number} n
 * @param {Data.Unit} unit
 */
export function signedAmount(n, unit) {
  if (n === 0) return "0";
  return estimateMark + (n < 0 ? "−" : "+") + amount(Math.abs(n), unit).slice(estimateMark.length);
}

/**
 * @param {number} bytes
 * @param {number} blocks
 */
export function bytesInBlocks(bytes, blocks) {
  return `${amount(bytes, "bytes")} in ${estimateMark}${plural(blocks, "block")}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole > 0 ? 100 * (part / whole) : 0;
  return share > 0 && share < 0.1 ? "<0.1%" : `${fixed(share, 1)}%`;
}

/**
 * Returns the length and the name of the unit that suits a time.
 * @param {number} seconds
 * @returns {[number, string]}
 */
export function timeUnit(seconds) {
  if (seconds >= 3 * 3600) return [3600, "h"];
  if (seconds >= 600) return [60, "min"];
  return seconds >= 1 ? [1, "s"] : [0.001, "ms"];
}
