// The seek bar, with a lane for each kind of mark below it.

import { axisTicks, byId, clamp, element, freshContext, makeToggle, oncePerFrame, setText, themeColour } from "./dom.js";
import { LANES } from "./marks.js";

// In pixels. The style sheet places the lanes' labels by the same numbers.
const LANES_TOP = 30;
const LANE_HEIGHT = 16;
const BAR_MIDDLE = 21.5;
const MARGIN = 8;
const SNAP_DISTANCE = 7;

export class Timeline {
  #track = byId("track");
  #canvas = this.#track.querySelector("canvas");
  #cursor = this.#track.querySelector(".cursor");
  #width = 1;

  constructor(marks, axis, canSeek) {
    this.marks = marks;
    this.axis = axis;
    const redraw = oncePerFrame(() => this.#draw());
    marks.addEventListener("change", () => {
      this.#labelLanes();
      redraw();
    });
    axis.addEventListener("window", redraw);
    axis.addEventListener("cursor", () => this.#placeCursor());
    new ResizeObserver(redraw).observe(this.#track);
    this.#track.addEventListener("pointermove", (event) => this.#showTip(event));
    this.#track.addEventListener("pointerleave", () => (byId("tip").hidden = true));
    if (canSeek) {
      axis.seekOnDrag(this.#track, (event) => this.#markAt(event)?.time ?? this.#timeAt(event));
      this.#track.addEventListener("wheel", (event) => axis.followWheel(event, this.#timeAt(event)), { passive: false });
    }
    this.#labelLanes();
  }

  #xOf(time) {
    return MARGIN + this.axis.shareOf(time) * (this.#width - 2 * MARGIN);
  }

  #timeAt(event) {
    return this.axis.timeAt((event.clientX - this.#track.getBoundingClientRect().left - MARGIN) / (this.#width - 2 * MARGIN));
  }

  /** The nearest mark in the lane under the pointer, if it is near enough. */
  #markAt(event) {
    const box = this.#track.getBoundingClientRect();
    const lane = this.marks.lanes[Math.floor((event.clientY - box.top - LANES_TOP) / LANE_HEIGHT)];
    let [nearest, least] = [null, SNAP_DISTANCE];
    for (const mark of this.marks.shown) {
      const distance = Math.abs(this.#xOf(mark.time) - (event.clientX - box.left));
      if (mark.lane === lane && distance < least) [nearest, least] = [mark, distance];
    }
    return nearest;
  }

  #showTip(event) {
    const [tip, mark] = [byId("tip"), this.#markAt(event)];
    setText(tip, mark ? `${this.axis.text(mark.time)} s: ${mark.text}` : `${this.axis.text(this.#timeAt(event))} s`);
    tip.hidden = false;
    const x = event.clientX - this.#track.getBoundingClientRect().left;
    tip.style.left = `${clamp(x - tip.offsetWidth / 2, 0, this.#width - tip.offsetWidth)}px`;
  }

  #labelLanes() {
    this.#canvas.style.height = `${LANES_TOP + LANE_HEIGHT * this.marks.lanes.length}px`;
    if (byId("lanes").children.length === this.marks.lanes.length) return;
    const labels = this.marks.lanes.map((lane) => {
      const attributes = { "aria-pressed": !this.marks.hiddenLanes.has(lane), title: "Show or hide these marks" };
      const label = element("button", attributes, LANES[lane]);
      label.style.color = themeColour(lane);
      return makeToggle(label, (isShown) => this.marks.showLane(lane, isShown));
    });
    byId("lanes").replaceChildren(...labels);
  }

  #placeCursor() {
    const x = this.#xOf(this.axis.time);
    this.#cursor.hidden = x < 0 || x > this.#width;
    this.#cursor.style.transform = `translateX(${x}px)`;
  }

  #draw() {
    this.#width = this.#canvas.clientWidth;
    const context = freshContext(this.#canvas);
    this.#drawRuler(context);
    const drawn = new Set();
    for (const mark of this.marks.shown) {
      const x = Math.round(this.#xOf(mark.time));
      if (x < MARGIN - 1 || x > this.#width - MARGIN + 1 || drawn.has(`${mark.lane} ${x}`)) continue;
      drawn.add(`${mark.lane} ${x}`);
      const y = LANES_TOP + LANE_HEIGHT * (this.marks.lanes.indexOf(mark.lane) + 0.5);
      context.fillStyle = themeColour(mark.lane);
      context.beginPath();
      if (mark.lane === "failure") {
        context.arc(x, y, 6, 0, 2 * Math.PI);
        context.rect(x - 2, BAR_MIDDLE - 6, 4, 12);
      } else {
        context.roundRect(x - 2, y - 5, 4, 10, 2);
      }
      context.fill();
    }
    this.#placeCursor();
  }

  /** The bright part of the bar is the window's place in the whole run. */
  #drawRuler(context) {
    const { start, end, first, last } = this.axis;
    const length = this.#width - 2 * MARGIN;
    context.fillStyle = "rgb(255 255 255 / 3.5%)";
    this.marks.lanes.forEach((_, row) => context.fillRect(MARGIN, LANES_TOP + LANE_HEIGHT * row + 1, length, LANE_HEIGHT - 2));
    context.textAlign = "center";
    for (const { value, label } of axisTicks(start, end, length / 60)) {
      const x = Math.round(this.#xOf(value));
      const half = context.measureText(label).width / 2;
      context.fillStyle = themeColour("dim");
      context.fillText(label, clamp(x, half, this.#width - half), 11);
      context.fillStyle = themeColour("line");
      context.fillRect(x, 15, 1, this.#canvas.clientHeight);
    }
    context.fillRect(MARGIN, BAR_MIDDLE - 2, length, 4);
    context.fillStyle = themeColour("accent");
    const pixelsPerSecond = length / (last - first);
    context.fillRect(MARGIN + (start - first) * pixelsPerSecond, BAR_MIDDLE - 2, Math.max((end - start) * pixelsPerSecond, 3), 4);
  }
}
