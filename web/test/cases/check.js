// Assertions and data for cases that run in a page, a worker and Node alike.

import * as weft from "../../dist/index.js";

export { weft };

const spell = (value) =>
  JSON.stringify(value, (_key, item) => {
    if (ArrayBuffer.isView(item)) return [item.constructor.name, ...item];
    if (typeof item === "bigint") return `${item}n`;
    return typeof item === "number" && !Number.isFinite(item) ? String(item) : item;
  });

export function ok(condition, message) {
  if (!condition) throw new Error(message);
}

export function same(got, want) {
  ok(spell(got) === spell(want), `got ${spell(got)}, wanted ${spell(want)}`);
}

export async function holds(array, want) {
  same(await array.tolist(), want);
}

export async function near(array, want, tolerance = 1e-5) {
  const got = await array.data();
  const flat = Array.isArray(want) ? want.flat(Infinity) : want;
  same(got.length, flat.length);
  const at = got.findIndex(
    (value, i) => !(Math.abs(value - flat[i]) <= tolerance * Math.max(1, Math.abs(flat[i]))),
  );
  ok(at < 0, `got ${got[at]}, wanted ${flat[at]}, at ${at}`);
}

/** `work` may throw or reject. */
export async function fails(work, Kind, pattern) {
  const error = await (async () => work())().then(
    () => "no error",
    (thrown) => thrown,
  );
  ok(
    error instanceof Kind && pattern.test(error.message),
    `got ${error}, wanted a ${Kind.name} like ${pattern}`,
  );
}

export const range = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i));
export const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** Rows of varying numbers from -1 to 1, which float32 holds exactly. */
export function noise(rows, columns, seed = 1) {
  return range(rows, (r) =>
    range(columns, (c) => Math.fround(Math.sin(seed * 12.9 + r * 78.2 + c * c * 3.7))),
  );
}

/** x · wᵀ + bias, in f64. */
export function linear(x, w, bias = []) {
  return x.map((row) =>
    w.map((weights, j) => total(row.map((value, k) => value * weights[k])) + (bias[j] ?? 0)),
  );
}

export function softmax(row) {
  const powers = row.map((value) => Math.exp(value - Math.max(...row)));
  return powers.map((power) => power / total(powers));
}
