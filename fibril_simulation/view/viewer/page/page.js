// What playback and a live run share: the header, the tabs, the scene, the timeline, the plots and the inputs.

import { byId, element, isTyping, setText, themeColour } from "./dom.js";
import { MarkList, Marks, markRow } from "./marks.js";
import { Plots } from "./plots.js";
import { SceneView } from "./scene.js";
import { Timeline } from "./timeline.js";

const NOTICE_MILLISECONDS = 8000;
const CAPTION_SECONDS = 1;
const STATE_STYLES = { running: "good", waiting: "warning", "cut short": "bad", disconnected: "bad" };

/** A line under the header. It stays unless it is `passing`. */
export function notify(text, { bad = false, passing = false } = {}) {
  if ([...byId("notices").children].some((line) => line.textContent === text)) return;
  const line = element("p", { class: bad ? "bad" : "" }, text);
  byId("notices").append(line);
  if (passing) setTimeout(() => line.remove(), NOTICE_MILLISECONDS);
}

export function showState(state, detail = "") {
  setText(byId("state"), state[0].toUpperCase() + state.slice(1) + detail);
  byId("state").className = `badge ${STATE_STYLES[state] ?? ""}`;
}

export function showPlaying(isPlaying) {
  const label = isPlaying ? "Pause" : "Play";
  if (byId("play").getAttribute("aria-label") === label) return;
  byId("play").setAttribute("aria-label", label);
  byId("play").querySelector("use").setAttribute("href", isPlaying ? "#pause-icon" : "#play-icon");
}

/** Switches off all that needs the server. The scene can still be turned, and the plots read. */
export function disableControls() {
  showPlaying(false);
  for (const each of document.querySelectorAll("#transport button, #transport select, #controls, #search input")) each.disabled = true;
}

/** Runs `actions[event.key]`, unless the key is meant for the element that has the focus. */
export function onKeys(actions) {
  addEventListener("keydown", (event) => {
    const action = actions[event.key];
    const pressesButton = event.key === " " && event.target.matches("button:focus-visible, summary:focus-visible");
    if (!action || isTyping(event) || pressesButton || byId("play").disabled) return;
    event.preventDefault();
    action(event);
  });
  // A button that kept the focus after a click would take the space bar.
  addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
}

export class Page {
  marks = new Marks();
  #inputsShown = "";

  constructor(connection, run, geometry, axis) {
    this.axis = axis;
    document.body.classList.add(run.live ? "is-live" : "is-playback");
    document.title = `${run.name} · fibril_simulation`;
    setText(byId("name"), run.name);
    setText(byId("length"), run.end === null ? " s" : ` / ${axis.text(run.end)} s`);
    this.scene = new SceneView(run.scene, geometry);
    this.plots = new Plots(connection, run.choices, axis, this.marks);
    this.markList = new MarkList(this.marks, axis);
    new Timeline(this.marks, axis, !run.live);
    this.marks.addEventListener("change", () => this.#showCaption());
    for (const tab of document.querySelectorAll("[role=tab]")) {
      tab.addEventListener("click", () => this.openTab(tab.getAttribute("aria-controls")));
    }
  }

  openTab(id) {
    for (const tab of document.querySelectorAll("[role=tab]")) {
      const panel = byId(tab.getAttribute("aria-controls"));
      panel.hidden = panel.id !== id;
      tab.setAttribute("aria-selected", !panel.hidden);
    }
    this.markList.update(true);
  }

  /** Resolves when the picture is on the screen. */
  async show(picture) {
    this.axis.setTime(picture.time);
    setText(byId("time"), this.axis.text(picture.time));
    setText(byId("watchdogs"), picture.watchdogs.length ? `Watchdog holds ${picture.watchdogs.join(", ")}` : "");
    this.#showCaption();
    this.#showInputs(picture);
    this.plots.showReadings(picture.readings, picture.ghost?.readings);
    await this.scene.show(picture);
    document.body.dataset.drawnTime = picture.time;
  }

  /** Says how the run ended. `failures` are rows of marks. */
  showEnd({ state, expectations, failures }) {
    showState(state);
    const passed = expectations ? `Passed ${expectations} expectation${expectations > 1 ? "s" : ""}` : "";
    setText(byId("verdict"), failures.length ? "Failed" : passed);
    byId("verdict").classList.add(failures.length ? "bad" : "good");
    this.marks.add(failures);
    if (failures.length) this.addFindings("What failed", failures.map((row) => this.rowOf(row)));
  }

  rowOf([time, lane, text]) {
    return markRow({ time, lane, text }, this.axis);
  }

  /** The sections stand in the order of their `rank`, whichever is found first. */
  addFindings(title, rows, rank = 0) {
    const section = element("div", {}, element("h2", {}, title), ...rows);
    section.style.order = rank;
    byId("findings").append(section);
    byId("findings").hidden = false;
  }

  #showCaption() {
    const mark = this.marks.latest(this.axis.time + this.axis.timestep / 2);
    const isRecent = mark && this.axis.time - mark.time < CAPTION_SECONDS;
    setText(byId("caption"), isRecent ? mark.text : "");
    if (isRecent) byId("caption").style.color = themeColour(mark.lane);
  }

  #showInputs({ inputs, inputsKnown = true }) {
    const rows = inputs.map(({ id, text, time }) => [id, text, `at ${this.axis.text(time)} s`]);
    if (!inputsKnown) rows.push(["Still reading the earlier inputs…"]);
    if (JSON.stringify(rows) === this.#inputsShown) return;
    this.#inputsShown = JSON.stringify(rows);
    byId("inputs").hidden = !rows.length;
    const tableRow = (cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    byId("inputs").querySelector("table").replaceChildren(...rows.map(tableRow));
  }
}
