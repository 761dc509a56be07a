// The constants of the array API standard.

export const e = Math.E;
export const pi = Math.PI;
export const inf = Infinity;
export const nan = NaN;
/** In an index, it adds an axis of length 1. */
export const newaxis = null;
