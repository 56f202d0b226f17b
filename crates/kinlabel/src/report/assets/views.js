// The three ways to choose items. Each has a `node` above the tiles, `enter` to fill the picker, and `refresh`.

import { box, button, element, fill, note } from "dom";
import { ItemMap } from "map";

export function queueView(session, picker, render) {
  const enter = () => picker.show(session.queue.filter((item) => !session.items.isGiven(item)));
  const next = button(() => render(enter()), "Next batch");
  return {
    chosenBy: "suggest",
    node: box("row", next, box("faint", "The items whose labels would teach most. A new batch follows when these are done.")),
    enter,
    refresh: () => !session.busy && picker.list.every(session.items.isGiven) && enter(),
  };
}

export function gridView(session, picker, render) {
  const choice = (ariaLabel, ...options) => element("select", { ariaLabel, onchange: () => render(enter()) }, options.map((text) => new Option(text)));
  const [classes, kind] = [choice("Class"), choice("Show", "Least sure first", "Surest first", "Given", "Labels that look wrong")];
  function enter() {
    const { items } = session;
    const all = [...items.ids.keys()].filter((item) => items.places[item]);
    const guessed = (sign) => all.filter((item) => !items.isGiven(item)).sort((a, b) => sign * (items.percents[a] - items.percents[b]));
    const list = [() => guessed(1), () => guessed(-1), () => all.filter(items.isGiven), () => items.suspects][kind.selectedIndex]();
    picker.show(list.filter((item) => !classes.value || items.name(item) === classes.value));
  }
  let listed = null;
  function refresh() {
    const [chosen, names] = [classes.value, session.items.classes];
    // Filling it anew would close it in the user's hand.
    if (listed === (listed = names.join("\n"))) return;
    fill(classes, new Option("All classes", ""), names.map((name) => new Option(name, name, false, name === chosen)));
  }
  return { chosenBy: "review", node: box("row", classes, kind, button(() => render(enter()), "Sort again")), enter, refresh };
}

export function mapView(session, picker, render) {
  const map = new ItemMap(session.items, (caught) => {
    render(picker.show(caught, caught));
    picker.grid.focus({ preventScroll: true });
  });
  function refresh() {
    Object.assign(map, { items: session.items, stress: picker.selected.size ? (item) => picker.selected.has(item) : null }).draw();
  }
  const about = note("Draw around items to select them. Scroll to zoom; drag with Shift to move.");
  return { chosenBy: "review", node: box("", about, map.node), enter: () => picker.show([]), refresh, onMove: refresh };
}
