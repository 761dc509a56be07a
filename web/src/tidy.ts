import { ValueError } from "./errors.js";
import { Handle } from "./handle.js";
import { isPlainObject } from "./trees.js";

const scopes: Set<Handle>[] = [];

/** Gives a new array to the innermost scope, if there is one. */
export function track(array: Handle): void {
  scopes.at(-1)?.add(array);
}

export function handlesIn(
  value: unknown,
  found = new Set<Handle>(),
  seen = new Set(),
): Set<Handle> {
  if (value instanceof Handle) return found.add(value);
  if (typeof value !== "object" || value === null || seen.has(value)) return found;
  if (ArrayBuffer.isView(value)) return found;
  seen.add(value);
  const items =
    value instanceof Map || value instanceof Set ? value.values() : Object.values(value);
  for (const item of items) handlesIn(item, found, seen);
  return found;
}

/**
 * Calls `work`, and disposes of every array that it made, except those in its result and those
 * passed to `keep`. It cannot be async, since other code runs while a function waits.
 */
export function tidy<Result>(work: () => Result): Result {
  const scope = new Set<Handle>();
  scopes.push(scope);
  try {
    const result = work();
    if (result instanceof Promise && work.constructor.name === "AsyncFunction") {
      // It will fail on its disposed arrays, and the error below is the one to see.
      result.catch(() => undefined);
      throw new ValueError("tidy: its function cannot be async. Use `using`, or await outside it.");
    }
    for (const array of handlesIn(result)) if (scope.delete(array)) scopes.at(-2)?.add(array);
    return result;
  } finally {
    scopes.pop();
    for (const array of scope) array.dispose();
  }
}

/** Takes the arrays in `value` out of every `tidy` scope, and gives `value`. */
export function keep<Value>(value: Value): Value {
  for (const array of handlesIn(value)) for (const scope of scopes) scope.delete(array);
  return value;
}

/** Disposes of everything in the values, also within arrays and plain objects. */
export function dispose(...values: unknown[]): void {
  for (const value of values) {
    if (Array.isArray(value) || isPlainObject(value)) dispose(...Object.values<unknown>(value));
    else (value as Partial<Disposable> | null | undefined)?.[Symbol.dispose]?.();
  }
}
