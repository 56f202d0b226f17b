// A grid of tiles with a cursor and a selection.

import { box, button, count, element, fill } from "dom";

const PAGE = 120;

export class Picker {
  /** `onMove` is called when the cursor or the selection changes. */
  constructor(onMove) {
    Object.assign(this, { onMove, list: [], cursor: 0, shown: PAGE, selected: new Set() });
    this.grid = element("div", { className: "tiles", role: "listbox", tabIndex: 0, ariaMultiSelectable: "true", ariaLabel: "Items" });
    this.more = button(() => this.extend(this.shown + PAGE));
    this.node = box("", this.grid, element("p", {}, this.more));
  }

  get current() {
    return this.list[this.cursor];
  }

  /** The items that a key acts on. */
  get targets() {
    return this.selected.size ? [...this.selected] : this.list.slice(this.cursor, this.cursor + 1);
  }

  show(list, selected = []) {
    Object.assign(this, { list, cursor: 0, shown: PAGE, selected: new Set(selected) });
  }

  render(items) {
    this.items = items;
    const tile = (item, at) => Object.assign(items.tile(item), { role: "option", id: `item-${item}`, onclick: (event) => this.click(at, event) });
    fill(this.grid, this.list.slice(0, this.shown).map(tile));
    Object.assign(this.more, { hidden: this.shown >= this.list.length, textContent: `Show more of ${count(this.list.length)}` });
    this.mark();
  }

  extend(shown) {
    this.shown = shown;
    this.render(this.items);
  }

  mark() {
    [...this.grid.children].forEach((tile, at) => {
      tile.ariaSelected = String(this.selected.has(this.list[at]));
      tile.classList.toggle("current", at === this.cursor);
    });
    this.grid.setAttribute("aria-activedescendant", `item-${this.current}`);
    this.onMove();
  }

  moveTo(at, selecting) {
    const [from, to] = [this.cursor, Math.max(0, Math.min(this.list.length - 1, at))];
    if (selecting) this.list.slice(Math.min(from, to), Math.max(from, to) + 1).forEach((item) => this.selected.add(item));
    this.cursor = to;
    to >= this.shown ? this.extend(to + PAGE) : this.mark();
    this.grid.children[to]?.scrollIntoView({ block: "nearest" });
  }

  step(right, down, selecting) {
    const columns = getComputedStyle(this.grid).gridTemplateColumns.split(" ").length;
    this.moveTo(this.cursor + right + down * columns, selecting);
  }

  click(at, { shiftKey, ctrlKey, metaKey }) {
    if (!(shiftKey || ctrlKey || metaKey)) this.selected.clear();
    this.moveTo(at, shiftKey);
    if (ctrlKey || metaKey) this.toggle();
  }

  toggle() {
    if (this.current !== undefined && !this.selected.delete(this.current)) this.selected.add(this.current);
    this.mark();
  }

  select(list) {
    this.selected = new Set(list);
    this.mark();
  }

  /** Drops the selection, or without one goes on to the next item. */
  advance() {
    this.selected.size ? this.select([]) : this.moveTo(this.cursor + 1);
  }
}
