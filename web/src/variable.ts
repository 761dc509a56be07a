import { native, type Handle } from "./bridge.js";
import type { NDArray } from "./ndarray.js";

/** A place that holds an array. A compiled function reads and writes it anew in every call. */
export class Variable implements Disposable {
  /** @internal */
  readonly handle: Handle;

  constructor(value: NDArray);
  /** @internal */
  constructor(existing: Handle, isVariable: true);
  constructor(value: Handle, isVariable = false) {
    this.handle = isVariable ? value : native("variable.new", value);
  }

  /** Its value now, as a new array that is yours to dispose of. */
  get(): NDArray {
    return native("variable.get", this.handle);
  }

  set(value: NDArray): void {
    native("variable.set", this.handle, value);
  }

  dispose(): void {
    this.handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
