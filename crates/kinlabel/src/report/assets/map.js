// The map: a canvas with zoom, panning, hover and, if wanted, a lasso.

import { box, button, element, fill } from "dom";
import { GREY } from "items";

export class ItemMap {
  /** `onLasso` takes the items that were encircled or clicked. Without it, a drag pans. */
  constructor(items, onLasso) {
    Object.assign(this, { items, onLasso, zoom: 1, centre: [0.5, 0.5], stress: null, lasso: null });
    this.canvas = element("canvas", { tabIndex: 0, role: "img", "aria-label": "Map of the items. Arrow keys pan, plus and minus zoom." });
    this.tip = element("div", { className: "tip", hidden: true });
    const control = (text, label, act) => Object.assign(button(act, text), { ariaLabel: label, title: label });
    const controls = [control("+", "Zoom in", () => this.scale(1.6)), control("−", "Zoom out", () => this.scale(1 / 1.6)), control("Fit", "Show all", () => this.fit())];
    this.node = box("map", this.canvas, box("row", controls), this.tip);
    this.listen();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  /** Pixels for the whole side of the map. */
  get extent() {
    return 0.94 * this.zoom * Math.min(this.canvas.clientWidth, this.canvas.clientHeight);
  }

  /** Calls `visit(item, x, y)` for each item in view. */
  visible(visit) {
    const [{ clientWidth, clientHeight }, { places, side }, { extent }] = [this.canvas, this.items, this];
    const [left, top] = [clientWidth / 2 - this.centre[0] * extent, clientHeight / 2 - this.centre[1] * extent];
    places.forEach((place, item) => {
      if (!place) return;
      const [x, y] = [left + (place[0] * extent) / side, top + (place[1] * extent) / side];
      if (x >= 0 && y >= 0 && x <= clientWidth && y <= clientHeight) visit(item, x, y);
    });
  }

  draw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.paint());
  }

  paint() {
    const [{ canvas, items, stress }, pen] = [this, this.canvas.getContext("2d")];
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.min(5, Math.max(0.7, (110 * Math.sqrt(this.zoom)) / Math.sqrt(items.places.length + 400)));
    const dot = (x, y, size) => {
      if (size < 1.6) return pen.fillRect(x - size, y - size, 2 * size, 2 * size);
      pen.beginPath();
      pen.arc(x, y, size, 0, 2 * Math.PI);
      pen.fill();
    };
    const given = [];
    this.visible((item, x, y) => {
      const faded = stress && !stress(item);
      if (items.isGiven(item) && !faded) return given.push([item, x, y]);
      pen.globalAlpha = faded ? 0.1 : items.isUnsure(item) && !stress && items.labels[item] >= 0 ? 0.35 : 0.85;
      pen.fillStyle = faded ? GREY : items.colour(item);
      dot(x, y, radius);
    });
    [pen.globalAlpha, pen.strokeStyle] = [1, getComputedStyle(canvas).color];
    for (const [item, x, y] of given) {
      pen.fillStyle = items.colour(item);
      dot(x, y, given.length > 3000 ? radius : radius + 1);
      if (given.length <= 3000) pen.stroke();
    }
    if (this.lasso) pen.stroke(this.outline());
  }

  outline() {
    return new Path2D(`M${this.lasso.join("L")}Z`);
  }

  fit() {
    Object.assign(this, { zoom: 1, centre: [0.5, 0.5] }).draw();
  }

  pan(right, down) {
    this.centre = [this.centre[0] - right / this.extent, this.centre[1] - down / this.extent];
    this.draw();
  }

  /** Zooms about a point, given from the middle of the canvas. */
  scale(factor, x = 0, y = 0) {
    this.pan(-x, -y);
    this.zoom = Math.min(200, Math.max(0.5, this.zoom * factor));
    this.pan(x, y);
  }

  nearest({ offsetX, offsetY }) {
    let [found, least] = [null, 150];
    this.visible((item, x, y) => {
      const squared = (x - offsetX) ** 2 + (y - offsetY) ** 2;
      if (squared < least) [found, least] = [item, squared];
    });
    return found;
  }

  hover(event) {
    const [item, { offsetX, offsetY }, { clientWidth, clientHeight }] = [this.nearest(event), event, this.canvas];
    this.tip.hidden = item === null;
    if (item === null) return;
    fill(this.tip, this.items.tile(item));
    const beside = (at, size, room) => `${at + size + 14 > room ? at - size - 14 : at + 14}px`;
    Object.assign(this.tip.style, { left: beside(offsetX, this.tip.offsetWidth, clientWidth), top: beside(offsetY, this.tip.offsetHeight, clientHeight) });
  }

  closeLasso(event) {
    const [caught, outline, pen] = [[], this.outline(), document.createElement("canvas").getContext("2d")];
    if (this.lasso.length > 3) this.visible((item, x, y) => pen.isPointInPath(outline, x, y) && caught.push(item));
    else caught.push(...[this.nearest(event)].filter((item) => item !== null));
    this.lasso = null;
    this.onLasso(caught);
    this.draw();
  }

  listen() {
    const { canvas } = this;
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.scale(Math.exp(-event.deltaY / 400), event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
    });
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.tip.hidden = true;
      if (this.onLasso && !event.shiftKey && event.button === 0) this.lasso = [[event.offsetX, event.offsetY]];
    };
    canvas.onpointermove = (event) => {
      if (this.lasso) {
        this.lasso.push([event.offsetX, event.offsetY]);
        this.draw();
      } else if (event.buttons) this.pan(event.movementX, event.movementY);
      else this.hover(event);
    };
    canvas.onpointerup = (event) => this.lasso && this.closeLasso(event);
    canvas.onpointerleave = () => (this.tip.hidden = true);
    canvas.onkeydown = (event) => {
      const step = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] }[event.key];
      const factor = { "+": 1.6, "=": 1.6, "-": 1 / 1.6 }[event.key];
      if (event.ctrlKey || event.metaKey || !(step || factor)) return;
      step ? this.pan(...step) : this.scale(factor);
      event.preventDefault();
      event.stopPropagation();
    };
  }
}
