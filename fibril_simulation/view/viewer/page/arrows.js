// Forces as arrows over the scene. All have the same scale, and the strongest say how many newtons they are.

import { numberText } from "./dom.js";
import { add, scale } from "./geometry.js";

const MAX_LABELS = 8;
const HEAD_PIXELS = 8;

/** Each arrow has a `point`, a `force` and a `colour`. Give the strongest first. Returns the labels that it wrote. */
export function drawArrows(context, camera, arrows, newtonsPerMetre) {
  const labels = [];
  context.lineCap = context.lineJoin = "round";
  for (const { point, force, colour } of arrows) {
    const tail = camera.project(point);
    const tip = tail && tipOf(camera, point, scale(force, 1 / newtonsPerMetre));
    if (!tip) continue;
    drawArrow(context, tail, tip, colour);
    const [x, y] = labelPlace(camera, tail, tip);
    const isFree = labels.every((other) => Math.abs(other.x - x) > 46 || Math.abs(other.y - y) > 14);
    if (isFree && labels.length < MAX_LABELS) labels.push({ x, y, colour, text: `${numberText(Math.hypot(...force), 3)} N` });
  }
  context.font = "600 12px system-ui, sans-serif";
  context.lineWidth = 3;
  context.strokeStyle = "#0f1318";
  for (const { x, y, colour, text } of labels) {
    context.fillStyle = colour;
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  }
  return labels.map((label) => label.text);
}

/** An arrow that would end behind the camera is shortened. It still leaves the picture. */
function tipOf(camera, point, offset) {
  for (let share = 1; share > 1e-6; share /= 2) {
    const tip = camera.project(add(point, scale(offset, share)));
    if (tip) return tip;
  }
  return null;
}

/** Beside the tip, or beside the tail if the tip is out of the picture. */
function labelPlace(camera, tail, tip) {
  const isInside = tip[0] > 0 && tip[0] < camera.width - 50 && tip[1] > 44 && tip[1] < camera.height;
  const [x, y] = isInside ? tip : tail;
  return [x + 7, y + 2];
}

function drawArrow(context, tail, tip, colour) {
  const angle = Math.atan2(tip[1] - tail[1], tip[0] - tail[0]);
  const head = Math.min(HEAD_PIXELS, Math.hypot(tip[0] - tail[0], tip[1] - tail[1]) / 2);
  context.beginPath();
  context.moveTo(...tail);
  context.lineTo(...tip);
  for (const side of [-0.45, 0.45]) {
    context.moveTo(...tip);
    context.lineTo(tip[0] - head * Math.cos(angle + side), tip[1] - head * Math.sin(angle + side));
  }
  for (const [width, style] of [[4, "rgb(15 19 24 / 55%)"], [2, colour]]) {
    context.lineWidth = width;
    context.strokeStyle = style;
    context.stroke();
  }
}
