// The marks of a run, each {time, lane, text}, and the list that shows them.

import { byId, element, themeColour } from "./dom.js";

export const LANES = {
  failure: "Failures",
  why: "Why",
  fault: "Faults",
  event: "Events",
  incident: "Incidents",
  contact: "Contacts",
  input: "Inputs",
  log: "Log",
};
const LANE_ORDER = Object.keys(LANES);
const ROWS_IN_LIST = 300;

/** It fires "change". `shown` is sorted by time, and leaves out the lanes that the user has switched off. */
export class Marks extends EventTarget {
  shown = [];
  lanes = [];
  hiddenLanes = new Set();
  /** When the run first differs from its reference. The charts draw that too. */
  divergenceTime = null;
  #all = [];

  /** Takes rows of [time, lane, text], as the server sends them. */
  add(rows) {
    if (!rows.length) return;
    this.#all = this.#all.concat(rows.map(([time, lane, text]) => ({ time, lane, text })));
    this.#all.sort((a, b) => a.time - b.time || LANE_ORDER.indexOf(a.lane) - LANE_ORDER.indexOf(b.lane));
    this.lanes = LANE_ORDER.filter((lane) => this.#all.some((mark) => mark.lane === lane));
    this.#update();
  }

  showLane(lane, isShown) {
    if (isShown) this.hiddenLanes.delete(lane);
    else this.hiddenLanes.add(lane);
    this.#update();
  }

  after(time) {
    return this.shown.find((mark) => mark.time > time);
  }

  before(time) {
    return this.shown.findLast((mark) => mark.time < time);
  }

  /** Of the newest marks up to a time, the one in the highest lane. */
  latest(time) {
    const last = this.before(time);
    return last && this.shown.find((mark) => mark.time === last.time);
  }

  #update() {
    this.shown = this.#all.filter((mark) => !this.hiddenLanes.has(mark.lane));
    this.dispatchEvent(new Event("change"));
  }
}

/** A row that goes to the mark's time when it is clicked. */
export function markRow(mark, axis) {
  const time = element("time", {}, axis.text(mark.time));
  time.style.color = themeColour(mark.lane);
  return element("button", { class: "mark", onclick: () => axis.seek(mark.time) }, time, element("span", {}, mark.text));
}

/** The Marks tab. Of a long list it holds only the rows around the cursor. */
export class MarkList {
  #rows = new Map();
  #current = null;

  constructor(marks, axis) {
    this.marks = marks;
    this.axis = axis;
    marks.addEventListener("change", () => this.update(true));
    axis.addEventListener("cursor", () => this.update(false));
  }

  update(hasChanged) {
    const list = byId("marks");
    if (list.hidden) return;
    const current = this.marks.latest(this.axis.time + this.axis.timestep / 2);
    if (current === this.#current && !hasChanged) return;
    if (hasChanged || !this.#rows.has(current)) this.#fill(current);
    this.#rows.get(this.#current)?.removeAttribute("aria-current");
    const row = this.#rows.get(current);
    row?.setAttribute("aria-current", true);
    const isOutOfSight = row && (row.offsetTop < list.scrollTop || row.offsetTop > list.scrollTop + list.clientHeight - 40);
    if (isOutOfSight && current !== this.#current) list.scrollTop = row.offsetTop - list.clientHeight / 2;
    this.#current = current;
  }

  #fill(current) {
    const all = this.marks.shown;
    const first = Math.max(0, Math.min(all.indexOf(current) - ROWS_IN_LIST / 2, all.length - ROWS_IN_LIST));
    const rows = all.slice(first, first + ROWS_IN_LIST).map((mark) => [mark, this.#rows.get(mark) ?? markRow(mark, this.axis)]);
    this.#rows = new Map(rows);
    const note = all.length > ROWS_IN_LIST ? `These are the ${ROWS_IN_LIST} of ${all.length} marks nearest to the cursor.` : "";
    byId("marks").replaceChildren(...this.#rows.values(), element("p", { class: "dim" }, all.length ? note : "No marks."));
  }
}
