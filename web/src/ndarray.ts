import { native, nativeAsync, setArrayClass, whenReady } from "./bridge.js";
import type { DeviceName, DType, storage, TypedArray } from "./dtypes.js";
import { DTypeError, ValueError } from "./errors.js";
import type { ArrayMethods } from "./generated/functions.js";
import { Handle, type Address } from "./handle.js";
import { encodeIndex, type Index } from "./indexing.js";
import { track } from "./tidy.js";

/** An element on the host. An int64 is a bigint only where a number cannot hold it. */
export type Element = number | boolean | bigint;
export type NestedList = Element | NestedList[];
export type Operand = NDArray | Element;

type Description = [shape: readonly number[], dtype: DType, device: DeviceName, nbytes: number];
type ReadType = Exclude<DType, "float16" | "bfloat16">;

function elementOf(value: number | bigint, dtype: DType): Element {
  if (dtype === "bool") return value !== 0;
  return typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function nest(shape: readonly number[], next: () => Element): NestedList {
  const [length, ...inner] = shape;
  return length === undefined ? next() : Array.from({ length }, () => nest(inner, next));
}

/**
 * A lazy array on a device. Operations build a graph, and reading a value runs it. Each function
 * whose first argument is an array is also a method.
 */
export class NDArray extends Handle {
  #description?: Description;

  /** @internal */
  constructor(address: Address) {
    super(address);
    track(this);
  }

  get shape(): readonly number[] {
    return this.#describe()[0];
  }
  get dtype(): DType {
    return this.#describe()[1];
  }
  get device(): DeviceName {
    return this.#describe()[2];
  }
  get nbytes(): number {
    return this.#describe()[3];
  }
  get ndim(): number {
    return this.shape.length;
  }
  get size(): number {
    return this.shape.reduce((product, size) => product * size, 1);
  }
  /** With its axes reversed. */
  get T(): NDArray {
    return this.permute_dims(this.shape.map((_, axis) => this.ndim - 1 - axis));
  }
  /** With its last two axes swapped. */
  get mT(): NDArray {
    return this.matrix_transpose();
  }

  sub(...args: [other: Operand]): NDArray {
    return this.subtract(...args);
  }
  mul(...args: [other: Operand]): NDArray {
    return this.multiply(...args);
  }
  div(...args: [other: Operand]): NDArray {
    return this.divide(...args);
  }

  /** The elements in row-major order. 16-bit floats come as Float32Array, and bools as 0 and 1. */
  data(): Promise<TypedArray>;
  /** The same, converted as `astype` would. */
  data<Type extends ReadType>(dtype: Type): Promise<InstanceType<(typeof storage)[Type]>>;
  async data(dtype?: ReadType): Promise<unknown> {
    if (dtype?.endsWith("16")) {
      throw new DTypeError(`data: it cannot give ${dtype}. Ask for 32 bits, or use bytes().`);
    }
    return this.#read(dtype ?? (this.dtype.endsWith("16") ? "float32" : this.dtype));
  }

  /** The elements as they are stored, which `fromBytes` takes back. */
  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return new Uint8Array((await this.#read(this.dtype)).buffer);
  }

  /** The value of an array of one element. */
  async item(): Promise<Element> {
    const { size, dtype } = this;
    if (size !== 1) {
      throw new ValueError(
        `item: the array has shape (${this.shape.join(", ")}), not one element. Use data().`,
      );
    }
    return elementOf((await this.data())[0] as number | bigint, dtype);
  }

  async tolist(): Promise<NestedList> {
    const { shape, dtype } = this;
    const values = await this.data();
    let index = 0;
    return nest(shape, () => elementOf(values[index++] as number | bigint, dtype));
  }

  /** The same values on another device. */
  to(device: DeviceName): Promise<NDArray>;
  async to(device: DeviceName, ...rest: never[]): Promise<NDArray> {
    if (rest.length > 0)
      throw new DTypeError("to: it takes only a device. For a type, use astype.");
    return nativeAsync("array.to", this, device);
  }

  /** NumPy's `x[index]`, as in `x.get(0, "1:5", "...", null, rows)`. */
  get(...index: Index[]): NDArray {
    if (index.some((entry) => entry instanceof NDArray && entry.dtype === "bool")) {
      throw new ValueError("get: a mask decides the shape, so it must be read. Use getAsync.");
    }
    return native("array.get", this, index.map(encodeIndex));
  }

  /** `get`, also with masks on the device. */
  async getAsync(...index: Index[]): Promise<NDArray> {
    return nativeAsync("array.get", this, index.map(encodeIndex));
  }

  /** NumPy's `x[index] = values`. Arrays that were made from this one keep the old values. */
  set(index: Index[], values: Operand): this {
    if (!Array.isArray(index))
      throw new DTypeError("set: give the index as a list: set([0, 1], 5).");
    native("array.set", this.address, index.map(encodeIndex), values);
    return this;
  }

  override toString(): string {
    if (this.disposed) return "NDArray(disposed)";
    return `NDArray(shape=[${this.shape.join(", ")}], dtype=${this.dtype}, device=${this.device})`;
  }

  /** Otherwise `loss < 0.1` would be false, and `x * 2` NaN. */
  [Symbol.toPrimitive](hint: string): string {
    if (hint !== "number") return this.toString();
    throw new DTypeError(
      "JavaScript's operators and Math cannot take an array. Use its methods, as in x.mul(2), " +
        "or read it with `await x.item()`.",
    );
  }

  /** @internal */
  protected override disposedMessage(): string {
    return "an array was used after it was disposed. If `tidy` did that, return it or `keep` it.";
  }

  /** @internal Whether it stands for a variable, whose value and type may change. */
  get isLive(): boolean {
    return false;
  }

  #describe(): Description {
    if (this.#description && !this.isLive) return this.#description;
    this.#description = native<Description>("array.describe", this);
    Object.freeze(this.#description[0]);
    return this.#description;
  }

  async #read(wanted: DType): Promise<TypedArray> {
    const { dtype } = this;
    using read = native<Handle>("array.start_read", this);
    return await whenReady(() => native<TypedArray>("array.finish_read", read, dtype, wanted));
  }
}

// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- functions.ts adds these.
export interface NDArray extends ArrayMethods {}

setArrayClass(NDArray);

/** Plans the arrays together and queues the work, without waiting for it. */
export function evaluate(...arrays: (NDArray | readonly NDArray[])[]): void {
  native("array.eval", arrays.flat());
}

export interface Explanation {
  dispatches: number;
  barriers: number;
  temporary_bytes: number;
  /** Each dispatch: its kernel, what was fused into it, and its bytes. */
  text: string;
  /** The listing of each kernel. */
  code: string;
}

/** Plans the arrays and runs nothing. */
export function explain(...arrays: NDArray[]): Explanation {
  return native("array.explain", arrays);
}
