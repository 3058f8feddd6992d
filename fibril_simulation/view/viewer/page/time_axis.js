// The time that the timeline and all plots share: the run's extent, the window that is shown, and the cursor.

import { clamp } from "./dom.js";

const MIN_TICKS_IN_WINDOW = 20;

/** It fires "window" when the window changes, "cursor" when the time does, and "seek" when the user asks for a time. */
export class TimeAxis extends EventTarget {
  constructor(first, last, timestep) {
    super();
    this.first = this.start = this.time = first;
    this.last = this.end = Math.max(last, first + timestep);
    this.timestep = timestep;
    this.decimals = clamp(Math.ceil(-Math.log10(timestep) - 1e-9), 3, 9);
    if (Math.abs(Number(timestep.toFixed(this.decimals)) - timestep) > 1e-12) this.decimals += 1;
  }

  text(time) {
    return time.toFixed(this.decimals);
  }

  /** From 0 at the window's start to 1 at its end. */
  shareOf(time) {
    return (time - this.start) / (this.end - this.start);
  }

  timeAt(share) {
    return this.start + clamp(share, 0, 1) * (this.end - this.start);
  }

  seek(time) {
    this.dispatchEvent(new CustomEvent("seek", { detail: time }));
  }

  /** The window moves on when the cursor leaves it. */
  setTime(time) {
    const hasMoved = time !== this.time;
    this.time = time;
    if (hasMoved && (time < this.start - this.timestep || time > this.end + this.timestep)) {
      const span = this.end - this.start;
      this.setWindow(time - span / 4, span);
    }
    this.dispatchEvent(new Event("cursor"));
  }

  setWindow(start, span) {
    const whole = this.last - this.first;
    const kept = Math.min(Math.max(span, MIN_TICKS_IN_WINDOW * this.timestep), whole);
    this.start = kept === whole ? this.first : clamp(start, this.first, this.last - kept);
    this.end = kept === whole ? this.last : this.start + kept;
    this.dispatchEvent(new Event("window"));
  }

  zoom(factor, around = this.time) {
    const span = Math.max((this.end - this.start) * factor, MIN_TICKS_IN_WINDOW * this.timestep);
    this.setWindow(around - clamp(this.shareOf(around), 0, 1) * span, span);
  }

  /** Makes a click or a drag on `target` seek. `timeOf` gives the time of a pointer event. */
  seekOnDrag(target, timeOf) {
    target.addEventListener("pointerdown", (event) => {
      target.setPointerCapture(event.pointerId);
      this.seek(timeOf(event));
    });
    target.addEventListener("pointermove", (event) => target.hasPointerCapture(event.pointerId) && this.seek(timeOf(event)));
  }

  /** The wheel zooms about a time, and scrolling sideways pans. */
  followWheel(event, around) {
    event.preventDefault();
    const span = this.end - this.start;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.setWindow(this.start + (span * event.deltaX) / 800, span);
    else this.zoom(Math.exp(clamp(event.deltaY, -200, 200) / 400), around);
  }
}
