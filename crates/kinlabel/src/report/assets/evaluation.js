// The report of `evaluate`.

import { element, fill, note, pageData, percent, section, table } from "dom";

const { protocol, tables, figure, matrices } = pageData();

function scores({ title, header, rows }) {
  const cell = (own) => (own ? element("span", { className: own.best ? "best" : "" }, `${own.accuracy.toFixed(2)} ± ${own.std.toFixed(2)}`) : "");
  return section(title, "", table(header, rows.map((row) => [...row.names, ...row.cells.map(cell)]), rows[0].names.length));
}

function confusion({ score, classes, cells }) {
  const size = Math.max(4, Math.min(34, Math.floor(900 / classes.length)));
  const [margin, totals] = [size >= 11 ? 150 : 0, classes.map(() => 0)];
  for (const [truth, , number] of cells) totals[truth] += number;
  const side = margin + size * classes.length;
  const canvas = element("canvas", { className: "plot", width: 2 * side, height: 2 * side, role: "img", "aria-label": "Confusion matrix", style: { width: `${side}px` } });
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, side, side);
  for (const [truth, guess, number] of cells) {
    pen.fillStyle = `rgb(${truth === guess ? "0 114 178" : "213 94 0"} / ${Math.sqrt(number / totals[truth])})`;
    pen.fillRect(margin + size * guess, margin + size * truth, size, size);
  }
  Object.assign(pen, { fillStyle: "#1b1e22", font: "11px system-ui, sans-serif", textBaseline: "middle" });
  (margin ? classes : []).forEach((name, at) => {
    pen.textAlign = "right";
    pen.fillText(name, margin - 6, margin + size * (at + 0.5), margin - 10);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "left";
    pen.fillText(name, 6 - margin, margin + size * (at + 0.5), margin - 10);
    pen.restore();
  });
  const share = ([truth, , number]) => number / totals[truth];
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const [guess, truth] = [offsetX, offsetY].map((at) => Math.floor(((at * side) / canvas.clientWidth - margin) / size));
    const cell = cells.find((cell) => cell[0] === truth && cell[1] === guess);
    canvas.title = cell ? `${classes[truth]} taken for ${classes[guess]}: ${percent(share(cell), 1)}` : "";
  };
  const worst = cells.filter(([truth, guess]) => truth !== guess).sort((a, b) => share(b) - share(a)).slice(0, 8);
  const setting = score.options.filter(([, value]) => value !== "none" && value !== "0").map((option) => option.join(" ")).join(", ");
  return section(
    `Confusion: ${score.dataset}, ${score.features}`,
    `A row for each true class and a column for each prediction, at the best setting (${setting}).`,
    canvas,
    worst.length > 0 && table(["Class", "Taken for", "Share"], worst.map((cell) => [classes[cell[0]], classes[cell[1]], percent(share(cell), 1)]), 2),
  );
}

const plot = element("img", { className: "plot", src: figure, alt: "Three maps of the items, coloured by true class" });
fill(
  document.body,
  element(
    "main",
    { className: "document" },
    element("header", {}, element("h1", {}, "Evaluation"), note(`Accuracy in percent (${protocol}).`)),
    tables.map(scores),
    section("Figure 2", "The first input, projected with UMAP and coloured by true class.", plot),
    matrices.map(confusion),
  ),
);
