// The Plots tab: the search, and a card of charts for each chosen signal.

import { Chart } from "./chart.js";
import { unpack } from "./connection.js";
import { byId, element } from "./dom.js";

const MAX_PLOTS = 24;
const MAX_MATCHES = 60;

/** The charts of one selector. Curves and readings come end to end, and are dealt out to the charts. */
class Plot {
  constructor(selector, descriptions, axis, marks, onRemove) {
    this.charts = descriptions.map((each) => new Chart(each, selector, axis, marks));
    const remove = element("button", { "aria-label": `Remove ${selector}`, onclick: onRemove }, "✕");
    const heading = element("h3", {}, element("span", {}, selector), remove);
    this.element = element("article", { class: "plot", "aria-label": selector }, heading, ...this.charts.map((chart) => chart.element));
  }

  setCurves(own, reference = []) {
    this.#deal((chart, start, end) => {
      chart.own = own.slice(start, end);
      chart.reference = reference.slice(start, end);
      chart.redraw();
    });
  }

  showReadings(own, reference) {
    this.#deal((chart, start, end) => chart.showReadings(own.slice(start, end), reference?.slice(start, end)));
  }

  #deal(give) {
    let start = 0;
    for (const chart of this.charts) {
      give(chart, start, start + chart.curves.length);
      start += chart.curves.length;
    }
  }
}

/** It fires "change" when a plot is added or removed. */
export class Plots extends EventTarget {
  bySelector = new Map();
  /** Whether the user has chosen the plots, so that nothing else should. */
  areChosen = false;
  #clicked = null;

  constructor(connection, choices, axis, marks) {
    super();
    this.connection = connection;
    this.axis = axis;
    this.marks = marks;
    const eachChart = (act) => this.bySelector.forEach((plot) => plot.charts.forEach(act));
    axis.addEventListener("window", () => eachChart((chart) => chart.redraw()));
    marks.addEventListener("change", () => eachChart((chart) => chart.redraw()));
    axis.addEventListener("cursor", () => eachChart((chart) => chart.placeCursor()));
    setUpSearch(choices, (selector) => this.choose(selector));
  }

  /** From the top down. */
  get selectors() {
    return [...this.bySelector.keys()].reverse();
  }

  /** Shows these plots and no others. A selector that this run lacks is reported, and the rest are shown. */
  async replace(selectors) {
    const asked = selectors.slice(0, MAX_PLOTS).map((selector) => this.connection.ask("plot", { selector }));
    const answers = await Promise.allSettled(asked);
    for (const selector of this.selectors) this.#remove(selector);
    for (let index = answers.length - 1; index >= 0; index--) {
      if (answers[index].status === "fulfilled") this.#addOnTop(selectors[index], answers[index].value);
      else reportError(answers[index].reason);
    }
    this.dispatchEvent(new Event("change"));
  }

  async choose(selector) {
    this.#addOnTop(selector, await this.connection.ask("plot", { selector }));
    if (this.bySelector.size > MAX_PLOTS) this.#remove(this.selectors.at(-1));
    this.areChosen = true;
    this.dispatchEvent(new Event("change"));
  }

  /** Plots a clicked body's position in place of the last one's, and offers its other signals. */
  offerBody(body) {
    const [position, ...others] = body?.signals ?? [];
    byId("related").replaceChildren(...others.map((each) => element("button", { class: "chip", onclick: () => this.choose(each) }, `+ ${each}`)));
    byId("related").hidden = !body;
    if (!body) return;
    if (this.#clicked) this.#remove(this.#clicked);
    this.#clicked = this.bySelector.has(position) ? null : position;
    byId("plots").scrollTop = 0;
    this.choose(position);
  }

  showReadings(own, reference = {}) {
    for (const [selector, plot] of this.bySelector) {
      if (!Object.hasOwn(own, selector)) continue;
      plot.showReadings(unpack(own[selector], Float64Array), reference[selector] && unpack(reference[selector], Float64Array));
    }
  }

  #addOnTop(selector, descriptions) {
    const onRemove = () => {
      this.#remove(selector);
      this.areChosen = true;
      this.dispatchEvent(new Event("change"));
    };
    const plot = this.bySelector.get(selector) ?? new Plot(selector, descriptions, this.axis, this.marks, onRemove);
    this.bySelector.delete(selector);
    this.bySelector.set(selector, plot);
    byId("plot-list").prepend(plot.element);
  }

  #remove(selector) {
    this.bySelector.get(selector)?.element.remove();
    this.bySelector.delete(selector);
  }
}

/** Each word must occur in a match. Text with no match is tried as it is, since it may be an element or a formula. */
function setUpSearch(choices, onChoose) {
  const [field, list] = [byId("search").querySelector("input"), byId("matches")];
  let [matches, active] = [[], 0];

  function choose(selector) {
    field.value = "";
    field.blur();
    onChoose(selector);
  }

  function showMatches() {
    const onpointerdown = (event) => event.preventDefault(); // The field keeps the focus until the click is over.
    const option = (match, index) =>
      element("div", { role: "option", "aria-selected": index === active, onpointerdown, onclick: () => choose(match) }, match);
    list.replaceChildren(...matches.map(option));
    list.hidden = !matches.length;
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function search() {
    const text = field.value.trim();
    const words = text.toLowerCase().split(/\s+/);
    matches = choices.filter((choice) => words.every((word) => choice.toLowerCase().includes(word))).slice(0, MAX_MATCHES);
    active = Math.max(matches.indexOf(text), 0);
    showMatches();
  }

  field.addEventListener("input", search);
  field.addEventListener("focus", search);
  field.addEventListener("blur", () => (list.hidden = true));
  field.addEventListener("keydown", (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move && matches.length) {
      event.preventDefault();
      active = (active + move + matches.length) % matches.length;
      showMatches();
    } else if (event.key === "Enter" && (matches.length || field.value.trim())) {
      choose(matches[active] ?? field.value.trim());
    } else if (event.key === "Escape") {
      field.blur();
    }
  });
}
