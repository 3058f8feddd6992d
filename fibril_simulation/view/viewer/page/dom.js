// Making elements and writing numbers. Text is only ever added as text, so a name in a model cannot become markup.

export const byId = (id) => document.getElementById(id);

/** An element. An attribute whose name starts with "on" is a listener. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

/** Changes nothing if the text is the same, which saves the browser a layout. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

export function makeToggle(button, onChange) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", !isPressed(button));
    onChange(isPressed(button));
  });
  return button;
}

/** Whether a key press belongs to a field, and so is no shortcut. */
export function isTyping(event) {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  return hasModifier || event.target.matches("input:not([type=range]), select");
}

const themeColours = new Map();

export function themeColour(name) {
  if (!themeColours.has(name)) themeColours.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`));
  return themeColours.get(name);
}

/** Clears a canvas, and returns its 2D context in CSS pixels. */
export function freshContext(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  return context;
}

export function numberText(value, digits = 4) {
  if (Number.isNaN(value)) return "–";
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential(1);
  return String(Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The least of 1, 2 and 5 times a power of ten that is at least `value`. */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((each) => each * power >= value * 0.999);
}

/** At most about `count` round numbers from `low` to `high`, each with its label. */
export function axisTicks(low, high, count) {
  const step = roundStep((high - low) / Math.max(count, 1));
  const ticks = [];
  const first = Math.ceil(low / step - 1e-9);
  for (let index = 0; index <= count + 1 && (first + index) * step <= high + step * 1e-9; index++) {
    const value = Number(((first + index) * step).toPrecision(12));
    ticks.push({ value, label: String(value).length > 7 && Math.abs(value) < 1e-3 ? value.toExponential() : String(value) });
  }
  return ticks;
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const nextFrame = () => new Promise(requestAnimationFrame);

/** A function that runs `work` before the next paint, once however often it is called. */
export function oncePerFrame(work) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      work();
    });
  };
}
