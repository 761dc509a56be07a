import { DTypeError, ValueError } from "../errors.js";
import { Address } from "../handle.js";
import type { Index } from "../indexing.js";
import { NDArray, type Operand } from "../ndarray.js";
import { Variable } from "../variable.js";

/**
 * An array that a module takes as one of its parameters. Assigning it twice ties the two. Each use
 * reads its present value, so it follows training and loading.
 */
export class Parameter extends NDArray {
  /** @internal */
  readonly variable: Variable;

  constructor(value: NDArray) {
    if (!(value instanceof NDArray)) throw new DTypeError("Parameter: give it an array.");
    const variable = new Variable(value);
    // It holds no value of its own, which would keep a step from working in place.
    super(new Address(0));
    this.variable = variable;
  }

  /** @internal */
  override get isLive(): boolean {
    return true;
  }

  override get disposed(): boolean {
    return this.variable.handle.disposed;
  }

  /** @internal */
  override push(): void {
    using current = this.#current();
    current.push();
  }

  override set(index: Index[], values: Operand): this {
    using current = this.#current();
    this.variable.set(current.set(index, values));
    return this;
  }

  override dispose(): void {
    this.variable.dispose();
  }

  #current(): NDArray {
    if (this.disposed) throw new ValueError(this.disposedMessage());
    return this.variable.get();
  }
}

/** @internal A parameter's variable. Anything else comes back as it is. */
export function variableIfParameter(value: unknown): unknown {
  return value instanceof Parameter ? value.variable : value;
}
