// The summary's figures, in words.

import { box, count, element, percent } from "dom";
import { swatch } from "items";

/** The estimate as a headline and a line that qualifies it. */
export function estimate({ estimate, no_estimate }) {
  if (!estimate) return ["No estimate", no_estimate];
  const [low, high] = estimate.interval.map((share) => percent(share, 1));
  return [`${percent(estimate.accuracy, 1)} accurate`, `95% interval ${low} to ${high}, from ${count(estimate.tested)} held-out labels`];
}

export const classCounts = (summary, name) => (Object.hasOwn(summary.classes, name) ? summary.classes[name] : { items: 0, given: 0, unsure: 0 });

/** A button with a class's colour and name, and whatever follows. */
export function classEntry(items, number, onclick, ...more) {
  const name = items.classes[number];
  return element("button", { className: "entry", title: name, onclick }, swatch(items.colours[number]), box("name", name), more);
}
