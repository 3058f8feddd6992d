// Draws the scene's batches with WebGL 2. See scene.py for their layout.
// Light is computed for each vertex and shadows are flat, so that a machine with no GPU keeps up.

import { matrixOf, transform } from "./geometry.js";

const VERTEX_BYTES = 36;
const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];
const SKY = [0.106, 0.133, 0.173];
const GHOST = [0.35, 0.75, 1, 0.38];
const HIDDEN = [0.25, 0.42, 0.62, 1];
const SHADOW = [0, 0, 0, 0.25];
const RETURNS = [1, 0.2, 0.42, 1];
const NO_CEILING = 1e9;
const Mode = { lit: 0, plain: 1, shadow: 2, bodyNumber: 3 };

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 texturePoint;
layout(location = 3) in float body;
uniform mat4 camera, pose;
uniform vec3 forward;
uniform vec4 rgba;
uniform int mode;
uniform float selected, floorHeight, pointSize;
out vec4 colour;
out vec3 uvAndHeight;
const vec3 SUN = vec3(-0.25, -0.35, 0.9);

void main() {
  vec3 world = (pose * vec4(position, 1)).xyz;
  colour = rgba;
  if (mode == ${Mode.lit}) {
    vec3 outward = mat3(pose) * normal;
    colour.rgb *= 0.42 + 0.08 * outward.z + 0.32 * max(dot(outward, SUN), 0.0) + 0.3 * abs(dot(outward, forward));
    if (body == selected) colour.rgb = mix(colour.rgb, vec3(0.5, 0.8, 1), 0.4);
  } else if (mode == ${Mode.shadow}) {
    world -= SUN * max(world.z - floorHeight, 0.0) / SUN.z;
  } else if (mode == ${Mode.bodyNumber}) {
    colour = vec4(mod(body, 256.0), floor(body / 256.0), 0, 255) / 255.0;
  }
  uvAndHeight = vec3(texturePoint, world.z);
  gl_Position = camera * vec4(world, 1);
  if (mode == ${Mode.shadow} || mode == ${Mode.plain}) gl_Position.z -= 0.0002 * gl_Position.w;
  gl_PointSize = pointSize;
}`;

// Sampling and discarding are slow without a GPU, so each is compiled only into the programs that need it.
const fragmentShader = (isTextured, isCut) => `#version 300 es
precision highp float;
in vec4 colour;
in vec3 uvAndHeight;
uniform sampler2D image;
uniform float ceiling;
out vec4 pixel;

void main() {
  ${isCut ? "if (uvAndHeight.z > ceiling) discard;" : ""}
  pixel = colour ${isTextured ? "* texture(image, uvAndHeight.xy)" : ""};
}`;

export class Renderer {
  #programs = new Map();
  #textures = new Map();

  /** Throws if the browser has no WebGL 2. `onChange` is called when a texture has arrived. */
  constructor(canvas, description, geometry, onChange) {
    this.hasGpu = hasGpu();
    const gl = canvas.getContext("webgl2", { alpha: false, stencil: true, antialias: this.hasGpu });
    if (!gl) throw new Error("This browser has no WebGL 2, so the scene cannot be drawn.");
    this.gl = gl;
    this.floor = description.floor;
    this.batches = description.batches;

    const facesStart = description.vertexCount * VERTEX_BYTES;
    this.meshes = gl.createVertexArray();
    gl.bindVertexArray(this.meshes);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, new Uint8Array(geometry, 0, facesStart), gl.STATIC_DRAW);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, new Uint8Array(geometry, facesStart), gl.STATIC_DRAW);
    [[3, 0], [3, 12], [2, 24], [1, 32]].forEach(([size, offset], location) => {
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, gl.FLOAT, false, VERTEX_BYTES, offset);
    });

    this.points = gl.createVertexArray();
    gl.bindVertexArray(this.points);
    this.pointBuffer = gl.createBuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, this.pointBuffer);
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);

    const numbers = new Set(this.batches.map((batch) => batch.texture).filter((number) => number >= 0));
    this.texturesLoaded = Promise.allSettled([...numbers].map((number) => this.#loadTexture(number).then(onChange)));
  }

  /** `view` has the camera, the poses, and optionally a ghost's poses, returns, a selected body and a ceiling. */
  draw(view, resolution) {
    const gl = this.gl;
    this.#begin(view, resolution, SKY);
    const inSight = this.#inSight(view.poses, view.camera);
    const isClear = ({ batch }) => batch.rgba[3] < 1;
    const solid = inSight.filter((each) => !isClear(each));
    const followed = solid.filter(({ batch }) => view.showsThrough(batch.body));
    this.#drawLit(solid.filter(({ batch }) => !view.showsThrough(batch.body)), view);
    this.#drawWhereHidden(followed, view);
    this.#drawLit(followed, view);

    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.depthMask(false);
    if (this.floor !== null) this.#drawShadows(solid.filter(({ batch }) => batch.body), view);
    this.#drawLit(inSight.filter(isClear), view);
    if (view.returns?.length) this.#drawReturns(view, resolution);
    if (view.ghost) this.#drawGhost(view);
  }

  /** The number of the body at a pixel; 0 for the world and the sky. It spoils the picture, so draw again after it. */
  bodyAt(view, x, y) {
    const gl = this.gl;
    this.#begin(view, 1, [0, 0, 0]);
    for (const each of this.#inSight(view.poses, view.camera)) {
      if (each.batch.rgba[3] < 0.5 && !each.batch.body) continue;
      this.#use(view, Mode.bodyNumber, false, !each.batch.body);
      this.#drawBatch(each, each.batch.rgba);
    }
    const pixel = new Uint8Array(4);
    gl.readPixels(x, gl.drawingBufferHeight - 1 - y, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return pixel[0] + 256 * pixel[1];
  }

  /** Resolves when all that was drawn is done. Without this wait, a slow machine would queue pictures and lag. */
  async finished() {
    const gl = this.gl;
    const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
    while (gl.getSyncParameter(fence, gl.SYNC_STATUS) === gl.UNSIGNALED) await new Promise((resolve) => setTimeout(resolve, 3));
    gl.deleteSync(fence);
  }

  #begin(view, resolution, background) {
    const gl = this.gl;
    const [width, height] = [view.camera.width, view.camera.height].map((side) => Math.ceil(side * resolution));
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.disable(gl.BLEND);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.CULL_FACE);
    gl.depthMask(true);
    gl.depthFunc(gl.LEQUAL);
    gl.clearColor(...background, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT | gl.STENCIL_BUFFER_BIT);
    gl.bindVertexArray(this.meshes);
    this.setting = null;
  }

  #inSight(poses, camera) {
    const placed = this.batches.map((batch) => ({ batch, pose: matrixOf(poses, batch.body) }));
    return placed.filter(({ batch, pose }) => pose && camera.sees(transform(pose, batch.centre), batch.radius));
  }

  #drawLit(placed, view) {
    for (const each of placed) {
      const texture = this.#textures.get(each.batch.texture);
      this.#use(view, Mode.lit, Boolean(texture), !each.batch.body);
      if (texture) this.gl.bindTexture(this.gl.TEXTURE_2D, texture);
      this.#drawBatch(each, each.batch.rgba);
    }
  }

  /** The followed robot shows through whatever hides it. */
  #drawWhereHidden(placed, view) {
    const gl = this.gl;
    gl.depthMask(false);
    gl.depthFunc(gl.GREATER);
    this.#use(view, Mode.plain);
    for (const each of placed) this.#drawBatch(each, HIDDEN);
    gl.depthFunc(gl.LEQUAL);
    gl.depthMask(true);
  }

  /** The stencil lets each pixel be darkened only once. */
  #drawShadows(placed, view) {
    const gl = this.gl;
    gl.enable(gl.STENCIL_TEST);
    gl.stencilFunc(gl.EQUAL, 0, 0xff);
    gl.stencilOp(gl.KEEP, gl.KEEP, gl.INCR);
    this.#use(view, Mode.shadow);
    for (const each of placed) this.#drawBatch(each, SHADOW);
    gl.disable(gl.STENCIL_TEST);
  }

  #drawReturns(view, resolution) {
    const gl = this.gl;
    this.#use(view, Mode.plain);
    gl.uniform1f(this.uniforms.pointSize, 3.5 * resolution);
    gl.uniformMatrix4fv(this.uniforms.pose, false, IDENTITY);
    gl.uniform4fv(this.uniforms.rgba, RETURNS);
    gl.bindVertexArray(this.points);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.pointBuffer);
    gl.bufferData(gl.ARRAY_BUFFER, view.returns, gl.DYNAMIC_DRAW);
    gl.drawArrays(gl.POINTS, 0, view.returns.length / 3);
    gl.bindVertexArray(this.meshes);
  }

  /** Depth is drawn first, so that only the nearest surface shows. Where the two runs agree, the ghost is hidden. */
  #drawGhost(view) {
    const gl = this.gl;
    const placed = this.#inSight(view.ghost, view.camera).filter(({ batch }) => batch.body);
    this.#use(view, Mode.lit);
    gl.enable(gl.POLYGON_OFFSET_FILL);
    gl.polygonOffset(2, 200);
    gl.depthMask(true);
    for (const showsColour of [false, true]) {
      gl.colorMask(showsColour, showsColour, showsColour, showsColour);
      for (const each of placed) this.#drawBatch(each, GHOST);
    }
    gl.disable(gl.POLYGON_OFFSET_FILL);
  }

  #drawBatch({ batch, pose }, rgba) {
    const gl = this.gl;
    gl.uniformMatrix4fv(this.uniforms.pose, false, pose);
    gl.uniform4fv(this.uniforms.rgba, rgba);
    gl.drawElements(gl.TRIANGLES, batch.count, gl.UNSIGNED_INT, 4 * batch.first);
  }

  #use(view, mode, isTextured = false, canBeCut = false) {
    const gl = this.gl;
    const isCut = canBeCut && view.ceiling !== null;
    const kind = `${isTextured} ${isCut}`;
    if (this.setting === `${kind} ${mode}`) return;
    this.setting = `${kind} ${mode}`;
    if (!this.#programs.has(kind)) this.#programs.set(kind, compile(gl, fragmentShader(isTextured, isCut)));
    const { program, uniforms } = this.#programs.get(kind);
    this.uniforms = uniforms;
    gl.useProgram(program);
    gl.uniformMatrix4fv(uniforms.camera, false, view.camera.matrix());
    gl.uniform3fv(uniforms.forward, view.camera.forward);
    gl.uniform1i(uniforms.mode, mode);
    gl.uniform1f(uniforms.selected, view.selected || -1);
    gl.uniform1f(uniforms.floorHeight, this.floor ?? 0);
    gl.uniform1f(uniforms.ceiling, view.ceiling ?? NO_CEILING);
  }

  async #loadTexture(number) {
    const gl = this.gl;
    const image = await createImageBitmap(await (await fetch(`textures/${number}`)).blob());
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, this.hasGpu ? gl.LINEAR_MIPMAP_LINEAR : gl.LINEAR_MIPMAP_NEAREST);
    const anisotropy = this.hasGpu && gl.getExtension("EXT_texture_filter_anisotropic");
    if (anisotropy) gl.texParameterf(gl.TEXTURE_2D, anisotropy.TEXTURE_MAX_ANISOTROPY_EXT, 8);
    this.#textures.set(number, texture);
  }
}

function hasGpu() {
  const gl = document.createElement("canvas").getContext("webgl2", { failIfMajorPerformanceCaveat: true });
  if (!gl) return false;
  const names = gl.getExtension("WEBGL_debug_renderer_info");
  const name = gl.getParameter(names ? names.UNMASKED_RENDERER_WEBGL : gl.RENDERER);
  gl.getExtension("WEBGL_lose_context")?.loseContext();
  return !/swiftshader|llvmpipe|software/i.test(name);
}

function compile(gl, fragmentSource) {
  const program = gl.createProgram();
  for (const [type, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, fragmentSource]]) {
    const shader = gl.createShader(type);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  const names = ["camera", "pose", "forward", "rgba", "mode", "selected", "floorHeight", "pointSize", "ceiling"];
  return { program, uniforms: Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)])) };
}
