// The summary's figures, in words.

import { box, count, element, percent } from "dom";
import { swatch } from "items";

const between = (interval) => `95% interval ${interval.map((share) => percent(share, 1)).join(" to ")}`;

/** The accuracy of the whole table, as a headline and a line that qualifies it. */
export function tableAccuracy({ table, no_estimate }) {
  if (!table) return ["No estimate", no_estimate];
  return [`${percent(table.accuracy, 1)} accurate`, `the whole table; ${between(table.interval)}`];
}

/** The way to the target, as figures that each have a number and its meaning. */
export function finishLine({ table }) {
  if (!table) return [];
  return [
    [count(table.errors_left), "errors left, roughly"],
    [count(table.to_check), `to check for ${+(100 * table.target).toFixed(3)}%`],
  ];
}

/** What the held-out labels show, in sentences. */
export function tests({ estimate, no_estimate, new_site, no_new_site }) {
  const claim = (own) => `${percent(own.accuracy, 1)} right (${between(own.interval)}), judged by ${count(own.tested)} held-out labels.`;
  return [
    estimate ? `The predictions alone are ${claim(estimate)}` : `No estimate from the labels: ${no_estimate}.`,
    new_site && `In groups without labels, such as new sites, they are ${claim(new_site)}`,
    no_new_site && `No estimate for groups without labels: ${no_new_site}.`,
  ].filter(Boolean);
}

export const classCounts = (summary, name) => (Object.hasOwn(summary.classes, name) ? summary.classes[name] : { items: 0, given: 0, unsure: 0 });

/** A button with a class's colour and name, and whatever follows. */
export function classEntry(items, number, onclick, ...more) {
  const name = items.classes[number];
  return element("button", { className: "entry", title: name, onclick }, swatch(items.colours[number]), box("name", name), more);
}
