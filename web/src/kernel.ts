// `map`: a JavaScript function of single elements, which is traced into a kernel.

import { native, type Handle } from "./bridge.js";
import type { DType, DTypeLike } from "./dtypes.js";
import { DTypeError } from "./errors.js";
import type { ExprMethods } from "./generated/functions.js";
import type { Element, NDArray } from "./ndarray.js";

/** An element in a kernel, or a number, which takes the type of the element beside it. */
export type Value = Expr | Element;

/** Those of the trace in progress, which end with it. */
let handles: Handle[] = [];

function held(handle: Handle): Handle {
  handles.push(handle);
  return handle;
}

function encode(value: unknown): unknown {
  return value instanceof Expr ? value.handle() : value;
}

function record(name: string, ...args: unknown[]): Expr {
  return new Expr(held(native(name, ...args)));
}

/** One element in each thread. What is done to it is recorded, and runs later on the device. */
export class Expr {
  /** @internal */
  constructor(/** @internal */ protected readonly own: Handle) {}

  get dtype(): DType {
    return native("kernel.dtype", this.handle());
  }

  astype(dtype: DTypeLike): Expr {
    return record("kernel.cast", this.handle(), dtype);
  }
  /** The same bits as another type of the same size. */
  bitcast(dtype: DTypeLike): Expr {
    return record("kernel.bitcast", this.handle(), dtype);
  }

  sub(other: Value): Expr {
    return this.subtract(other);
  }
  mul(other: Value): Expr {
    return this.multiply(other);
  }
  div(other: Value): Expr {
    return this.divide(other);
  }

  /** @internal */
  handle(): Handle {
    if (!this.own.disposed) return this.own;
    throw new DTypeError(
      "map: an element was used after its function returned. Return it instead.",
    );
  }

  [Symbol.toPrimitive](): never {
    throw new DTypeError(
      "map: an element has no value yet, so JavaScript's operators and Math cannot take it. " +
        "Use its methods, as in x.mul(2).exp(), and `where` to choose.",
    );
  }
}

// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- defineOnElements adds these.
export interface Expr extends ExprMethods {}

/** A thread's own mutable value, which carries results out of branches and around loops. */
export class Var extends Expr {
  /** A number gives float32, unless there is a `dtype`. */
  constructor(initial: Value, dtype?: DTypeLike) {
    const type = dtype ?? (typeof initial === "number" ? "float32" : undefined);
    super(held(native("kernel.var", encode(initial), type)));
  }

  /** Its value now. */
  get(): Expr {
    return new Expr(this.handle());
  }
  set(value: Value): void {
    control("set", super.handle(), encode(value));
  }

  /** @internal */
  override handle(): Handle {
    return held(native("kernel.get", super.handle()));
  }
}

function control<Result = void>(word: string, ...args: unknown[]): Result {
  return native<Result>("kernel.control", word, ...args);
}

/** A branch that the device takes. JavaScript's own `if` runs only once, during the trace. */
export function when(condition: Value, then: () => void, otherwise?: () => void): void {
  control("when", encode(condition));
  then();
  if (otherwise) {
    control("otherwise");
    otherwise();
  }
  control("end");
}

/** A loop that the device runs. `body` gets each int32 from `first` up to, but not, `limit`. */
export function loop(
  first: Value,
  limit: Value,
  body: (counter: Expr) => void,
  step: Value = 1,
): void {
  body(new Expr(held(control("loop", encode(first), encode(limit), encode(step)))));
  control("end");
}

/** A loop on the device, for as long as `condition` holds. */
export function loop_while(condition: () => Value, body: () => void): void {
  control("forever");
  when(condition(), () => undefined, break_loop);
  body();
  control("end");
}

/** Leaves the innermost `loop` or `loop_while`. */
export function break_loop(): void {
  control("break");
}

/** Goes on with the next round of the innermost `loop` or `loop_while`. */
export function continue_loop(): void {
  control("continue");
}

export function isElementValue(value: unknown): boolean {
  return value instanceof Expr;
}

export function callOnElements(name: string, args: unknown[]): Expr {
  if (name === "astype") return (args[0] as Expr).astype(args[1] as DTypeLike);
  return record("kernel.call", name, args.map(encode));
}

type Elements<Arrays> = { [Position in keyof Arrays]: Expr };

/**
 * Applies a function of one element of each array. The arrays broadcast, and the function fuses
 * with the operations around it. If it gives a list, so does `map`.
 */
export function map<Arrays extends [NDArray, ...NDArray[]]>(
  body: (...elements: Elements<Arrays>) => Value,
  ...arrays: Arrays
): NDArray;
export function map<Arrays extends [NDArray, ...NDArray[]]>(
  body: (...elements: Elements<Arrays>) => readonly Value[],
  ...arrays: Arrays
): NDArray[];
export function map(
  body: (...elements: never) => unknown,
  ...arrays: NDArray[]
): NDArray | NDArray[] {
  if (typeof body !== "function")
    throw new DTypeError("map: give the function first, then the arrays.");
  const outer = handles;
  handles = [];
  let result: unknown;
  try {
    const trace = (...elements: Handle[]) => {
      result = body(...(elements.map((element) => new Expr(held(element))) as never));
      if (result === undefined) throw new DTypeError("map: its function must return a value.");
      return [result].flat().map(encode);
    };
    const mapped = native<NDArray[]>("kernel.map", trace, arrays);
    return Array.isArray(result) ? mapped : (mapped[0] as NDArray);
  } finally {
    for (const handle of handles) handle.dispose();
    handles = outer;
  }
}
