// The review page: its layout, and what each key does.

import { box, button, count, element, fill, note } from "dom";
import { Inspector } from "inspector";
import { Picker } from "picker";
import { Session } from "session";
import { classCounts, classEntry, finishLine, tableAccuracy } from "summary";
import { gridView, mapView, queueView } from "views";

const status = element("div", { role: "status" }, "Predicting…");
const session = new Session(render, (text, bad) => Object.assign(status, { textContent: text, className: bad ? "warning" : "faint" }));
const inspector = new Inspector();
const picker = new Picker(() => {
  inspector.show(session, picker.current);
  selection.textContent = picker.selected.size ? `${count(picker.selected.size)} selected` : "";
  view.onMove?.();
});
const [controls, entries, figures, selection] = [box(""), box(""), box(""), box("faint")];
const [names, result] = [element("datalist", { id: "classes" }), element("dialog")];
const typed = element("input", { list: "classes", placeholder: "Old or new class", ariaLabel: "Class" });
const kinds = { Queue: queueView, Grid: gridView, Map: mapView };
const [views, tabs] = [{}, Object.keys(kinds).map((name) => button(() => open(name), name))];
/** Class names in the order of their number keys, which must not shift when a class is added. */
const numbered = [];
let view;

function open(name) {
  view = views[name] ??= kinds[name](session, picker, render);
  tabs.forEach((tab) => (tab.ariaPressed = String(tab.textContent === name)));
  fill(controls, view.node);
  render(view.enter());
  picker.grid.focus({ preventScroll: true });
}

function render() {
  if (!view) return open("Queue");
  const { items, summary } = session;
  numbered.push(...items.classes.filter((name) => !numbered.includes(name)));
  const entry = (name, at) => {
    const [number, key] = [items.classes.indexOf(name), at < 9 && element("kbd", {}, String(at + 1))];
    return number >= 0 && classEntry(items, number, () => label(() => name), box("faint", count(classCounts(summary, name).given)), key);
  };
  fill(entries, numbered.map(entry));
  fill(names, items.classes.map((name) => new Option(name)));
  const [{ given, unsure, items: all }, [headline, about]] = [summary.counts, tableAccuracy(summary)];
  const toGo = finishLine(summary).map((figure) => note(figure.join(" ")));
  fill(figures, element("h3", {}, `${count(given)} of ${count(all)} labelled`), note(`${count(unsure)} unsure`), element("h3", {}, headline), note(about), toGo);
  document.body.ariaBusy = String(session.busy);
  view.refresh();
  picker.render(items);
}

/** Gives each target the class that `nameOf` says, unless that is undefined. */
function label(nameOf) {
  const changes = picker.targets.map((item) => [item, nameOf(item)]).filter(([, name]) => name !== undefined);
  if (!changes.length) return;
  session.label(changes, view.chosenBy);
  picker.advance();
  picker.grid.focus({ preventScroll: true });
}

async function exportAll() {
  session.onStatus("Exporting…");
  try {
    fill(result, element("p", {}, await session.export()), button(() => result.close(), "Close")).showModal();
    session.onStatus("Exported");
  } catch (error) {
    session.onStatus(error.message, true);
  }
}

const accept = () => label((item) => session.items.name(item) || undefined);
const remove = () => label((item) => (session.items.isGiven(item) ? "" : undefined));
const keys = {
  ArrowLeft: (shift) => picker.step(-1, 0, shift),
  ArrowRight: (shift) => picker.step(1, 0, shift),
  ArrowUp: (shift) => picker.step(0, -1, shift),
  ArrowDown: (shift) => picker.step(0, 1, shift),
  " ": () => picker.toggle(),
  a: () => picker.select(picker.list.slice(0, picker.shown)),
  Escape: () => picker.select([]),
  Enter: accept,
  Delete: remove,
  Backspace: remove,
  c: () => typed.focus(),
  u: () => session.undo(),
  e: exportAll,
  q: () => open("Queue"),
  g: () => open("Grid"),
  m: () => open("Map"),
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => label(() => numbered[digit - 1])])),
};

document.onkeydown = (event) => {
  const { key, target, shiftKey } = event;
  const native = target.matches("input, select") || (target.matches("button") && [" ", "Enter"].includes(key)) || result.open;
  const act = event.ctrlKey || event.metaKey || event.altKey ? key === "z" && keys.u : keys[key];
  if (native || !act || !view) return;
  event.preventDefault();
  act(shiftKey);
};
typed.addEventListener("keydown", (event) => event.key === "Escape" && picker.grid.focus());

function submit(event) {
  event.preventDefault();
  const name = typed.value.trim();
  if (name) label(() => name);
  typed.value = "";
}

const help = [["Enter", "accept"], ["1-9", "that class"], ["C", "type a class"], ["Delete", "unlabel"], ["Space", "select"], ["Shift+arrows", "select many"], ["A", "all shown"], ["U", "undo"], ["Q G M", "views"], ["E", "export"]];
fill(
  document.body,
  box(
    "app",
    element("header", { className: "row" }, element("h1", {}, "kinlabel"), tabs, selection, status, button(accept, "Accept"), button(keys.u, "Undo"), button(exportAll, "Export")),
    element("aside", { ariaLabel: "Classes" }, element("h2", {}, "Classes"), element("form", { onsubmit: submit }, typed, names), entries, figures),
    element("main", {}, controls, picker.node),
    inspector.node,
    element("footer", { className: "row" }, help.map(([key, about]) => element("span", {}, element("kbd", {}, key), ` ${about}`))),
  ),
  result,
);
await session.update();
if (session.items) session.onStatus(`Labels are saved in ${session.file}`);
