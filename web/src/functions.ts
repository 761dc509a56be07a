// Makes JavaScript's functions from the rows of C++'s table. scripts/generate.js writes the calls.

import { native, nativeAsync } from "./bridge.js";
import type { Handle } from "./handle.js";
import { callOnElements, Expr, isElementValue } from "./kernel.js";
import { NDArray } from "./ndarray.js";
import { splitKeywords } from "./trees.js";

/** A stream of random numbers, from `random.key`. */
export type Key = Handle;

export interface Row {
  isMethod?: boolean;
  /** It reads values, and so gives a promise. */
  isAsync?: boolean;
  /** The position and the name of each parameter that it may assign to. */
  assigned?: [number, string][];
}

type Keywords = Record<string, unknown>;
type Rule = (positional: unknown[], named: Keywords) => boolean;

/** These read values only for some arguments. */
const readsValuesIf: Record<string, Rule | undefined> = {
  repeat: (positional, named) => (positional[1] ?? named.repeats) instanceof NDArray,
  one_hot: (positional, named) => (positional[1] ?? named.num_classes ?? -1) === -1,
};

/** JavaScript cannot tell 1.0 from 1, so a number alone never makes an array of integers. */
function fillWithFloats(positional: unknown[], named: Keywords): void {
  const isNumber = typeof (positional[1] ?? named.fill_value) === "number";
  if (isNumber && positional.length < 3) named.dtype ??= "float32";
}

function defineMethod(
  prototype: object,
  name: string,
  call: (...args: unknown[]) => unknown,
): void {
  function method(this: unknown, ...args: unknown[]): unknown {
    return call(this, ...args);
  }
  Object.defineProperty(prototype, name, { value: method, writable: true, configurable: true });
}

export function defineOnElements(names: string[]): void {
  for (const name of names)
    defineMethod(Expr.prototype, name, (...args) => callOnElements(name, args));
}

export function define(number: number, name: string, row: Row = {}): unknown {
  const { isMethod = false, isAsync = false, assigned = [] } = row;
  const call = (...args: unknown[]): unknown => {
    if (args.some(isElementValue)) return callOnElements(name, args);
    const [positional, named] = splitKeywords(args);
    if (name === "full") fillWithFloats(positional, named);
    if (readsValuesIf[name]?.(positional, named) ?? isAsync) {
      return nativeAsync("function.call", number, positional, named);
    }
    const places = assigned.map(([position, parameter]) => {
      const argument = positional[position] ?? named[parameter];
      return argument instanceof NDArray ? argument.address : null;
    });
    return native("function.call", number, positional, named, ...places) ?? undefined;
  };
  if (isMethod) defineMethod(NDArray.prototype, name, call);
  return Object.defineProperty(call, "name", { value: name });
}
