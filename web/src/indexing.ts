import { IndexError } from "./errors.js";
import type { NDArray } from "./ndarray.js";

export interface Slice {
  start?: number | null;
  stop?: number | null;
  step?: number | null;
}

/**
 * One entry of a NumPy index: a position, a slice as an object or as text ("1:5", "::-1"), "...",
 * null for a new axis, or a list or array of positions or bools.
 */
export type Index =
  number | string | Slice | null | boolean | readonly number[] | readonly boolean[] | NDArray;

export function encodeIndex(entry: Index | undefined): Index {
  if (entry === undefined)
    throw new IndexError("index: an entry is undefined. For a new axis, use null.");
  if (typeof entry !== "string" || entry === "...") return entry;
  const parts = entry.split(":").map((part) => part.trim());
  if (parts.length < 2 || parts.length > 3 || !parts.every((part) => /^([-+]?\d+)?$/.test(part))) {
    throw new IndexError(`index: "${entry}" is no slice. Write it as "start:stop:step", or "...".`);
  }
  const [start = null, stop = null, step = null] = parts.map((part) =>
    part ? Number(part) + 0 : null,
  );
  return { start, stop, step };
}
