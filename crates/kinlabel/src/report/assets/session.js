// The review's link to its server. A label shows only once the server has it on disk.

import { GREY, Items } from "items";

async function ask(path, body) {
  const options = body === undefined ? {} : { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => Promise.reject(new Error("kinlabel review is no longer running, so nothing was saved")));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export class Session {
  #changes = Promise.resolve();
  #updating = false;
  #stale = false;
  /** Labels that were confirmed after the running update began. */
  #since = [];

  /** `onChange` is called when the items have changed, and `onStatus` with a message and whether it is bad news. */
  constructor(onChange, onStatus) {
    Object.assign(this, { onChange, onStatus });
  }

  get busy() {
    return this.#updating;
  }

  /** Asks for new predictions. Calls made meanwhile cause one more. */
  async update() {
    this.#stale = true;
    if (this.#updating) return;
    this.#updating = true;
    while (this.#stale) {
      [this.#stale, this.#since] = [false, []];
      try {
        const { page, ...rest } = await ask("update", {});
        Object.assign(this, rest, { items: new Items(page, (item) => (rest.has_images ? `image/${item}` : null)) });
        this.#since.forEach((change) => this.#show(...change));
      } catch (error) {
        this.onStatus(error.message, true);
      }
      this.#updating = this.#stale;
      if (this.items) this.onChange();
    }
  }

  #show(item, label) {
    const { classes, colours, labels, statuses } = this.items;
    if (label && !classes.includes(label)) {
      classes.push(label);
      colours.push(GREY);
    }
    [labels[item], statuses[item]] = [classes.indexOf(label), label ? "g" : "u"];
  }

  /** Runs `save` after every earlier change; it returns a message and the items with their new labels. */
  #change(save) {
    this.#changes = this.#changes.then(async () => {
      try {
        const [message, changes] = await save();
        for (const change of changes) {
          this.#since.push(change);
          this.#show(...change);
        }
        this.onStatus(message);
      } catch (error) {
        this.onStatus(error.message, true);
      }
      this.update();
      this.onChange();
    });
  }

  /** `changes` holds items with their labels; an empty one takes the label away. */
  label(changes, chosen_by) {
    this.#change(async () => {
      await ask("labels", changes.map(([item, label]) => ({ item, label, was: this.items.isGiven(item) ? this.items.name(item) : "", chosen_by })));
      return [`Saved ${changes.length === 1 ? "1 label" : `${changes.length} labels`} in ${this.file}`, changes];
    });
  }

  undo() {
    this.#change(async () => ["Undone", await ask("undo", {})]);
  }

  export = () => this.#changes.then(() => ask("export", {}));
  neighbours = (item) => ask(`neighbors/${item}`);
}
