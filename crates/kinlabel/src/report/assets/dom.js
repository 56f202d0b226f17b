// Builds elements. Strings always become text, never markup.

export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("aria-") || name === "list") node.setAttribute(name, value);
    else node[name] = value;
  }
  return fill(node, children);
}

/** Replaces a node's children. Lists are flattened, and false and null left out. */
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child !== false && child != null) node.append(child);
  return node;
}

export const box = (className, ...children) => element("div", { className }, children);
export const note = (text) => element("p", { className: "faint" }, text);
export const button = (onclick, ...children) => element("button", { onclick, type: "button" }, children);
export const section = (title, about, ...children) => element("section", {}, element("h2", {}, title), about ? note(about) : null, children);
export const count = (number) => number.toLocaleString("en");
export const percent = (share, digits = 0) => (share == null ? "" : `${(100 * share).toFixed(digits)}%`);
export const pageData = () => JSON.parse(document.getElementById("data").textContent);

/** Columns from `firstNumber` on are aligned right. A cell that is a `td` stays as it is. */
export function table(header, rows, firstNumber = Infinity) {
  const line = (tag, cells) =>
    element("tr", {}, cells.map((cell, at) => (cell?.tagName === "TD" ? cell : element(tag, { className: at >= firstNumber ? "number" : "" }, cell))));
  return element("div", { className: "scroll", tabIndex: 0 }, element("table", {}, line("th", header), rows.map((row) => line("td", row))));
}
