// The 3D view, with its tools and the camera images.

import { drawArrows } from "./arrows.js";
import { Camera } from "./camera.js";
import { unpack } from "./connection.js";
import { byId, clamp, element, freshContext, isPressed, makeToggle, nextFrame, numberText, roundStep, setText, themeColour } from "./dom.js";
import { add, positionOf, subtract } from "./geometry.js";
import { Renderer } from "./renderer.js";

const FRAME_MILLISECONDS = 70;
const REST_MILLISECONDS = 350;
const MIN_RESOLUTION = 0.6;
const RESOLUTION_STEP = 0.2;
const CUT_METRES = 0.6;

export class SceneView {
  onBodyClick = () => {};
  selected = 0;
  #picture = null;
  #forces = [];
  #images = new Map();
  #onPlace = null;
  #isStale = false;
  #drawing = null;
  #restTimer = 0;
  /** Pixels drawn for each CSS pixel while things move. It drops on a slow machine, and a still picture is sharp. */
  #movingResolution = 1;
  /** How long a picture has taken lately. */
  #milliseconds = FRAME_MILLISECONDS / 2;

  constructor(description, geometry) {
    this.bodies = description.bodies;
    this.poses = unpack(description.poses);
    this.newtonsPerMetre = description.newtonsPerMetre;
    this.camera = new Camera(byId("overlay"), description.view);
    this.camera.listen(() => this.redraw(), (x, y) => this.#click(x, y));
    try {
      this.renderer = new Renderer(byId("world"), description, geometry, () => this.redraw());
      if (this.renderer.hasGpu) this.#movingResolution = devicePixelRatio;
    } catch (error) {
      this.#hint(error.message);
    }
    this.#setUpTools(description.view.follow);
    new ResizeObserver(() => this.redraw()).observe(byId("scene"));
  }

  /** The tick of each camera image that is shown, so that the server need not send it again. */
  get imageTicks() {
    return Object.fromEntries([...this.#images].map(([name, { tick }]) => [name, tick]));
  }

  /** Resolves when the picture is on the screen. */
  show(picture) {
    this.#picture = picture;
    this.poses = unpack(picture.poses);
    this.ghost = picture.ghost && unpack(picture.ghost.poses);
    this.returns = unpack(picture.returns);
    this.#forces = unpack(picture.forces);
    if (this.returns.length) byId("show-returns").hidden = false;
    if (this.ghost) byId("show-ghost").hidden = false;
    this.#showImages(picture.images);
    return this.redraw();
  }

  /** The next click in the scene gives `onPlace` a point at this height. Escape cancels that. */
  askForPlace(prompt, height, onPlace) {
    this.#onPlace = (x, y) => {
      const point = this.camera.pointAtHeight(x, y, height);
      if (point) onPlace(point);
    };
    this.#hint(prompt);
    byId("scene").classList.add("is-placing");
    byId("scene").scrollIntoView({ block: "nearest" });
  }

  redraw() {
    this.#isStale = true;
    const next = (this.#drawing ?? Promise.resolve()).then(() => this.#drawIfStale());
    this.#drawing = next;
    return next;
  }

  async #drawIfStale() {
    if (!this.#isStale) return;
    clearTimeout(this.#restTimer);
    await nextFrame();
    this.#isStale = false;
    const began = performance.now();
    await this.#draw(this.#movingResolution);
    this.#adaptResolution(performance.now() - began);
    const sharp = this.renderer?.hasGpu ? devicePixelRatio : Math.max(devicePixelRatio, 1.5);
    if (this.#movingResolution < sharp) this.#restTimer = setTimeout(() => this.#draw(sharp), REST_MILLISECONDS);
  }

  #adaptResolution(milliseconds) {
    this.#milliseconds += (milliseconds - this.#milliseconds) / 5;
    let change = 0;
    if (this.#milliseconds > FRAME_MILLISECONDS) change = -RESOLUTION_STEP;
    else if (this.#milliseconds < FRAME_MILLISECONDS / 2) change = RESOLUTION_STEP;
    if (!change) return;
    this.#milliseconds = 0.75 * FRAME_MILLISECONDS;
    const best = this.renderer?.hasGpu ? devicePixelRatio : 1;
    this.#movingResolution = clamp(this.#movingResolution + change, MIN_RESOLUTION, best);
  }

  async #draw(resolution) {
    this.#follow();
    this.camera.update();
    this.renderer?.draw(this.#view(), resolution);
    this.#drawForces();
    await this.renderer?.finished();
  }

  #view() {
    const followed = Number(byId("follow").value);
    return {
      camera: this.camera,
      poses: this.poses,
      ghost: isPressed(byId("show-ghost")) ? this.ghost : null,
      returns: isPressed(byId("show-returns")) ? this.returns : null,
      selected: this.selected,
      showsThrough: (body) => followed > 0 && this.bodies[body].root === this.bodies[followed].root,
      ceiling: isPressed(byId("cut-away")) ? this.camera.target[2] + CUT_METRES : null,
    };
  }

  /** The camera moves with the followed body, and keeps what the user has panned. */
  #follow() {
    const body = Number(byId("follow").value);
    const position = body ? positionOf(this.poses, body) : null;
    if (!position) return;
    this.camera.target = this.followedAt ? add(this.camera.target, subtract(position, this.followedAt)) : position;
    this.followedAt = position;
  }

  #drawForces() {
    const context = freshContext(byId("overlay"));
    const isShown = isPressed(byId("show-forces"));
    byId("force-scale").hidden = !isShown;
    if (!isShown) return;
    const arrows = [];
    for (const { body, force } of this.#picture?.pushes ?? []) {
      const point = positionOf(this.poses, this.bodies.findIndex((each) => each.name === body));
      if (point && Math.hypot(...force) > 0) arrows.push({ point, force, colour: themeColour("accent") });
    }
    for (let start = 0; start < this.#forces.length; start += 6) {
      const numbers = Array.from(this.#forces.subarray(start, start + 6));
      arrows.push({ point: numbers.slice(0, 3), force: numbers.slice(3), colour: themeColour("why") });
    }
    const labels = drawArrows(context, this.camera, arrows, this.newtonsPerMetre);
    const summary = `${arrows.length} forces (${labels.join(", ")}), ${(this.returns?.length ?? 0) / 3} lidar returns`;
    byId("overlay").setAttribute("aria-label", summary);

    const pixelsPerNewton = this.camera.focal / this.camera.distance / this.newtonsPerMetre;
    const newtons = roundStep(30 / pixelsPerNewton);
    byId("force-bar").style.width = `${Math.round(newtons * pixelsPerNewton)}px`;
    setText(byId("force-unit"), `${numberText(newtons)} N`);
  }

  #showImages(images) {
    for (const [name, { figure }] of this.#images) {
      figure.hidden = !images.some((image) => image.name === name);
    }
    for (const { name, tick, url } of images) {
      if (!this.#images.has(name)) {
        const figure = element("figure", {}, element("img", { alt: name }), element("figcaption", {}, name));
        figure.addEventListener("click", () => figure.classList.toggle("is-large"));
        byId("images").append(figure);
        this.#images.set(name, { figure });
      }
      const shown = this.#images.get(name);
      shown.tick = tick;
      if (url) shown.figure.firstChild.src = url;
    }
  }

  #setUpTools(followed) {
    const follow = byId("follow");
    follow.append(new Option("nothing", 0));
    this.bodies.forEach((body, number) => body.movesWith && follow.append(new Option(body.name, number)));
    follow.value = followed;
    follow.addEventListener("change", () => {
      this.followedAt = null;
      follow.blur();
      this.redraw();
    });
    for (const id of ["show-forces", "show-returns", "show-ghost", "cut-away"]) makeToggle(byId(id), () => this.redraw());
    for (const [id, factor] of [["shorter-arrows", 2], ["longer-arrows", 0.5]]) {
      byId(id).addEventListener("click", () => {
        this.newtonsPerMetre *= factor;
        this.redraw();
      });
    }
    addEventListener("keydown", (event) => event.key === "Escape" && this.#stopPlacing());
  }

  #click(x, y) {
    if (this.#onPlace) {
      this.#onPlace(x, y);
      this.#stopPlacing();
    } else if (this.renderer) {
      this.selected = this.renderer.bodyAt(this.#view(), Math.round(x), Math.round(y));
      this.renderer.draw(this.#view(), this.#movingResolution);
      this.redraw();
      this.onBodyClick(this.selected);
    }
  }

  #stopPlacing() {
    if (!this.#onPlace) return;
    this.#onPlace = null;
    this.#hint("");
    byId("scene").classList.remove("is-placing");
  }

  #hint(text) {
    setText(byId("scene-hint"), text);
    byId("scene-hint").hidden = !text;
  }
}
