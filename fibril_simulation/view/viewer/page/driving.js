// Driving a base with the keyboard, or with the buttons on the page.

import { element, isTyping, numberText, setText } from "./dom.js";

/** By the keys' places, so that W, A, S and D lie together on any layout. */
const KEYS = {
  KeyW: "forward", ArrowUp: "forward", KeyS: "back", ArrowDown: "back",
  KeyA: "turn left", ArrowLeft: "turn left", KeyD: "turn right", ArrowRight: "turn right",
  KeyQ: "left", KeyE: "right",
};
const PAD = [["left", "⇤"], ["forward", "↑"], ["right", "⇥"], ["turn left", "↶"], ["back", "↓"], ["turn right", "↷"]];
const AT_REST = { vx: 0, vy: 0, wz: 0 };

/** The rows of the Drive section. */
export function drivingRows(bases, holds) {
  const choice = element("select", { "aria-label": "Base" }, ...bases.map((base, index) => new Option(base.input, index)));
  const pace = element("input", { type: "range", min: 0.1, max: 1, step: 0.05, value: 0.5, "aria-label": "Driving speed" });
  const paceText = element("output");
  /** The direction of each key or button that is down. */
  const down = new Map();
  let base = bases[0];

  const buttons = new Map(PAD.map(([direction, symbol]) => [direction, holds.button(symbol, `Drive: ${direction}`, (isHeld) => press(direction, direction, isHeld))]));

  function press(source, direction, isDown) {
    if (isDown === down.has(source)) return;
    if (isDown) down.set(source, direction);
    else down.delete(source);
    update();
  }

  function update() {
    const directions = new Set(down.values());
    const share = (positive, negative) => Number(pace.value) * (directions.has(positive) - directions.has(negative));
    const twist = {
      vx: base.linear * share("forward", "back"),
      vy: base.sideways ? base.linear * share("left", "right") : 0,
      wz: base.angular * share("turn left", "turn right"),
    };
    if (down.size) holds.hold(base.input, twist, AT_REST);
    else holds.letGo(base.input);
    for (const [direction, button] of buttons) button.setAttribute("aria-pressed", directions.has(direction));
    for (const direction of ["left", "right"]) buttons.get(direction).style.visibility = base.sideways ? "" : "hidden";
    setText(paceText, `${numberText(base.linear * pace.value, 2)} m/s`);
  }

  function stop() {
    down.clear();
    update();
  }

  addEventListener("keydown", (event) => {
    // A browser may send no keyup for a key that was down together with one of these.
    if (event.metaKey || event.ctrlKey || event.altKey) stop();
    const movesSlider = event.target.matches("input") && event.code.startsWith("Arrow");
    if (!KEYS[event.code] || isTyping(event) || movesSlider || pace.matches(":disabled")) return;
    event.preventDefault();
    press(event.code, KEYS[event.code], true);
  });
  addEventListener("keyup", (event) => press(event.code, KEYS[event.code], false));
  holds.addEventListener("drop", stop);
  pace.addEventListener("input", update);
  choice.addEventListener("change", () => {
    stop();
    base = bases[choice.value];
    choice.blur();
    update();
  });
  choice.hidden = bases.length === 1;
  update();

  const sideways = bases.some((each) => each.sideways) ? " Q and E move sideways." : "";
  return [
    element("div", { class: "row" }, choice),
    element("div", { class: "row" }, element("div", { class: "pad" }, ...buttons.values()), pace, paceText),
    element("p", {}, `Hold W, A, S, D or the arrow keys.${sideways}`),
  ];
}
