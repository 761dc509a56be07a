// What an optimizer is given to train, and which gradient belongs to which parameter.

import { native, type Handle } from "../bridge.js";
import { DTypeError, ValueError } from "../errors.js";
import { NDArray } from "../ndarray.js";
import { handleOf, Module } from "../nn/module.js";
import { variableIfParameter, type Parameter } from "../nn/parameter.js";
import { kindOf, withDefaults } from "../options.js";
import { dispose } from "../tidy.js";
import { isPlainObject } from "../trees.js";
import { Variable } from "../variable.js";
import { differentiatedModules, isFloating } from "./inputs.js";

type Trained = Parameter | Variable;

/** A module, or parameters: in a list, in a list of `[name, parameter]`, or in an object. */
export type Params =
  Module | Iterable<Trained | readonly [string, Trained]> | Readonly<Record<string, Trained>>;

/** Parameters with a learning rate or a weight decay of their own. */
export interface Group {
  params: Params;
  lr?: number;
  weight_decay?: number;
}

export type Trainable = Params | readonly Group[];

/** By name, as `grad` gives them for a module, or in the parameters' order. Null passes one over. */
export type Gradients = Readonly<Record<string, NDArray | null>> | readonly (NDArray | null)[];

/** The place of each name among the optimizer's parameters, or `untrained`. */
type Naming = Map<string, number>;
const untrained = -1;

function shown(names: string[]): string {
  const more = names.length > 10 ? ` and ${names.length - 10} more` : "";
  return names.slice(0, 10).join(", ") + more;
}

function faultOf(names: string[], naming: Naming): string | undefined {
  const unknown = names.filter((name) => !naming.has(name));
  if (unknown.length > 0) {
    return `there are gradients for ${shown(unknown)}, which name none of its parameters.`;
  }
  const given = new Set(names);
  const missing = [...naming.keys()].filter(
    (name) => naming.get(name) !== untrained && !given.has(name),
  );
  if (missing.length === 0) return undefined;
  return `there is no gradient for ${shown(missing)}. To pass one over, give null.`;
}

/** The parameters in their groups. Make it inside `tidy`, and dispose of it once C++ has them. */
export class Selection implements Disposable {
  /** Each is its variables, its learning rate and its weight decay. */
  readonly groups: [Handle[], unknown, unknown][];
  readonly #names: Naming = new Map();
  readonly #borrowed: Variable[] = [];
  #count = 0;

  constructor(
    private readonly kind: string,
    given: Trainable,
  ) {
    const hasGroups = Array.isArray(given) && given.length > 0 && given.every(isPlainObject);
    this.groups = (hasGroups ? given : [{ params: given }]).map((group) => {
      const usual = { params: undefined, lr: undefined, weight_decay: undefined };
      const { params, lr, weight_decay } = withDefaults(`${kind}'s group`, group, usual);
      return [this.#entries(params).flatMap((entry) => this.#add(entry)), lr, weight_decay];
    });
  }

  /** The gradient of each parameter of `optimizer`, which was made from this selection. */
  inOrder(optimizer: Handle, gradients: unknown): unknown[] {
    if (!Array.isArray(gradients) && !isPlainObject(gradients)) {
      throw new DTypeError(
        `${this.kind}: the gradients are ${kindOf(gradients)}. Pass the object that grad gives ` +
          "for a module, or a list with one for each parameter.",
      );
    }
    for (const one of Object.values(gradients)) {
      if (one === null || one instanceof NDArray) continue;
      throw new DTypeError(
        `${this.kind}: a gradient is ${kindOf(one)}, not an array. To train several modules ` +
          "together, put them in an nn.ModuleList.",
      );
    }
    return Array.isArray(gradients) ? gradients : this.#byName(optimizer, gradients);
  }

  [Symbol.dispose](): void {
    dispose(this.#borrowed);
  }

  #entries(params: unknown): unknown[] {
    if (params instanceof Module) {
      const named = params.named_parameters();
      this.#borrowed.push(...named.map(([, parameter]) => parameter));
      return named;
    }
    if (isPlainObject(params)) return Object.entries(params);
    const isList = typeof params === "object" && params !== null && Symbol.iterator in params;
    return isList ? [...(params as Iterable<unknown>)] : [params];
  }

  #add(entry: unknown): Handle[] {
    const [name, given] = Array.isArray(entry) ? (entry as unknown[]) : [undefined, entry];
    const parameter = variableIfParameter(given);
    if (!(parameter instanceof Variable)) {
      throw new DTypeError(
        `${this.kind}: ${kindOf(parameter)} cannot be trained. Pass a module, its parameters(), ` +
          "Parameter or Variable objects, or groups of those.",
      );
    }
    if (!isFloating(parameter)) return [];
    if (typeof name === "string") this.#names.set(name, this.#count);
    ++this.#count;
    return [parameter.handle];
  }

  /** The names that came with the parameters, and those that `grad` has used. */
  *#namings(optimizer: Handle): Generator<Naming> {
    if (this.#names.size === this.#count) yield this.#names;
    for (const module of differentiatedModules()) {
      const places = native<Record<string, number>>("optim.places", optimizer, handleOf(module));
      const found = Object.values(places).filter((place) => place !== untrained);
      if (found.length === this.#count) yield new Map(Object.entries(places));
    }
  }

  #byName(optimizer: Handle, gradients: Record<string, unknown>): unknown[] {
    let firstFault: string | undefined;
    for (const naming of this.#namings(optimizer)) {
      const fault = faultOf(Object.keys(gradients), naming);
      firstFault ??= fault;
      if (fault !== undefined) continue;
      const ordered: unknown[] = [];
      for (const [name, place] of naming) if (place !== untrained) ordered[place] = gradients[name];
      return ordered;
    }
    firstFault ??= "no module that grad has met holds all of its parameters. Pass a list.";
    throw new ValueError(`${this.kind}: ${firstFault}`);
  }
}
