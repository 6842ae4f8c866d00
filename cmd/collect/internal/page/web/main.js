import { sectionCards } from "./blocks.js";
import { LineChart } from "./chart.js";
import { button, card, fill, html, note, showSome } from "./dom.js";
import { Explorer } from "./explorer.js";
import { markEstimates } from "./format.js";
import { sizesCard } from "./histogram.js";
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
 * @param {Stacks} stacks
 */
function processCards({ totals, profile, sections }, stacks) {
  const tiles = totals.map(({ name, value, note: words, tone }) =>
    html("div", { class: "card" }, html("dt", {}, name), html("dd", { class: tone }, value), html("dd", { class: "note" }, words)),
  );
  const timeline = profile.timeline && new LineChart(profile.timeline);
  const charts = [timeline && card("Timeline", [timeline.legend], timeline.element), profile.sizes && sizesCard(profile.sizes)];
  return [
    html("dl", { id: "totals" }, ...tiles),
    charts.some(Boolean) && html("div", { class: "charts" }, ...charts),
    ...new Explorer(profile, stacks).cards,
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

/** @param {Data.Document} data */
function showPage(data) {
  if (data.sampled) markEstimates();
  const stacks = new Stacks(data.stacks);
  const processes = data.processes ?? [];
  const links = html("div");
  const caption = html("span", { id: "process" });
  const chosen = html("div", { class: "cards" });
  const main = html(
    "main",
    { class: "cards" },
    data.notes && html("div", { id: "notes" }, ...data.notes.map(note)),
    problemList(data.errors, "error", "bad"),
    problemList(data.warnings, "warning", "warn"),
    ...sectionCards(data.findings, stacks),
    processes.length > 0 && html("div", { class: "heading" }, caption, processes.length > 1 && processPicker(processes, choose)),
    chosen,
    ...sectionCards(data.sections, stacks),
  );

  /** @param {Data.Process | undefined} process */
  function choose(process) {
    if (process) {
      fill(caption, [html("code", {}, process.command), " ", html("span", { class: "note" }, process.facts)]);
      fill(chosen, processCards(process, stacks));
    }
    const parts = [...main.querySelectorAll("section")];
    fill(
      links,
      parts.map((part) => html("a", { href: `#${part.id}` }, part.querySelector("h2")?.textContent ?? "")),
    );
  }

  choose(processes[data.first]);
  document.querySelector("main")?.replaceWith(html("nav", {}, links, themeButton()), main);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    document.getElementById("search")?.focus();
  });
}

showPage(JSON.parse(document.getElementById("data")?.textContent ?? ""));
