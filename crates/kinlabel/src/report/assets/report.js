// The report of `classify`.

import { box, count, element, fill, note, pageData, percent, section, table } from "dom";
import { Items, swatch } from "items";
import { ItemMap } from "map";
import { classCounts, classEntry, finishLine, tableAccuracy, tests } from "summary";

const { page, summary, thumbnails } = pageData();
const items = new Items(page, (item) => thumbnails[item]);

function tiles(list, remark) {
  const pictured = list.filter(items.picture);
  return box("tiles", (pictured.length && !remark ? pictured : list).map((item) => items.tile(item, remark?.(item))));
}

function figures() {
  const figure = (className, headline, about) => box(className, element("b", {}, headline), box("faint", about));
  const counts = ["given", "predicted", "unsure", "skipped"].map((status) => figure("figure", count(summary.counts[status]), status));
  const toGo = finishLine(summary).map((own) => figure("figure", ...own));
  const unreached = summary.groups.length > 0 && figure("figure", count(summary.groups.length), "groups that no label reaches");
  return [box("figures", figure("figure wide", ...tableAccuracy(summary)), toGo, unreached), box("figures", counts), note(tests(summary).join(" "))];
}

function map() {
  const map = new ItemMap(items);
  const entries = items.classes.map((name, number) =>
    classEntry(items, number, () => stress(number), box("faint", count(classCounts(summary, name).items))),
  );
  function stress(number) {
    const pressed = entries[number].ariaPressed !== "true";
    entries.forEach((entry, other) => (entry.ariaPressed = String(pressed && other === number)));
    map.stress = pressed ? (item) => items.labels[item] === number : null;
    map.draw();
  }
  const sampled = items.ids.length < summary.counts.items ? ` It shows ${count(items.ids.length)} of the items.` : "";
  const about = `Similar items lie together. Given labels are ringed, unsure ones pale. Scroll to zoom, drag to move, pick a class to see it alone.${sampled}`;
  return section("Map", about, box("beside", map.node, box("legend", entries)));
}

function classes() {
  const byClass = new Map(summary.estimate?.classes.map((own) => [own.label, own]));
  const largest = Object.values(summary.classes).reduce((largest, own) => Math.max(largest, own.items), 1);
  const rows = items.classes.map((name, number) => {
    const [own, test] = [classCounts(summary, name), byClass.get(name)];
    const bar = element("td", { className: "bar" }, element("div", { style: { width: percent(own.items / largest, 1), background: items.colours[number] } }));
    const tested = byClass.size ? [percent(test?.recall), percent(test?.precision)] : [];
    return [[swatch(items.colours[number]), name], bar, ...[own.items, own.given, own.unsure].map(count), ...tested];
  });
  const about = byClass.size ? "Recall and precision come from each class's few held-out labels, so they are rough." : "";
  return section("Classes", about, table(["Class", "", "Items", "Given", "Unsure", ...(byClass.size ? ["Recall", "Precision"] : [])], rows, 2));
}

function examples() {
  const strip = (title, list) => box("", note(title), tiles(list));
  const ofClass = ([typical, doubtful], number) => [
    element("h3", {}, swatch(items.colours[number]), items.classes[number]),
    box("strips", strip("Most typical", typical), doubtful.length > 0 && strip("Least sure", doubtful)),
  ];
  return section("Examples", "", items.strips.map(ofClass));
}

const shownOf = (shown, all, file) => (shown < all ? ` These are ${count(shown)} of ${count(all)}; ${file} has all.` : "");

function suspects() {
  const about = `Each of these got another class with its label hidden, or has a copy with another label.${shownOf(items.suspects.length, summary.suspects.length, "summary.json")}`;
  return section("Labels that look wrong", about, tiles(items.suspects, (item) => `or ${items.runnerUp(item)}?`));
}

function groups() {
  const group = (list, at) => [element("h3", {}, `Group ${summary.groups[at].number}: ${count(summary.groups[at].size)} items`), tiles(list)];
  return section("Groups that no label reaches", "Each may be a class that has no label yet. Label an item or two of each. The column unlabelled_group of the predictions lists them all.", items.groups.map(group));
}

const skipped = () =>
  section("Skipped", `These have no label.${shownOf(items.skipped.length, summary.counts.skipped, "the predictions file")}`, table(["Item", "Reason"], items.skipped));

fill(
  document.body,
  element(
    "main",
    { className: "document" },
    element("h1", {}, `${count(summary.counts.items)} items in ${count(items.classes.length)} classes`),
    figures(),
    map(),
    items.suspects.length > 0 && suspects(),
    items.groups.length > 0 && groups(),
    classes(),
    items.skipped.length > 0 && skipped(),
    summary.notices.length > 0 && section("Notices", "", element("ul", {}, summary.notices.map((text) => element("li", {}, text)))),
    examples(),
  ),
);
