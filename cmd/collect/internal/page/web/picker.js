import { button, fill, html, note, withVariables } from "./dom.js";
import { count } from "./format.js";
import { sortableTable, wordedColumn } from "./table.js";

/** @import { Column } from "./table.js" */

/**
 * A process at its place in the tree.
 * @typedef {{process: Data.Process, index: number, depth: number, rank: number}} Listed
 */

/**
 * Lists each process after its parent and its parent's earlier descendants.
 * @param {Data.Process[]} processes
 */
function inTreeOrder(processes) {
  const children = Map.groupBy(processes.keys(), (index) => processes[index].parent ?? -1);
  /** @type {Listed[]} */
  const listed = [];
  for (const pending = [{ index: -1, depth: -1 }]; pending.length > 0; ) {
    const [{ index, depth }] = pending.splice(-1);
    if (index >= 0) listed.push({ process: processes[index], index, depth, rank: listed.length });
    for (const child of children.get(index)?.toReversed() ?? []) pending.push({ index: child, depth: depth + 1 });
  }
  return listed;
}

/**
 * Returns a button that opens the tree of the processes, to filter, sort and choose from.
 * @param {Data.Process[]} processes
 * @param {() => number} current
 * @param {(index: number) => void} choose
 */
export function processPicker(processes, current, choose) {
  const tree = inTreeOrder(processes);
  const order = { column: "Tree", descending: false };
  const filter = html("input", { type: "search", placeholder: "Command or pid", "aria-label": "Filter the processes", autofocus: "" });
  const showing = html("p", { class: "note" });
  const list = html("div");
  const heading = html(
    "div",
    { class: "heading" },
    html("h2", {}, "Processes"),
    filter,
    button("Close", () => dialog.close()),
  );
  const dialog = document.body.appendChild(html("dialog", { "aria-label": "Processes", closedby: "any" }, heading, showing, list));
  let found = tree;

  /** @param {number} index */
  function pick(index) {
    dialog.close();
    choose(index);
  }

  /** @param {Listed} listed */
  function chooser({ process, index, depth }) {
    const isTree = order.column === "Tree" && !order.descending && found.length === tree.length;
    const attributes = { class: "link", title: process.command, "aria-current": index === current() ? "true" : undefined };
    const link = button(process.command, () => pick(index), attributes);
    if (isTree && depth > 0) withVariables(link, { depth }).classList.add("child");
    return link;
  }

  /** @type {Column<Listed>[]} */
  const columns = [{ name: "Tree", key: ({ rank }) => String(rank).padStart(10), show: chooser }];
  ["pid", "End", "Peak", "Allocated", "Leaked"].forEach((name, i) => {
    columns.push(wordedColumn(name, ({ process }) => process.row?.[i] ?? { text: "" }));
  });

  function draw() {
    const query = filter.value.trim().toLowerCase();
    found = tree.filter(({ process }) => `${process.command} ${process.facts}`.toLowerCase().includes(query));
    fill(list, [found.length > 0 ? sortableTable(columns, found, order, { firstRows: 200 }) : note("No process matches.")]);
  }

  filter.addEventListener("input", draw);
  // Closing gives the focus back to the button, which a key that is still down would press again.
  filter.addEventListener("keyup", (event) => {
    if (event.key === "Enter" && found.length === 1) pick(found[0].index);
  });
  const open = () => {
    const { command, facts } = processes[current()];
    fill(showing, ["The page shows ", html("code", {}, command), `, ${facts}`]);
    filter.value = "";
    draw();
    dialog.showModal();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  };
  return button(`Choose among ${count(processes.length)} processes`, open, { id: "picker", "aria-haspopup": "dialog" });
}
