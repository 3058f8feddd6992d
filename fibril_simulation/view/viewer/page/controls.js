// The Controls tab of a live run. See controls.py for what the server offers.

import { byId, element, isPressed, numberText, roundStep, setText } from "./dom.js";
import { drivingRows } from "./driving.js";
import { positionOf } from "./geometry.js";
import { Holds } from "./holding.js";

const GRAVITY = 9.81;
const PUSHES = { "−x": [-1, 0, 0], "+x": [1, 0, 0], "−y": [0, -1, 0], "+y": [0, 1, 0], up: [0, 0, 1] };
/** A slider of these modes springs back to zero, so that nothing runs on by itself. */
const SPRUNG_MODES = ["velocity", "effort", "voltage"];

const row = (...children) => element("div", { class: "row" }, ...children);

export class Controls {
  /** Functions that bring a control up to date with a picture. */
  #followers = [];
  selectBody = () => {};

  constructor(connection, offered, scene) {
    this.scene = scene;
    this.holds = new Holds(connection);
    this.send = (input, value) => connection.ask("send", { input, value });
    const joints = offered.sliders.map((slider, index) => this.#slider(slider, index));
    if (offered.bases.length) this.#section("Drive", drivingRows(offered.bases, this.holds));
    this.#section("Joints and switches", [...joints, ...offered.switches.map((input) => this.#switch(input))]);
    if (offered.pushable.length) this.#section("Push", this.#pushing(offered.pushable));
    if (offered.faults.length) this.#section("Faults", this.#faults(offered.faults));
    const noObjects = element("p", {}, "To spawn something, list it under `objects` in the Manifest.");
    this.#section("Objects", offered.objects.length ? this.#objects(offered.objects) : [noObjects]);
  }

  show(picture) {
    for (const follow of this.#followers) follow(picture);
  }

  #section(title, rows) {
    if (rows.length) byId("controls").append(element("section", { "aria-label": title }, element("h2", {}, title), ...rows));
  }

  #slider({ label, input, key, mode, range, unit }, index) {
    const slider = element("input", { type: "range", min: range[0], max: range[1], step: "any", value: 0, "aria-label": label });
    const output = element("output");
    const valueOf = (number) => (key === null ? number : { [key]: number });
    const showValue = (number) => setText(output, `${numberText(Math.abs(number) < 5e-4 ? 0 : number, 3)} ${unit}`);
    let isInUse = false;
    slider.addEventListener("input", () => {
      isInUse = true;
      showValue(slider.valueAsNumber);
      if (SPRUNG_MODES.includes(mode)) this.holds.hold(input, valueOf(slider.valueAsNumber), valueOf(0));
      else this.send(input, valueOf(slider.valueAsNumber));
    });
    const letGo = () => {
      if (isInUse && SPRUNG_MODES.includes(mode)) this.holds.letGo(input);
      isInUse = false;
    };
    for (const type of ["pointerup", "pointercancel", "keyup", "blur"]) slider.addEventListener(type, letGo);
    this.holds.addEventListener("drop", letGo);
    this.#followers.push((picture) => {
      if (isInUse) return;
      slider.value = picture.sliders[index];
      showValue(picture.sliders[index]);
    });
    return row(element("span", { title: `${input} (${mode})` }, label), slider, output);
  }

  #switch(input) {
    const button = element("button", { "aria-pressed": false, "aria-label": input }, "Off");
    button.addEventListener("click", () => this.send(input, !isPressed(button)));
    this.#followers.push((picture) => {
      const last = picture.inputs.find((each) => each.id === input);
      const isOn = last !== undefined && !["false", "0"].includes(last.text);
      button.setAttribute("aria-pressed", isOn);
      setText(button, isOn ? "On" : "Off");
    });
    return row(element("span", {}, input.replace(/\/command$/, "")), button);
  }

  #pushing(pushable) {
    const options = pushable.map(({ body }) => new Option(this.scene.bodies[body].name, body));
    const choice = element("select", { "aria-label": "Body to push" }, ...options);
    const newtons = element("input", { type: "number", min: 0, step: "any", "aria-label": "Newtons" });
    const suggestForce = () => (newtons.value = numberText(roundStep(Math.max(pushable[choice.selectedIndex].mass, 1e-3) * GRAVITY)));
    choice.addEventListener("change", suggestForce);
    suggestForce();
    this.selectBody = (body) => {
      if (!pushable.some((each) => each.body === body)) return;
      choice.value = body;
      suggestForce();
    };
    const buttons = Object.entries(PUSHES).map(([name, direction]) => {
      let input;
      return this.holds.button(name, `Push ${name}`, (isHeld) => {
        if (!isHeld) return this.holds.letGo(input);
        input = `body:${this.scene.bodies[choice.value].name}/push`;
        this.holds.hold(input, { force: direction.map((share) => share * Number(newtons.value)) }, {});
      });
    });
    return [row(choice, newtons, "N"), row(...buttons), element("p", {}, "Click a body to choose it, then hold a button.")];
  }

  #faults(subjects) {
    const subject = element("select", { "aria-label": "Fault in" }, ...subjects.map(({ input }) => new Option(input.replace(/\/fault$/, ""))));
    const type = element("select", { "aria-label": "Type of fault" });
    const amount = element("input", { type: "number", step: "any" });
    const amountField = element("label", {}, element("span"), amount);
    const list = element("div");
    let acting = {};
    const chosen = () => subjects[subject.selectedIndex];
    const sendFaults = (input, faults) => this.send(input, faults.length ? faults : "none");

    const offerAmount = () => {
      const [key, example] = chosen().types[type.value] ?? [];
      amountField.hidden = !key;
      amountField.firstChild.textContent = `${key} `;
      amount.value = example ?? "";
    };
    const offerTypes = () => {
      type.replaceChildren(...Object.keys(chosen().types).map((name) => new Option(name)));
      offerAmount();
    };
    const switchOn = () => {
      const [key] = chosen().types[type.value] ?? [];
      const others = (acting[chosen().input] ?? []).filter((fault) => fault.type !== type.value);
      sendFaults(chosen().input, [...others, { type: type.value, ...(key && { [key]: amount.valueAsNumber }) }]);
    };
    const actingRow = (input, fault) => {
      const text = `${input.replace(/\/fault$/, "")}: ${Object.values(fault).join(" ")}`;
      const switchOff = () => sendFaults(input, acting[input].filter((other) => other !== fault));
      return element("div", { class: "row acting" }, element("span", {}, text), element("button", { onclick: switchOff }, "Switch off"));
    };
    subject.addEventListener("change", offerTypes);
    type.addEventListener("change", offerAmount);
    offerTypes();
    this.#followers.push(({ faults }) => {
      if (JSON.stringify(faults) === JSON.stringify(acting)) return;
      acting = faults;
      list.replaceChildren(...Object.entries(acting).flatMap(([input, own]) => own.map((fault) => actingRow(input, fault))));
    });
    return [row(subject, type), row(amountField, element("button", { onclick: switchOn }, "Switch on")), list];
  }

  #objects(objects) {
    const nameOf = ({ body }) => this.scene.bodies[body].name;
    const choice = element("select", { "aria-label": "Object" }, ...objects.map((each) => new Option(nameOf(each))));
    const chosen = () => objects[choice.selectedIndex];
    const isPresent = ({ body }) => positionOf(this.scene.poses, body) !== null;
    const spawn = (object, value) => this.send(`body:${nameOf(object)}/spawn`, value);
    const place = () => {
      const object = chosen();
      this.scene.askForPlace(`Click where ${nameOf(object)} should appear`, object.height, (position) => spawn(object, { position }));
    };
    const remove = element("button", { onclick: () => this.send(`body:${nameOf(chosen())}/delete`, null) }, "Delete");
    const update = () => {
      objects.forEach((each, index) => setText(choice.options[index], nameOf(each) + (isPresent(each) ? "" : " (absent)")));
      remove.disabled = !isPresent(chosen());
    };
    choice.selectedIndex = Math.max(objects.findIndex((each) => !isPresent(each)), 0);
    choice.addEventListener("change", update);
    this.#followers.push(update);
    const spawnButton = element("button", { title: "Where the Manifest places it", onclick: () => spawn(chosen(), {}) }, "Spawn");
    return [row(choice, spawnButton, element("button", { onclick: place }, "Place…"), remove)];
  }
}
