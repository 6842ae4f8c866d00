import { readAddress, writeAddress } from "./address.js";
import { sectionCards } from "./blocks.js";
import { LineChart } from "./chart.js";
import { button, card, fill, html, note, showSome } from "./dom.js";
import { Explorer } from "./explorer.js";
import { LeakList } from "./findings.js";
import { markEstimates } from "./format.js";
import { sizesCard } from "./histogram.js";
import { oneTabStop } from "./keyboard.js";
import { processPicker } from "./picker.js";
import { Stacks } from "./stacks.js";

/**
 * @param {string[] | undefined} problems
 * @param {string} kind
 * @param {Data.Tone} tone
 */
function problemList(problems, kind, tone) {
  if (!problems) return undefined;
  const list = html("div");
  const more = showSome(problems, 5, (problem) => list.append(html("p", {}, html("strong", { class: tone }, `${kind}: `), problem)));
  return html("div", { class: `problems ${kind}` }, list, more);
}

/**
 * @param {Data.Process} process
 * @param {Explorer} explorer
 * @param {Stacks} stacks
 */
function processCards({ totals, profile, sections }, explorer, stacks) {
  const tiles = totals.map(({ name, value, note: words, tone }) =>
    html("div", { class: "card" }, html("dt", {}, name), html("dd", { class: tone }, value), html("dd", { class: "note" }, words)),
  );
  const timeline = profile.timeline && new LineChart(profile.timeline);
  const charts = [timeline && card("Timeline", [timeline.legend], timeline.element), profile.sizes && sizesCard(profile.sizes)];
  return [
    html("dl", { id: "totals" }, ...tiles),
    charts.some(Boolean) && html("div", { class: "charts" }, ...charts),
    ...explorer.cards,
    ...sectionCards(sections, stacks),
  ];
}

/** The page follows the system's light or dark theme until the reader switches it. */
function themeButton() {
  const flip = () => {
    const { dataset } = document.documentElement;
    const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = dark ? "light" : "dark";
  };
  return button("Light / dark", flip, { id: "theme" });
}

/**
 * Links to a part of the page. It leaves the address alone, since that holds the view.
 * @param {HTMLElement} part
 */
function linkTo(part) {
  const link = html("a", { href: `#${part.id}` }, part.querySelector("h2")?.textContent ?? "");
  link.addEventListener("click", (event) => {
    event.preventDefault();
    part.scrollIntoView();
    /** @type {HTMLElement} */ (part.querySelector(".flame:not([hidden])") ?? part).focus({ preventScroll: true });
  });
  return link;
}

/** The whole page, with the process that is chosen. */
class Page {
  #links = html("div");
  #caption = html("span", { id: "process" });
  #cards = html("div", { class: "cards" });
  #current = -1;
  /** @type {Explorer | undefined} */
  #explorer;
  /** @type {Map<number, URLSearchParams>} The view in which the reader left each process. */
  #left = new Map();

  /** @param {Data.Document} data */
  constructor(data) {
    this.data = data;
    this.stacks = new Stacks(data.stacks);
    this.processes = data.processes ?? [];
    this.leaks = data.leaks && new LeakList(data.leaks, this.processes, this.stacks, (step) => this.#record(step));
    const choose = (/** @type {number} */ index) => this.#choose(index);
    const picker = this.processes.length > 1 && processPicker(this.processes, () => this.#current, choose);
    this.main = html(
      "main",
      { class: "cards" },
      data.notes && html("div", { id: "notes" }, ...data.notes.map(note)),
      problemList(data.errors, "error", "bad"),
      problemList(data.warnings, "warning", "warn"),
      this.leaks?.element,
      ...sectionCards(data.findings, this.stacks),
      this.processes.length > 0 && html("div", { class: "heading" }, this.#caption, picker),
      this.#cards,
      ...sectionCards(data.sections, this.stacks),
    );
    this.nav = html("nav", {}, this.#links, themeButton());
  }

  /** Shows the view that the address holds. */
  restore() {
    const parameters = readAddress();
    const named = Number(parameters.get("process")) - 1;
    this.#showProcess(this.processes[named] ? named : this.data.first, parameters);
    this.leaks?.restore(parameters, this.#current);
  }

  /** @param {number} index */
  #choose(index) {
    if (index === this.#current) return;
    this.#showProcess(index, this.#left.get(index) ?? new URLSearchParams());
    this.#record("push");
    this.leaks?.restore(readAddress(), index);
  }

  /**
   * @param {number} index
   * @param {URLSearchParams} parameters
   */
  #showProcess(index, parameters) {
    const process = this.processes[index];
    if (process && index !== this.#current) {
      if (this.#explorer) this.#left.set(this.#current, this.#explorer.parameters);
      this.#current = index;
      this.#explorer = new Explorer(process.profile, this.stacks, (step) => this.#record(step));
      fill(this.#caption, [html("code", {}, process.command), " ", html("span", { class: "note" }, process.facts)]);
      fill(this.#cards, processCards(process, this.#explorer, this.stacks));
    }
    this.#explorer?.restore(parameters);
    const links = [...this.main.querySelectorAll("section")].map(linkTo);
    oneTabStop(links);
    fill(this.#links, links);
  }

  /** @param {import("./address.js").Step} step */
  #record(step) {
    const parameters = new URLSearchParams(this.#current === this.data.first ? {} : { process: String(this.#current + 1) });
    this.leaks?.write(parameters);
    for (const [name, value] of this.#explorer?.parameters ?? []) parameters.append(name, value);
    writeAddress(parameters, step);
  }
}

/** @param {Data.Document} data */
function showPage(data) {
  if (data.sampled) markEstimates();
  const page = new Page(data);
  // The plain report that Go wrote stays if anything above fails.
  page.restore();
  document.querySelector("main")?.replaceWith(page.nav, page.main);
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
  window.addEventListener("popstate", () => page.restore());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    document.getElementById("search")?.focus();
  });
}

showPage(JSON.parse(document.getElementById("data")?.textContent ?? ""));
