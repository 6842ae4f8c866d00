// The cards of findings, and the list of leaks with its filters.

import { choiceIn } from "./address.js";
import { Switcher, searchBox } from "./controls.js";
import { card, fill, html, note, showSome } from "./dom.js";
import { count } from "./format.js";

/** @import { Step } from "./address.js" */
/** @import { Stacks } from "./stacks.js" */

/**
 * @param {Data.Finding[]} findings
 * @param {Stacks} stacks
 */
export function findingList(findings, stacks, { first = 5, opensFirst = true } = {}) {
  const list = html("div");
  const more = showSome(findings, first, (finding, i) => list.append(findingCard(finding, stacks, opensFirst && i === 0)));
  return html("div", {}, list, more);
}

/**
 * @param {Data.Finding} finding
 * @param {Stacks} stacks
 * @param {boolean} open
 * @returns {HTMLElement}
 */
function findingCard(finding, stacks, open) {
  const { title, tone, id, tags = [], whose, details = [], traces, chain, held } = finding;
  const summary = html(
    "summary",
    {},
    html("strong", { class: tone }, title),
    " ",
    stacks.label(traces[0].stack.culprit),
    ...tags.flatMap((tag) => [" ", html("span", { class: "tag detail" }, tag)]),
    " ",
    whose && html("span", { class: "tag" }, whose),
    id && html("code", { class: "id" }, `id ${id}`),
  );
  const links = chain && html("p", { class: "chain" }, `${chain.title} `, ...chain.links.flatMap((link) => [html("code", {}, link), " "]));
  return html(
    "details",
    { class: "finding", open: open ? "" : undefined },
    summary,
    ...details.map(note),
    ...traces.map((trace) => traceView(trace, stacks)),
    links,
    held &&
      html(
        "div",
        { class: "held" },
        html("h4", {}, held.title),
        findingList(held.findings ?? [], stacks, { opensFirst: false }),
        note(held.note),
      ),
  );
}

/**
 * @param {Data.Trace} trace
 * @param {Stacks} stacks
 */
function traceView({ heading, loss, stack, notes = [], command }, stacks) {
  return html(
    "div",
    { class: loss ? "trace loss" : command ? "trace failure" : "trace" },
    heading && html("h4", {}, heading),
    stacks.view(stack),
    ...notes.map(note),
    command && html("code", { class: "repeat" }, command),
  );
}

/**
 * Returns all that the filter of the leaks looks at.
 * @param {Data.Finding} finding
 * @param {Stacks} stacks
 * @returns {string}
 */
function wordsOf({ title, id, whose, details = [], traces, held }, stacks) {
  const frames = new Set(traces.flatMap(({ stack }) => stacks.framesOf(stack.call)));
  const lines = [...frames].map((frame) => `${stacks.functionOf(frame).name} ${stacks.data.frames[frame].place ?? ""}`);
  const parts = held?.findings?.map((part) => wordsOf(part, stacks)) ?? [];
  return [title, id, traces[0].heading, whose, ...details, ...lines, ...parts].join("\n").toLowerCase();
}

/** The leaks of the whole run, which the reader can narrow to the chosen process and by a text. */
export class LeakList {
  #scopes = { all: "All processes", process: "Chosen process" };
  /** @type {"all" | "process"} */
  #scope = "all";
  #query = "";
  #process = 0;
  /** What the list was last drawn for. It is left alone until that changes, so that open cards stay open. */
  #drawn = "";
  /** @type {Map<Data.Finding, string>} */
  #words = new Map();
  #status = html("span", { class: "note", role: "status" });
  #list = html("div");

  /**
   * @param {Data.Block} leaks
   * @param {Data.Process[]} processes
   * @param {Stacks} stacks
   * @param {(step: Step) => void} changed
   */
  constructor(leaks, processes, stacks, changed) {
    this.leaks = leaks;
    this.processes = processes;
    this.stacks = stacks;
    this.switcher = new Switcher("Leaks of", this.#scopes, (scope) => {
      this.#scope = scope;
      this.#draw();
      changed("push");
    });
    this.box = searchBox({ placeholder: "Function, file or test", "aria-label": "Filter the leaks" }, (query) => {
      this.#query = query;
      this.#draw();
      changed("replace");
    });
    const tools = html(
      "div",
      { class: "tools" },
      processes.length > 1 && this.switcher.element,
      (leaks.findings ?? []).length > 5 && this.box,
    );
    this.element = card("Leaks", [this.#status, tools], this.#list, note(leaks.note));
  }

  /** @param {URLSearchParams} parameters */
  write(parameters) {
    if (this.#scope !== "all") parameters.set("leaks", this.#scope);
    if (this.#query) parameters.set("filter", this.#query);
  }

  /**
   * @param {URLSearchParams} parameters
   * @param {number} process The index of the chosen one.
   */
  restore(parameters, process) {
    this.#process = process;
    this.#scope = this.processes.length > 1 ? choiceIn(parameters, "leaks", this.#scopes, "all") : "all";
    this.#query = this.box.parentNode ? (parameters.get("filter") ?? "") : "";
    this.box.value = this.#query;
    this.switcher.show(this.#scope);
    this.#draw();
  }

  /** @param {Data.Finding} leak */
  #matches(leak) {
    if (this.#scope === "process" && !leak.processes?.includes(this.#process)) return false;
    if (!this.#query) return true;
    if (!this.#words.has(leak)) this.#words.set(leak, wordsOf(leak, this.stacks));
    return this.#words.get(leak)?.includes(this.#query.toLowerCase());
  }

  #draw() {
    const wanted = JSON.stringify([this.#scope === "process" && this.#process, this.#query]);
    if (wanted === this.#drawn) return;
    this.#drawn = wanted;
    const all = this.leaks.findings ?? [];
    const found = all.filter((leak) => this.#matches(leak));
    const narrowed = this.#scope === "process" || this.#query !== "";
    const whose = this.#scope === "process" ? `in ${this.processes[this.#process].name}` : this.processes.length > 1 && "of all processes";
    this.#status.textContent = [narrowed ? `${count(found.length)} of the ${count(all.length)} listed` : this.leaks.title, whose]
      .filter(Boolean)
      .join(", ");
    fill(this.#list, [
      found.length > 0 ? findingList(found, this.stacks, { first: 20 }) : html("p", { class: "empty" }, "No listed leak matches."),
    ]);
  }
}
