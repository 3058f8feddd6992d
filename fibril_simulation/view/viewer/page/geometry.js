// Vectors are arrays of three numbers. Matrices are 4 × 4 and column-major, as WebGL takes them.

export const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const scale = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** The position of a body in an array of poses, or null if the body is absent. */
export function positionOf(poses, body) {
  return Number.isNaN(poses[7 * body]) ? null : Array.from(poses.subarray(7 * body, 7 * body + 3));
}

/** The matrix from a body's frame to the world's, or null if the body is absent. */
export function matrixOf(poses, body) {
  const [px, py, pz, w, x, y, z] = poses.subarray(7 * body, 7 * body + 7);
  if (Number.isNaN(px)) return null;
  return [
    1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y), 0,
    2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x), 0,
    2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y), 0,
    px, py, pz, 1,
  ];
}

export function transform(matrix, [x, y, z]) {
  return [0, 1, 2].map((row) => matrix[row] * x + matrix[4 + row] * y + matrix[8 + row] * z + matrix[12 + row]);
}
