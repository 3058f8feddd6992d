// One chart: curves of one unit over the shared time axis, and a legend with their values at the cursor.

import { axisTicks, clamp, element, freshContext, makeToggle, numberText, oncePerFrame, setText, themeColour } from "./dom.js";

const COLOURS = ["#5aa9ff", "#ffb454", "#58d68d", "#f687b3", "#b794f6", "#4fd1c5", "#ff8a65", "#d4e157"];
/** These are drawn wide and faint, since the next stage mostly lies on top of them. */
const EARLY_STAGES = ["command", "applied", "raw"];
const [LEFT, RIGHT, TOP, BOTTOM] = [46, 6, 6, 16];

export class Chart {
  /** For each curve its [times, values], of this run and of the reference. */
  own = [];
  reference = [];
  #canvas = element("canvas");
  #cursor = element("i", { class: "cursor" });
  #width = 1;

  constructor({ title, unit, curves }, plotTitle, axis, marks) {
    this.axis = axis;
    this.marks = marks;
    this.redraw = oncePerFrame(() => this.#draw());
    const elements = [...new Set(curves.map((curve) => curve.element))];
    this.curves = curves.map((curve, index) => ({
      name: `${curve.element} ${curve.stage}`.trim(),
      colour: COLOURS[(elements.length > 1 ? elements.indexOf(curve.element) : index) % COLOURS.length],
      isEarly: EARLY_STAGES.includes(curve.stage),
      isShown: true,
      reading: element("b"),
      characters: 0,
    }));
    const heading = [title === plotTitle ? "" : title.slice(plotTitle.length + 1), unit && `(${unit})`].join(" ").trim();
    const legend = element("div", { class: "legend" }, element("span", {}, heading), ...this.curves.map((curve) => this.#legendEntry(curve)));
    legend.classList.toggle("has-title", title !== plotTitle);
    const area = element("div", { class: "chart" }, this.#canvas, this.#cursor);
    const timeOf = (event) => axis.timeAt((event.clientX - area.getBoundingClientRect().left - LEFT) / (this.#width - LEFT - RIGHT));
    axis.seekOnDrag(area, timeOf);
    area.addEventListener("wheel", (event) => event.ctrlKey && axis.followWheel(event, timeOf(event)), { passive: false });
    this.element = element("div", {}, legend, area);
    new ResizeObserver(this.redraw).observe(area);
  }

  /** The values at the cursor. The reference's follow in brackets where they differ. */
  showReadings(own, reference) {
    this.curves.forEach((curve, index) => {
      const [text, other] = [numberText(own[index]), reference && numberText(reference[index])];
      const reading = other && other !== text ? `${text} (${other})` : text;
      setText(curve.reading, reading);
      // A reading's room only grows. Otherwise the legend would wrap anew in each picture, and shake the charts.
      if (reading.length > curve.characters) {
        curve.characters = reading.length;
        curve.reading.style.minWidth = `${reading.length}ch`;
      }
    });
  }

  placeCursor() {
    const share = this.axis.shareOf(this.axis.time);
    this.#cursor.hidden = share < -0.001 || share > 1.001;
    this.#cursor.style.transform = `translateX(${this.#xOf(this.axis.time)}px)`;
  }

  #legendEntry(curve) {
    const swatch = element("i");
    Object.assign(swatch.style, { background: curve.colour, ...(curve.isEarly && { height: "6px", opacity: 0.55 }) });
    const entry = element("button", { "aria-pressed": true, title: "Show or hide this curve" }, swatch, curve.name, curve.reading);
    return makeToggle(entry, (isShown) => {
      curve.isShown = isShown;
      this.redraw();
    });
  }

  #xOf(time) {
    return LEFT + this.axis.shareOf(time) * (this.#width - LEFT - RIGHT);
  }

  #draw() {
    if (!this.#canvas.clientWidth) return;
    this.#width = this.#canvas.clientWidth;
    const bottom = this.#canvas.clientHeight - BOTTOM;
    const context = freshContext(this.#canvas);
    const strokes = [];
    for (const run of [this.own, this.reference]) {
      run.forEach((points, index) => {
        const curve = this.curves[index];
        if (curve.isShown) strokes.push({ curve, isDashed: run === this.reference, columns: this.#columns(points) });
      });
    }
    const [low, high] = valueRange(strokes);
    const yOf = (value) => bottom - ((value - low) / (high - low)) * (bottom - TOP);
    this.#drawGrid(context, low, high, yOf, bottom);
    context.beginPath();
    context.rect(LEFT, 0, this.#width - LEFT - RIGHT, bottom + 1);
    context.clip();
    for (const mark of this.marks.shown) {
      if (mark.lane !== "failure" && !(mark.lane === "why" && mark.time === this.marks.divergenceTime)) continue;
      context.fillStyle = themeColour(mark.lane);
      context.fillRect(this.#xOf(mark.time) - 0.75, 0, 1.5, bottom);
    }
    for (const stroke of strokes) drawStroke(context, stroke, yOf);
    this.placeCursor();
  }

  /** The points in the window, merged into at most one entry for each pixel, which keeps that pixel's extremes. */
  #columns([times, values]) {
    const columns = [];
    for (let index = 0; index < times.length; index++) {
      if (times[index + 1] < this.axis.start) continue;
      const x = Math.round(clamp(this.#xOf(times[index]), LEFT - 1, this.#width));
      const [value, column] = [values[index], columns.at(-1)];
      if (column?.x === x && Number.isFinite(value) && Number.isFinite(column.last)) {
        Object.assign(column, { low: Math.min(column.low, value), high: Math.max(column.high, value), last: value });
      } else {
        columns.push({ x, low: value, high: value, last: value });
      }
      if (times[index] > this.axis.end) break;
    }
    return columns;
  }

  #drawGrid(context, low, high, yOf, bottom) {
    context.textAlign = "right";
    for (const { value, label } of axisTicks(low, high, 4)) {
      context.fillStyle = themeColour("raised");
      context.fillRect(LEFT, Math.round(yOf(value)), this.#width - LEFT - RIGHT, 1);
      context.fillStyle = themeColour("dim");
      context.fillText(label, LEFT - 5, yOf(value) + 4, LEFT - 6);
    }
    context.textAlign = "center";
    for (const { value, label } of axisTicks(this.axis.start, this.axis.end, this.#width / 60)) {
      const x = Math.round(this.#xOf(value));
      context.fillStyle = themeColour("raised");
      context.fillRect(x, TOP, 1, bottom - TOP);
      context.fillStyle = themeColour("dim");
      context.fillText(label, Math.min(x, this.#width - context.measureText(label).width / 2), bottom + 13);
    }
  }
}

function valueRange(strokes) {
  let [low, high] = [Infinity, -Infinity];
  for (const column of strokes.flatMap((stroke) => stroke.columns)) {
    if (Number.isFinite(column.last)) [low, high] = [Math.min(low, column.low), Math.max(high, column.high)];
  }
  if (low > high) return [-1, 1];
  const isFlat = high - low <= 1e-9 * Math.max(Math.abs(high), 1e-3);
  const margin = isFlat ? Math.max(Math.abs(high) / 10, 0.1) : (high - low) / 16;
  return [low - margin, high + margin];
}

/** A value holds until the next one. A value that is not finite leaves a gap. */
function drawStroke(context, { curve, isDashed, columns }, yOf) {
  context.beginPath();
  let held = null;
  for (const { x, low, high, last } of columns) {
    // Neighbouring pixels are joined directly, since a staircase would break the dashes up.
    if (held && x - held.x > 2) context.lineTo(x, held.y);
    if (!Number.isFinite(last)) {
      held = null;
      continue;
    }
    if (!held) context.moveTo(x, yOf(last));
    if (yOf(low) - yOf(high) > 2) {
      const isRising = last - low > high - last;
      context.lineTo(x, yOf(isRising ? low : high));
      context.lineTo(x, yOf(isRising ? high : low));
    }
    held = { x, y: yOf(last) };
    context.lineTo(x, held.y);
  }
  context.strokeStyle = curve.colour;
  context.lineJoin = "bevel";
  context.setLineDash(isDashed ? [4, 4] : []);
  context.lineWidth = curve.isEarly && !isDashed ? 4 : 1.4;
  context.globalAlpha = curve.isEarly ? 0.5 : 1;
  context.stroke();
}
