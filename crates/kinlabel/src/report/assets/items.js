// What is known of each item, and its tile.

import { box, element } from "dom";

export const GREY = "#8a9099";

export const swatch = (colour) => element("span", { className: "swatch", style: { background: colour } });

/** The columns of a page, with ways to read them. `picture` gives an item's image address, if it has one. */
export class Items {
  constructor(page, picture) {
    Object.assign(this, page, { picture, statuses: [...page.statuses] });
  }

  name = (item) => this.classes[this.labels[item]] ?? "";
  colour = (item) => this.colours[this.labels[item]] ?? GREY;
  isGiven = (item) => this.statuses[item] === "g";
  isUnsure = (item) => this.statuses[item] === "u";
  runnerUp = (item) => this.classes[this.runners_up[item]];

  standing(item) {
    if (this.isGiven(item)) return "✓ given";
    if (this.labels[item] < 0) return "no label yet";
    return `${this.percents[item]}%${this.isUnsure(item) ? ", unsure" : ""}`;
  }

  tile(item, remark = this.standing(item)) {
    const [id, source] = [this.ids[item], this.picture(item)];
    return element(
      "figure",
      { className: source ? "tile" : "tile bare", title: id },
      source ? element("img", { loading: "lazy", draggable: false, alt: id, src: source }) : box("", id),
      this.labels[item] >= 0 && box("", swatch(this.colour(item)), this.name(item)),
      box(this.isUnsure(item) && this.labels[item] >= 0 ? "warning" : "faint", remark),
    );
  }
}
