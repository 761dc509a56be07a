// Takes the arrays out of a nest, for C++, and puts others back in their places.
import { NDArray } from "./ndarray.js";
import { mapLeaves } from "./trees.js";

/** Stands for an array in a nest whose arrays were taken out. */
const slot = Symbol("array");

const isArray = (leaf: unknown): leaf is NDArray => leaf instanceof NDArray;

export function takeArrays(tree: unknown, isTaken = isArray): [NDArray[], unknown] {
  const arrays: NDArray[] = [];
  const outline = mapLeaves(tree, (leaf) => (isTaken(leaf) ? (arrays.push(leaf), slot) : leaf));
  return [arrays, outline];
}

export function putArrays(outline: unknown, arrays: readonly NDArray[]): unknown {
  let next = 0;
  return mapLeaves(outline, (leaf) => (leaf === slot ? arrays[next++] : leaf));
}
