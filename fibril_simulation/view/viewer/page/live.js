// Watching a run as it goes. The page asks for the newest picture whenever it has drawn the last.

import { unpack } from "./connection.js";
import { Controls } from "./controls.js";
import { byId, setText, sleep } from "./dom.js";
import { Page, disableControls, onKeys, showPlaying, showState } from "./page.js";
import { TimeAxis } from "./time_axis.js";

const WINDOW_SECONDS = 20;
const PICTURE_MILLISECONDS = 33;
const IDLE_MILLISECONDS = 100;
const SCROLL_SECONDS = 0.2;

export class LiveRun {
  #knownMarks = 0;
  #tick = -1;
  #curves = new WeakMap();
  #scrolledAt = -Infinity;

  constructor(connection, run, geometry) {
    this.connection = connection;
    this.run = run;
    this.axis = new TimeAxis(0, Math.min(run.end ?? Infinity, WINDOW_SECONDS), run.timestep);
    this.page = new Page(connection, run, geometry, this.axis);
    this.controls = new Controls(connection, run.controls, this.page.scene);
    this.page.openTab("controls");
    this.page.scene.onBodyClick = (body) => {
      this.controls.selectBody(body);
      this.page.plots.offerBody(body ? run.scene.bodies[body] : null);
    };
    setText(byId("versus"), run.isRecorded ? "live, recording" : "live, not recorded");
    showState("waiting", ` for ${run.waitsFor}`);
    connection.onFarewell = (farewell) => this.#end(farewell);
    this.#setUpTransport();
    this.#watch();
  }

  #setUpTransport() {
    const play = () => this.connection.ask(this.state === "paused" ? "resume" : "pause");
    const step = async (event) => {
      await this.connection.ask("pause");
      await this.connection.ask("step", { ticks: event.shiftKey ? Math.ceil(0.1 / this.run.timestep - 1e-9) : 1 });
    };
    byId("play").addEventListener("click", play);
    byId("step").addEventListener("click", step);
    byId("reset").addEventListener("click", () => this.connection.ask("reset"));
    onKeys({ " ": play, ".": step, ">": step });
  }

  async #watch() {
    const { scene, plots } = this.page;
    await plots.replace(this.run.plots);
    await scene.renderer?.texturesLoaded;
    await scene.redraw();
    await this.connection.ask("visible");
    document.body.dataset.ready = true;
    for (;;) {
      const pause = sleep(this.state === "running" ? PICTURE_MILLISECONDS : IDLE_MILLISECONDS);
      const asked = { plots: plots.selectors, images: scene.imageTicks, known_marks: this.#knownMarks };
      await this.#show(await this.connection.ask("picture", asked));
      await pause;
    }
  }

  async #show(picture) {
    this.state = picture.state;
    if (picture.state !== "ended") showState(picture.state, picture.state === "waiting" ? ` for ${this.run.waitsFor}` : "");
    showPlaying(picture.state !== "paused");
    const slips = picture.slips ? `, ${picture.slips} slip${picture.slips > 1 ? "s" : ""}` : "";
    setText(byId("factor"), `${picture.realTimeFactor.toFixed(2)}× real time${slips}`);
    if (picture.tick === undefined) return;
    if (picture.tick === this.#tick) {
      this.page.plots.showReadings(picture.readings);
      return;
    }
    this.#tick = picture.tick;
    this.#knownMarks += picture.marks.length;
    this.page.marks.add(picture.marks);
    this.#extendCurves(picture);
    const drawn = this.page.show(picture);
    this.controls.show(picture);
    await drawn;
  }

  /** A live curve has a point for each picture. */
  #extendCurves({ time, readings, state }) {
    const isScrolling = state !== "running" || time - this.#scrolledAt >= SCROLL_SECONDS;
    for (const [selector, plot] of this.page.plots.bySelector) {
      if (!Object.hasOwn(readings, selector)) continue;
      const values = unpack(readings[selector], Float64Array);
      if (!this.#curves.has(plot)) this.#curves.set(plot, Array.from(values, () => [[], []]));
      this.#curves.get(plot).forEach(([times, kept], index) => {
        times.push(time);
        kept.push(values[index]);
        while (times[1] < time - WINDOW_SECONDS) {
          times.shift();
          kept.shift();
        }
      });
      if (isScrolling) plot.setCurves(this.#curves.get(plot));
    }
    if (!isScrolling) return;
    this.#scrolledAt = time;
    this.axis.last = Math.max(this.axis.last, Math.min(time + SCROLL_SECONDS, this.run.end ?? Infinity));
    this.axis.first = Math.max(0, this.axis.last - WINDOW_SECONDS);
    this.axis.setWindow(this.axis.first, Infinity);
  }

  #end(farewell) {
    this.#show({ ...farewell.picture, state: "ended" });
    this.page.showEnd(farewell);
    setText(byId("factor"), "");
    setText(byId("versus"), "");
    disableControls();
  }
}
