// Checks of the functions and options that training's calls take.

import { DTypeError } from "../errors.js";
import { isPlainObject } from "../trees.js";

export type Callback = (...args: unknown[]) => unknown;

/** For messages: "undefined", "a string", "a Promise". */
export function kindOf(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (Array.isArray(value)) return "a list";
  if (isPlainObject(value)) return "a plain object";
  const name = typeof value === "object" ? value.constructor.name : typeof value;
  return `${/^([AEIO]|ND)/.test(name) ? "an" : "a"} ${name}`;
}

/** `callback`, refused if it is async: the recording would end at its first `await`. */
export function synchronous(operation: string, callback: unknown): Callback {
  if (typeof callback !== "function") {
    throw new DTypeError(`${operation}: ${kindOf(callback)} cannot be called. Pass a function.`);
  }
  const refuse = (): never => {
    throw new DTypeError(`${operation}: its function cannot be async. Await before or after it.`);
  };
  if (callback.constructor.name === "AsyncFunction") refuse();
  return (...args) => {
    const result = (callback as Callback)(...args);
    if (!(result instanceof Promise)) return result;
    result.catch(() => undefined); // The refusal is the error to see.
    return refuse();
  };
}

/** The defaults, with the options that were given in their place. */
export function withDefaults<Options extends object>(
  operation: string,
  given: unknown,
  defaults: Options,
): Options {
  const known = Object.keys(defaults).join(", ");
  if (given !== undefined && !isPlainObject(given)) {
    throw new DTypeError(
      `${operation}: got ${kindOf(given)}. Options go in an object: {${known}}.`,
    );
  }
  const entries = Object.entries(given ?? {}).filter(([, value]) => value !== undefined);
  for (const [name] of entries) {
    if (Object.hasOwn(defaults, name)) continue;
    throw new DTypeError(`${operation}: there is no option '${name}'. It has ${known}.`);
  }
  return { ...defaults, ...Object.fromEntries(entries) };
}

/** A last number, which may also be given by its name. */
export function numberOrOptions(
  operation: string,
  given: unknown,
  name: string,
  usual: number,
): unknown {
  if (typeof given === "number") return given;
  return withDefaults(operation, given, { [name]: usual })[name];
}
