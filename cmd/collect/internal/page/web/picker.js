import { button, fill, html, note } from "./dom.js";
import { count } from "./format.js";
import { sortableTable, wordedColumn } from "./table.js";

/** @import { Column } from "./table.js" */

/**
 * Returns a button that opens a list of the processes, to filter, sort and choose from.
 * @param {Data.Process[]} processes
 * @param {(process: Data.Process) => void} choose
 */
export function processPicker(processes, choose) {
  const order = { column: "Peak", descending: true };
  const filter = html("input", { type: "search", placeholder: "Command or pid", "aria-label": "Filter the processes", autofocus: "" });
  const list = html("div");
  const heading = html(
    "div",
    { class: "heading" },
    html("h2", {}, "Processes"),
    filter,
    button("Close", () => dialog.close()),
  );
  const dialog = document.body.appendChild(html("dialog", { "aria-label": "Processes", closedby: "any" }, heading, list));

  /** @param {Data.Process} process */
  function chooser(process) {
    const pick = () => {
      dialog.close();
      choose(process);
    };
    return button(process.command, pick, { class: "link", title: process.command });
  }

  /** @type {Column<Data.Process>[]} */
  const columns = [{ name: "Command", key: (process) => process.command, show: chooser }];
  ["pid", "End", "Peak", "Allocated", "Leaked"].forEach((name, i) => {
    columns.push(wordedColumn(name, (process) => process.row?.[i] ?? { text: "" }));
  });

  function draw() {
    const query = filter.value.toLowerCase();
    const found = processes.filter(({ command, facts }) => `${command} ${facts}`.toLowerCase().includes(query));
    fill(list, [found.length > 0 ? sortableTable(columns, found, order) : note("No process matches.")]);
  }

  filter.addEventListener("input", draw);
  const open = () => {
    draw();
    dialog.showModal();
  };
  return button(`Choose among ${count(processes.length)} processes`, open, { id: "picker", "aria-haspopup": "dialog" });
}
