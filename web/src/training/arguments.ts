// Checks of the functions and options that training's calls take.

import { DTypeError } from "../errors.js";
import { kindOf, withDefaults } from "../options.js";

export type Callback = (...args: unknown[]) => unknown;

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
