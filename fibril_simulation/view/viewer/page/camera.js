// A camera that orbits a target, with z up, and the gestures that move it.

import { clamp } from "./dom.js";
import { add, dot, scale, subtract } from "./geometry.js";

const TAN_HALF_VIEW = Math.tan((20 * Math.PI) / 180);
const CLICK_PIXELS = 4;

export class Camera {
  constructor(canvas, { target, distance, azimuth, elevation }) {
    Object.assign(this, { canvas, target, distance, azimuth, elevation });
  }

  /** Works out the camera's axes and lens. Call it after a change, before any method below. */
  update() {
    const [cosA, sinA] = [Math.cos(this.azimuth), Math.sin(this.azimuth)];
    const [cosE, sinE] = [Math.cos(this.elevation), Math.sin(this.elevation)];
    this.forward = [-cosA * cosE, -sinA * cosE, -sinE];
    this.right = [-sinA, cosA, 0];
    this.up = [-cosA * sinE, -sinA * sinE, cosE];
    this.eye = subtract(this.target, scale(this.forward, this.distance));
    this.width = Math.max(this.canvas.clientWidth, 1);
    this.height = Math.max(this.canvas.clientHeight, 1);
    this.focal = Math.min(this.width, this.height) / 2 / TAN_HALF_VIEW;
    this.near = this.distance / 25;
  }

  /** From the world to clip space, with no far plane. */
  matrix() {
    const rows = [
      [scale(this.right, (2 * this.focal) / this.width), 0],
      [scale(this.up, (2 * this.focal) / this.height), 0],
      [this.forward, -2 * this.near],
      [this.forward, 0],
    ].map(([axis, offset]) => [...axis, offset - dot(axis, this.eye)]);
    return [0, 1, 2, 3].flatMap((column) => rows.map((row) => row[column]));
  }

  /** The pixel of a point, or null if the point is behind the camera. */
  project(point) {
    const offset = subtract(point, this.eye);
    const depth = dot(offset, this.forward);
    if (depth < this.near) return null;
    const pixelsPerMetre = this.focal / depth;
    return [this.width / 2 + dot(offset, this.right) * pixelsPerMetre, this.height / 2 - dot(offset, this.up) * pixelsPerMetre];
  }

  /** Whether some of a sphere may be in view. */
  sees(centre, radius) {
    const offset = subtract(centre, this.eye);
    const depth = dot(offset, this.forward);
    const isWithin = (axis, pixels) => {
      const slope = pixels / 2 / this.focal;
      return Math.abs(dot(offset, axis)) - depth * slope < radius * Math.hypot(1, slope);
    };
    return depth > -radius && isWithin(this.right, this.width) && isWithin(this.up, this.height);
  }

  /** Where the ray through a pixel meets the level plane at `height`, or null. */
  pointAtHeight(x, y, height) {
    const across = scale(this.right, (x - this.width / 2) / this.focal);
    const ray = add(add(this.forward, across), scale(this.up, (this.height / 2 - y) / this.focal));
    const length = (height - this.eye[2]) / ray[2];
    return length > 0 && Number.isFinite(length) ? add(this.eye, scale(ray, length)) : null;
  }

  /** A drag orbits. With Shift, another button or two fingers it pans. The wheel or a pinch zooms. */
  listen(onMove, onClick) {
    const pointers = new Map();
    let travel = 0;
    const spread = () => {
      const [a, b] = [...pointers.values()];
      return Math.max(Math.hypot(a[0] - b[0], a[1] - b[1]), 1);
    };
    this.canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    this.canvas.addEventListener("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
      travel = pointers.size > 1 ? Infinity : 0;
    });
    this.canvas.addEventListener("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      const [dx, dy] = [event.clientX - last[0], event.clientY - last[1]];
      const spreadBefore = pointers.size === 2 ? spread() : null;
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
      travel += Math.hypot(dx, dy);
      if (spreadBefore) {
        this.#zoom(spreadBefore / spread());
        this.#pan(dx / 2, dy / 2);
      } else if (event.shiftKey || event.buttons > 1) {
        this.#pan(dx, dy);
      } else {
        this.azimuth -= dx / 160;
        this.elevation = clamp(this.elevation + dy / 160, -1.55, 1.55);
      }
      onMove();
    });
    this.canvas.addEventListener("pointerup", (event) => {
      if (pointers.delete(event.pointerId) && travel < CLICK_PIXELS && event.button === 0) onClick(event.offsetX, event.offsetY);
    });
    this.canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
    const onWheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(clamp(event.deltaY, -200, 200) / 600));
      onMove();
    };
    this.canvas.addEventListener("wheel", onWheel, { passive: false });
  }

  #zoom(factor) {
    this.distance = clamp(this.distance * factor, 0.01, 5000);
  }

  #pan(dx, dy) {
    const metresPerPixel = this.distance / this.focal;
    this.target = add(this.target, add(scale(this.right, -dx * metresPerPixel), scale(this.up, dy * metresPerPixel)));
  }
}
