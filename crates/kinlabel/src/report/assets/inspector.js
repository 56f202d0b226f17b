// One item at large, with the labelled neighbours behind its prediction.

import { box, element, fill, note, percent } from "dom";
import { swatch } from "items";

export class Inspector {
  node = element("aside", { ariaLabel: "The current item" });

  async show(session, item) {
    const [{ items }, turn] = [session, (this.turn = {})];
    if (item === undefined) return fill(this.node);
    const [neighbours, runnerUp] = [box("tiles"), items.runnerUp(item)];
    fill(
      this.node,
      items.picture(item) && element("img", { className: "large", src: `${items.picture(item)}?large=true`, alt: "" }),
      element("h3", {}, items.ids[item]),
      element("p", {}, items.labels[item] >= 0 && [swatch(items.colour(item)), `${items.name(item)}: `], items.standing(item)),
      runnerUp !== undefined && note(items.isGiven(item) ? `It looks like ${runnerUp}.` : `Runner-up: ${runnerUp}`),
      neighbours,
    );
    const found = await session.neighbours(item).catch(() => []);
    if (turn !== this.turn || !found.length) return;
    neighbours.before(element("h3", {}, "Nearest labelled items"));
    fill(neighbours, found.map(([other, likeness]) => items.tile(other, `${percent(Math.max(0, likeness))} alike`)));
  }
}
