// Inputs that last while a key or a button is held. The server repeats them, and ends them if the page falls silent.

import { element } from "./dom.js";

const RENEW_MILLISECONDS = 200;

/** It fires "drop" when the page loses the focus or is hidden, which ends every hold. */
export class Holds extends EventTarget {
  #held = new Map();

  constructor(connection) {
    super();
    this.connection = connection;
    setInterval(() => this.#held.forEach((hold) => connection.ask("hold", hold)), RENEW_MILLISECONDS);
    addEventListener("blur", () => this.#dropAll());
    addEventListener("pagehide", () => this.#dropAll());
    document.addEventListener("visibilitychange", () => document.hidden && this.#dropAll());
  }

  /** `release` is the value that is sent when the hold ends. */
  hold(input, value, release) {
    this.#held.set(input, { input, value, release });
    this.connection.ask("hold", { input, value, release });
  }

  letGo(input) {
    if (this.#held.delete(input)) this.connection.ask("let_go", { input });
  }

  /** A button that calls `onChange(true)` when it goes down, and `onChange(false)` when it is let go in any way. */
  button(text, label, onChange) {
    const button = element("button", { class: "held-button", "aria-label": label, title: label }, text);
    const set = (isHeld) => {
      if (button.classList.contains("is-held") === isHeld) return;
      button.classList.toggle("is-held", isHeld);
      onChange(isHeld);
    };
    button.addEventListener("pointerdown", (event) => {
      button.setPointerCapture(event.pointerId);
      set(true);
    });
    button.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && set(true));
    button.addEventListener("contextmenu", (event) => event.preventDefault());
    for (const type of ["lostpointercapture", "blur"]) button.addEventListener(type, () => set(false));
    button.addEventListener("keyup", (event) => ["Enter", " "].includes(event.key) && set(false));
    this.addEventListener("drop", () => set(false));
    return button;
  }

  #dropAll() {
    this.dispatchEvent(new Event("drop"));
    for (const input of [...this.#held.keys()]) this.letGo(input);
  }
}
