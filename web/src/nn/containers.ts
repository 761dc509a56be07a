import { DTypeError, IndexError } from "../errors.js";
import type { NDArray } from "../ndarray.js";
import { tidy } from "../tidy.js";
import { Module } from "./module.js";

function adopt(parent: Module, name: string, child: Module): void {
  if (!(child instanceof Module))
    throw new DTypeError(`member ${name} is no Module. Make it with \`new\`.`);
  if (name in parent) throw new DTypeError(`'${name}' is the name of a method. Choose another.`);
  Object.assign(parent, { [name]: child });
}

/** Modules named "0", "1" and so on. */
export class ModuleList extends Module {
  readonly [index: number]: Module | undefined;

  constructor(modules: Iterable<Module> = []) {
    super();
    for (const module of modules) this.append(module);
  }

  get length(): number {
    return this.children().length;
  }

  append(module: Module): this {
    adopt(this, String(this.length), module);
    return this;
  }

  /** A negative index counts from the end. */
  at(index: number): Module {
    const module = this.children().at(index);
    if (!module) throw new IndexError(`there is no module ${index} in a list of ${this.length}.`);
    return module;
  }

  [Symbol.iterator](): Iterator<Module> {
    return this.children().values();
  }
}

/** Runs its modules in turn. */
export class Sequential extends ModuleList {
  constructor(...modules: Module[]) {
    super(modules);
  }

  override forward(input: NDArray, ...rest: never[]): NDArray {
    if (rest.length > 0) throw new DTypeError("forward: a Sequential takes one array.");
    return tidy(() => this.children().reduce((x, module) => module.forward(x) as NDArray, input));
  }
}

/** Modules by name, as its properties. */
export class ModuleDict extends Module {
  constructor(modules: Record<string, Module> = {}) {
    super();
    for (const [name, module] of Object.entries(modules)) adopt(this, name, module);
  }
}
