// Between nests of arrays and modules, and the flat lists that C++ differentiates.

import { asarray } from "../creation.js";
import { DTypeError, ValueError } from "../errors.js";
import type { Handle } from "../handle.js";
import { NDArray } from "../ndarray.js";
import { handleOf, Module } from "../nn/module.js";
import { variableIfParameter } from "../nn/parameter.js";
import { kindOf } from "../options.js";
import { takeArrays } from "../outlines.js";
import { dispose } from "../tidy.js";
import { isPlainObject, mapLeaves } from "../trees.js";
import { Variable } from "../variable.js";

/** The form of the gradient for a `Primal`. A module's has an entry for each parameter. */
export type Gradient<Primal> = Primal extends NDArray | Variable | number
  ? NDArray
  : Primal extends Module
    ? Record<string, NDArray>
    : Primal extends null | undefined
      ? null
      : { -readonly [Key in keyof Primal]: Gradient<Primal[Key]> };

/** Gradients that you give, in the form of `Value`. A null stands for zeros. */
export type GivenGradient<Value> =
  | null
  | (Value extends NDArray
      ? NDArray | number
      : Value extends Module | Variable
        ? never
        : Value extends object
          ? { readonly [Key in keyof Value]: GivenGradient<Value[Key]> }
          : never);

/** Whether the function gets a stand-in for it. Parameters, variables and modules are read in place. */
const isValue = (leaf: unknown): leaf is NDArray | number =>
  (leaf instanceof NDArray && !leaf.isLive) || typeof leaf === "number";

/** Call it inside `tidy`. */
export const isFloating = (variable: Variable): boolean => variable.get().dtype.includes("float");

const rememberedModules = 16;
let recentModules: WeakRef<Module>[] = [];

/** The last modules that were differentiated, newest first: their gradients go by their names. */
export function differentiatedModules(): Module[] {
  const alive = recentModules.flatMap((reference) => reference.deref() ?? []);
  return alive.filter((module) => !handleOf(module).disposed);
}

function remember(module: Module): void {
  if (recentModules[0]?.deref() === module) return;
  const others = recentModules.filter((reference) => reference.deref() !== module);
  recentModules = [new WeakRef(module), ...others].slice(0, rememberedModules);
}

/** The arrays and variables of a nest that is differentiated. Make it inside `tidy`. */
export class Inputs implements Disposable {
  readonly arrays: NDArray[] = [];
  /** Of the variables. */
  readonly handles: Handle[] = [];
  readonly #borrowed: Variable[] = [];
  /** The nest, with a function in each leaf's place that picks its gradient from the list. */
  readonly #pickers: unknown;

  constructor(
    private readonly operation: string,
    private readonly primals: readonly unknown[],
  ) {
    this.#pickers = mapLeaves(primals, (leaf) => this.#add(variableIfParameter(leaf)));
    if (this.arrays.length + this.handles.length > 0) return;
    throw new ValueError(
      `${operation}: there is nothing to differentiate for. Pass arrays, or a module with parameters.`,
    );
  }

  withArrays(arrays: readonly NDArray[]): unknown[] {
    let next = 0;
    return mapLeaves(this.primals, (leaf) => (isValue(leaf) ? arrays[next++] : leaf)) as unknown[];
  }

  /** `flat` has those of the arrays, and then those of the variables. */
  gradients(flat: readonly NDArray[]): unknown[] {
    const pick = (picker: unknown) => (picker as (flat: readonly NDArray[]) => unknown)(flat);
    return mapLeaves(this.#pickers, pick) as unknown[];
  }

  [Symbol.dispose](): void {
    dispose(this.#borrowed);
  }

  #add(leaf: unknown): unknown {
    if (leaf === null || leaf === undefined) return () => null;
    if (leaf instanceof Module) return mapLeaves(this.#trainable(leaf), (one) => this.#add(one));
    if (leaf instanceof Variable) {
      const place = this.handles.push(leaf.handle) - 1;
      return (flat: NDArray[]) => flat[this.arrays.length + place];
    }
    if (isValue(leaf)) {
      const place = this.arrays.push(leaf instanceof NDArray ? leaf : asarray(leaf)) - 1;
      return (flat: NDArray[]) => flat[place];
    }
    throw new DTypeError(
      `${this.operation}: ${kindOf(leaf)} has no gradient. Pass numbers, arrays or modules, ` +
        "alone or in lists and plain objects.",
    );
  }

  #trainable(module: Module): Record<string, Variable> {
    remember(module);
    const named = module.named_parameters();
    this.#borrowed.push(...named.map(([, parameter]) => parameter));
    return Object.fromEntries(named.filter(([, one]) => isFloating(one)));
  }
}

/** The gradient of each array of `tree`, in order. A null stands for all that are below it. */
export function pairGradients(
  operation: string,
  tree: unknown,
  given: unknown,
): (NDArray | null)[] {
  const [arrays] = takeArrays(tree);
  if (given === null || arrays.length === 0) return arrays.map(() => null);
  if (tree instanceof NDArray) {
    if (given instanceof NDArray) return [given];
    if (typeof given === "number")
      return [asarray(given, { dtype: tree.dtype, device: tree.device })];
  } else if (Array.isArray(tree) ? Array.isArray(given) : isPlainObject(given)) {
    const [own, theirs] = [tree, given] as [Record<string, unknown>, Record<string, unknown>];
    const names = Object.keys(own);
    if (names.length === Object.keys(theirs).length && names.every((name) => name in theirs)) {
      return names.flatMap((name) => pairGradients(operation, own[name], theirs[name]));
    }
  }
  throw new ValueError(
    `${operation}: the gradients, ${kindOf(given)}, do not have the form of what they belong to, ` +
      `${kindOf(tree)}. Give an array or null for each entry.`,
  );
}
