// Playing a trace. The page keeps the time, and asks the server for one picture after the other.

import { Refusal, unpack } from "./connection.js";
import { byId, clamp, element, setText, sleep } from "./dom.js";
import { Page, notify, onKeys, showPlaying } from "./page.js";
import { TimeAxis } from "./time_axis.js";

const SPEEDS = [0.02, 0.1, 0.25, 0.5, 1, 2, 5, 20];
const POLL_MILLISECONDS = 400;
const ADDRESS_MILLISECONDS = 500;
const MAX_FRAME_SECONDS = 0.5;

export class Playback {
  #isPlaying = false;
  #needsPicture = true;
  #wake = () => {};
  #addressTimer = null;
  #activities = {};
  #curvesWanted = 0;
  #wholeCurves = new WeakMap();

  constructor(connection, run, geometry) {
    this.connection = connection;
    this.run = run;
    this.axis = new TimeAxis(run.start, run.end, run.timestep);
    this.page = new Page(connection, run, geometry, this.axis);
    this.page.showEnd(run);
    this.page.openTab("plots");
    this.page.scene.onBodyClick = (body) => {
      if (body) this.page.openTab("plots");
      this.page.plots.offerBody(body ? run.scene.bodies[body] : null);
    };
    if (run.reference) setText(byId("versus"), `against ${run.reference} (ghost, dashed)`);
    this.#setUpControls();
    this.#start();
  }

  async #start() {
    const address = readAddress(location.href);
    const opensAt = address.time ?? this.run.failures[0]?.[0];
    this.time = this.#within(opensAt ?? this.run.start);
    this.page.plots.areChosen = address.plots.length > 0;
    await this.page.plots.replace(address.plots.length ? address.plots : this.run.plots);
    await this.#showPicture();
    document.body.dataset.ready = true;

    this.page.plots.addEventListener("change", () => {
      this.#requestPicture();
      this.#loadCurves();
    });
    this.axis.addEventListener("window", () => this.#loadCurves());
    if (opensAt === undefined) this.#play(true);
    this.#loadCurves();
    this.#followNews();
    this.#showPictures();
  }

  #setUpControls() {
    const { timestep } = this.run;
    const { marks } = this.page;
    const goTo = (mark) => mark && this.#seek(mark.time);
    const step = (direction, event) => this.#seek(this.time + direction * (event.shiftKey ? Math.max(0.1, timestep) : timestep));
    const actions = {
      play: () => this.#play(!this.#isPlaying),
      step: (event) => step(1, event),
      "step-back": (event) => step(-1, event),
      next: () => goTo(marks.after(this.time + timestep / 2)),
      previous: () => goTo(marks.before(this.time - timestep / 2)),
      "zoom-in": () => this.axis.zoom(0.5),
      "zoom-out": () => this.axis.zoom(2),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    onKeys({
      " ": actions.play,
      ".": actions.step,
      ">": actions.step,
      ",": actions["step-back"],
      "<": actions["step-back"],
      n: actions.next,
      p: actions.previous,
      "+": actions["zoom-in"],
      "=": actions["zoom-in"],
      "-": actions["zoom-out"],
      ArrowRight: (event) => this.#seek(this.time + (event.shiftKey ? 1 : 0.1)),
      ArrowLeft: (event) => this.#seek(this.time - (event.shiftKey ? 1 : 0.1)),
      Home: () => this.#seek(this.run.start),
      End: () => this.#seek(this.run.end),
    });
    byId("speed").append(...SPEEDS.map((speed) => new Option(`${speed}×`, speed, false, speed === 1)));
    byId("speed").addEventListener("change", () => byId("speed").blur());
    this.axis.addEventListener("seek", (event) => this.#seek(event.detail));
    // By the time of this event, the page may have written its own time over the new address.
    addEventListener("hashchange", (event) => {
      const { time, plots } = readAddress(event.newURL);
      if (time !== undefined) this.#seek(time);
      if (plots.length) this.page.plots.replace(plots);
    });
  }

  #within(time) {
    return clamp(time, this.run.start, this.run.end);
  }

  #play(isPlaying) {
    if (isPlaying && this.time >= this.run.end) this.time = this.run.start;
    this.#isPlaying = isPlaying;
    this.playedAt = performance.now();
    showPlaying(isPlaying);
    this.#requestPicture();
  }

  #seek(time) {
    this.time = this.#within(Math.round(time / this.run.timestep) * this.run.timestep);
    this.#play(false);
  }

  #requestPicture() {
    this.#needsPicture = true;
    this.#wake();
  }

  async #showPictures() {
    for (;;) {
      if (!this.#isPlaying && !this.#needsPicture) await new Promise((resolve) => (this.#wake = resolve));
      if (this.#isPlaying) this.#advance();
      await this.#showPicture();
    }
  }

  /** Time stands still while the tab is hidden, or while a lean trace is being simulated. */
  #advance() {
    const now = performance.now();
    const seconds = this.isRough ? 0 : Math.min((now - this.playedAt) / 1000, MAX_FRAME_SECONDS);
    this.playedAt = now;
    this.time = this.#within(this.time + seconds * Number(byId("speed").value));
    if (this.time >= this.run.end) this.#play(false);
  }

  async #showPicture() {
    this.#needsPicture = false;
    const asked = { time: this.time, plots: this.page.plots.selectors, images: this.page.scene.imageTicks };
    let picture;
    try {
      picture = await this.connection.ask("picture", asked);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#isPlaying = false;
      showPlaying(false);
      notify(error.message, { bad: true });
      return;
    }
    this.isRough = picture.rough;
    this.lacksInputs = !picture.inputsKnown;
    if (picture.rough) this.#needsPicture = true;
    this.#setActivity("picture", picture.rough ? `Simulating up to ${this.axis.text(this.time)} s…` : "");
    this.#writeAddress();
    await this.page.show(picture);
  }

  /** While it plays, the address changes only now and then, since browsers limit that. */
  #writeAddress() {
    const write = () => {
      const tick = Math.round(this.time / this.run.timestep);
      const parts = [`t=${this.axis.text(tick * this.run.timestep)}`];
      const plots = this.page.plots.areChosen ? this.page.plots.selectors : [];
      parts.push(...plots.map((selector) => `plot=${encodeURIComponent(selector).replaceAll("%3A", ":")}`));
      history.replaceState(null, "", `#${parts.join("&")}`);
    };
    if (this.#addressTimer !== null) {
      this.addressIsStale = true;
      return;
    }
    write();
    this.addressIsStale = false;
    this.#addressTimer = setTimeout(() => {
      this.#addressTimer = null;
      if (this.addressIsStale) this.#writeAddress();
    }, ADDRESS_MILLISECONDS);
  }

  /** Asks for the curves in the window until all are complete, or until a later call takes over. */
  async #loadCurves() {
    const turn = ++this.#curvesWanted;
    const { start, end, first, last } = this.axis;
    const isWhole = start === first && end === last;
    const plots = this.page.plots.bySelector;
    // The whole run's curves stand in at once, until the finer ones are there.
    for (const plot of plots.values()) if (this.#wholeCurves.has(plot)) plot.setCurves(...this.#wholeCurves.get(plot));
    let missing = [...plots.keys()].filter((selector) => !isWhole || !this.#wholeCurves.has(plots.get(selector)));
    if (!isWhole) await sleep(POLL_MILLISECONDS / 2);
    while (missing.length && turn === this.#curvesWanted) {
      this.#setActivity("curves", "Plotting…");
      const answer = await this.connection.ask("curves", { plots: missing, start, end });
      if (turn !== this.#curvesWanted) return;
      missing = missing.filter((selector) => !this.#takeCurves(plots.get(selector), answer.own[selector], answer.reference[selector], isWhole));
      if (missing.length) await sleep(POLL_MILLISECONDS);
    }
    if (turn === this.#curvesWanted) this.#setActivity("curves", "");
  }

  /** Returns whether the plot is complete. */
  #takeCurves(plot, own, reference, isWhole) {
    if (!plot) return true;
    const isComplete = own.complete && (reference?.complete ?? true);
    const curves = [own, reference].map((run) => run?.curves.map((pair) => pair.map((text) => unpack(text, Float64Array))));
    if (isComplete || !this.#wholeCurves.has(plot)) plot.setCurves(...curves);
    if (isComplete && isWhole) this.#wholeCurves.set(plot, curves);
    return isComplete;
  }

  async #followNews() {
    let knownMarks = 0;
    for (;;) {
      const news = await this.connection.ask("news", { known_marks: knownMarks });
      knownMarks += news.marks.length;
      this.page.marks.add(news.marks);
      for (const problem of news.problems) notify(problem);
      if (this.lacksInputs) this.#requestPicture();
      this.#showFindings(news.findings);
      const isDone = news.progress === 1 && news.findings.done;
      if (isDone && news.leftOut) notify(`The timeline leaves out the last ${news.leftOut} marks. Use \`fibril_sim trace query\` for those.`);
      this.#setActivity("marks", news.progress < 1 ? `Reading the trace, ${Math.floor(100 * news.progress)}%` : "");
      this.#setActivity("findings", news.findings.done ? "" : "Looking for the cause…");
      await sleep(isDone ? 5 * POLL_MILLISECONDS : POLL_MILLISECONDS);
    }
  }

  #showFindings({ divergence, explanation, problem, done }) {
    const { marks, plots } = this.page;
    const line = (text, style = "") => element("p", { class: style }, text);
    if (divergence && !this.hasDivergence) {
      this.hasDivergence = true;
      const row = [divergence.time, "why", divergence.text];
      this.page.addFindings("Against the reference", [divergence.time === null ? line(divergence.text) : this.page.rowOf(row)], 1);
      if (divergence.time !== null) {
        marks.divergenceTime = divergence.time;
        marks.add([row]);
      }
    }
    if (!done || this.hasExplanation) return;
    this.hasExplanation = true;
    if (problem) this.page.addFindings("Why", [line(`The cause was not found: ${problem}`, "dim")]);
    if (!explanation?.failure) return;
    const cause = ({ key, change, confirmed }) =>
      element("p", {}, element("b", {}, key), ` ${change} `, element("span", { class: "dim" }, confirmed ? "(confirmed by a re-run)" : "(not confirmed)"));
    const story = explanation.story.filter(({ kind }) => kind !== "failure").map(({ time, text }) => [time, "why", text]);
    const notes = explanation.notes.map((note) => line(note, "dim"));
    this.page.addFindings("Why", [...explanation.causes.map(cause), line(explanation.verdict), ...story.map((row) => this.page.rowOf(row)), ...notes]);
    marks.add(story);
    if (!plots.areChosen && explanation.signals.length) plots.replace([...new Set([...explanation.signals, ...plots.selectors])]);
  }

  #setActivity(name, text) {
    this.#activities[name] = text;
    setText(byId("activity"), Object.values(this.#activities).filter(Boolean).join(" · "));
  }
}

/** The address ends in `#t=SECONDS&plot=SELECTOR&plot=…`. */
function readAddress(address) {
  const parts = new URLSearchParams(new URL(address).hash.slice(1));
  const time = parseFloat(parts.get("t"));
  return { time: Number.isFinite(time) ? time : undefined, plots: parts.getAll("plot") };
}
