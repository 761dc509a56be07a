// The tree of modules lives in C++. Here its members appear as properties.

import { native, type Handle } from "../bridge.js";
import type { DeviceName, DTypeLike } from "../dtypes.js";
import { DTypeError } from "../errors.js";
import { NDArray } from "../ndarray.js";
import { checkOptions } from "../options.js";
import { isTracing, tieToTraces, type Revised } from "../revisions.js";
import { keep } from "../tidy.js";
import { splitKeywords } from "../trees.js";
import { Variable } from "../variable.js";
import { variableIfParameter } from "./parameter.js";

export interface IncompatibleKeys {
  missing_keys: string[];
  unexpected_keys: string[];
}

type Found =
  ["variable", NDArray | null] | ["setting", unknown] | ["module", Handle, string] | null;

interface State {
  handle: Handle;
  children: Map<string, Module>;
  /** Apart from the rest, since traces hold it and must not keep the module alive. */
  changes: Revised;
}

const states = new WeakMap<object, State>();
const layerClasses = new Map<string, typeof Layer>();
/** The C++ module for the constructor in progress, if it is not to make a plain one. */
let adopted: Handle | undefined;

function stateOf(module: object): State {
  return states.get(module) as State;
}

/** @internal */
export function handleOf(module: Module): Handle {
  return stateOf(module).handle;
}

/** @internal */
export function wrap(handle: Handle, kind: string): Module {
  adopted = handle;
  return Reflect.construct<[], Module>(Module, [], layerClasses.get(kind) ?? Layer);
}

function member({ handle, children }: State, name: string): unknown {
  if (children.has(name) || handle.disposed) return children.get(name);
  const found = native<Found>("module.find", handle, name);
  if (found?.[0] !== "module") return found?.[1];
  const child = wrap(found[1], found[2]);
  children.set(name, child);
  return child;
}

/** False if the name is no member of the tree, and so an ordinary property. */
function assign({ handle, children, changes }: State, name: string, value: unknown): boolean {
  if (value instanceof Module) {
    native("module.add_module", handle, name, handleOf(value));
    if (children.get(name) !== value) ++changes.revision;
    children.set(name, value);
    return true;
  }
  const variable = variableIfParameter(value);
  if (variable instanceof Variable) {
    native("module.add_parameter", handle, name, variable.handle);
    if (children.delete(name)) ++changes.revision;
    return true;
  }
  const found = native<Found>("module.find", handle, name);
  if (!found) return false;
  if (found[0] === "setting") {
    native("module.set_setting", handle, name, value);
    return true;
  }
  found[1]?.dispose();
  if (found[0] === "variable" && value instanceof NDArray) {
    native("module.set", handle, name, value);
    return true;
  }
  if (value !== null)
    throw new DTypeError(`${name} is a ${found[0]}. Assign another, or null to remove it.`);
  native("module.remove", handle, name);
  children.delete(name);
  ++changes.revision;
  return false;
}

/** What `forward` notes on its module must not end the trace that it is part of. */
function markPropertyChanged(module: Module): void {
  if (!isTracing()) ++stateOf(module).changes.revision;
}

/** Removes an ordinary property, if there is one. */
function forget(module: Module, name: string | symbol): boolean {
  if (Object.hasOwn(module, name)) markPropertyChanged(module);
  return Reflect.deleteProperty(module, name);
}

const membersAsProperties: ProxyHandler<Module> = {
  get(target, name, receiver): unknown {
    tieToTraces(stateOf(target).changes);
    if (typeof name === "symbol" || name in target) return Reflect.get(target, name, receiver);
    return member(stateOf(target), name);
  },
  // Both assignments and class fields end here.
  defineProperty(target, name, property) {
    const isMember = typeof name === "string" && assign(stateOf(target), name, property.value);
    if (isMember) return forget(target, name);
    const old = Reflect.getOwnPropertyDescriptor(target, name);
    if (!old || !Object.is(old.value, property.value)) markPropertyChanged(target);
    return Reflect.defineProperty(target, name, property);
  },
  deleteProperty(target, name) {
    if (typeof name === "string") assign(stateOf(target), name, null);
    return forget(target, name);
  },
};

/**
 * A tree of parameters, buffers and other modules, as torch.nn.Module is. Extend it, assign its
 * members and write `forward`. Reading a parameter as a property gives its value as a new array.
 */
export class Module implements Disposable {
  constructor() {
    const handle = adopted ?? native<Handle>("module.new", new.target.name);
    adopted = undefined;
    const state = { handle, children: new Map<string, Module>(), changes: { revision: 0 } };
    const proxy = new Proxy<Module>(this, membersAsProperties);
    states.set(this, state).set(proxy, state);
    return proxy;
  }

  forward(input: NDArray, ...rest: never[]): unknown {
    if (rest.length > 0) throw new DTypeError("forward: this layer takes one array.");
    return native("module.forward", handleOf(this), input);
  }

  register_buffer(name: string, value: NDArray, persistent = true): void {
    native("module.add_buffer", handleOf(this), name, value, persistent);
  }

  named_children(): [string, Module][] {
    const names = native<string[]>("module.child_names", handleOf(this));
    return names.map((name) => [name, member(stateOf(this), name) as Module]);
  }
  children(): Module[] {
    return this.named_children().map(([, child]) => child);
  }
  named_parameters(): [string, Variable][] {
    return namedVariables("module.parameters", this);
  }
  parameters(): Variable[] {
    return this.named_parameters().map(([, parameter]) => parameter);
  }
  named_buffers(): [string, Variable][] {
    return namedVariables("module.buffers", this);
  }
  parameter_count(): number {
    return native("module.parameter_count", handleOf(this));
  }

  /** The parameters and persistent buffers as they are now, under PyTorch's keys. */
  state_dict(): Record<string, NDArray> {
    return native("module.state_dict", handleOf(this));
  }
  /** If a shape differs, or with `strict` a key does, it throws and changes nothing. */
  load_state_dict(
    state: Record<string, NDArray>,
    options: { strict?: boolean } = {},
  ): IncompatibleKeys {
    checkOptions("load_state_dict", options, { strict: "boolean" });
    return native("module.load_state_dict", handleOf(this), state, options.strict ?? true);
  }

  get training(): boolean {
    return native("module.training", handleOf(this));
  }
  train(mode = true): this {
    native("module.train", handleOf(this), mode);
    return this;
  }
  eval(): this {
    return this.train(false);
  }

  /** Converts its floats. */
  to(dtype: DTypeLike): this;
  /** Moves it. */
  to(device: DeviceName): Promise<this>;
  to(target: string, ...rest: never[]): this | Promise<this> {
    if (rest.length > 0) throw new DTypeError("to: it takes a device or a type. Call it for each.");
    if (/^(cpu|webgpu)/.test(target)) return move(this, target as DeviceName);
    native("module.to_dtype", handleOf(this), target);
    return this;
  }

  toString(): string {
    return native("module.text", handleOf(this));
  }

  /** Lets go of its parameters, and disposes of the modules in it. */
  dispose(): void {
    const { handle, children } = stateOf(this);
    for (const child of children.values()) child.dispose();
    handle.dispose();
  }
  [Symbol.dispose](): void {
    this.dispose();
  }
}

function namedVariables(lister: string, module: Module): [string, Variable][] {
  const pairs = native<[string, Handle][]>(lister, handleOf(module));
  return pairs.map(([name, handle]) => [name, new Variable(handle, true)]);
}

/** Moves every variable, or none. */
async function move<Moved extends Module>(module: Moved, device: DeviceName): Promise<Moved> {
  const variables = [...module.named_parameters(), ...module.named_buffers()].map(([, one]) => one);
  const values: NDArray[] = [];
  try {
    for (const variable of variables) {
      using value = keep(variable.get());
      values.push(await value.to(device));
    }
    values.forEach((value, index) => variables[index]?.set(value));
    return module;
  } finally {
    for (const held of [...values, ...variables]) held.dispose();
  }
}

/** One of Weft's own layers. Its settings are properties too. */
export class Layer extends Module {
  /** @internal */
  constructor(kind: string, args: unknown[]) {
    adopted = native<Handle>("layer.new", kind, ...splitKeywords(args));
    super();
  }

  override forward(input: NDArray, ...rest: never[]): NDArray {
    return super.forward(input, ...rest) as NDArray;
  }

  /** Draws the initial values anew, and restarts running statistics. */
  reset_parameters(): void {
    native("layer.reset", handleOf(this));
  }
}

/** @internal */
export function defineLayer(kind: string, Base: typeof Layer = Layer): unknown {
  const Defined = class extends Base {
    constructor(...args: unknown[]) {
      super(kind, args);
    }
  };
  layerClasses.set(kind, Object.defineProperty(Defined, "name", { value: kind }));
  return Defined;
}
