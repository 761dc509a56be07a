// Arrays from JavaScript's own values.

import { native } from "./bridge.js";
import type { DeviceName, DType, DTypeLike } from "./dtypes.js";
import { DTypeError, OverflowError, ValueError } from "./errors.js";
import { NDArray, type Element } from "./ndarray.js";
import { checkOptions } from "./options.js";
import { splitKeywords } from "./trees.js";

export type ArrayData = Element | ArrayBufferView | readonly ArrayData[];

export interface ArrayOptions {
  /** By default that of the nested lists, or one axis. */
  shape?: readonly number[];
  /** By default a typed array's own. Numbers give float32, bigints int64, and booleans bool. */
  dtype?: DTypeLike;
  device?: DeviceName;
}

const typedArrayTypes: Record<string, DType | undefined> = {
  Uint8Array: "uint8",
  Uint8ClampedArray: "uint8",
  Int8Array: "int8",
  Uint32Array: "uint32",
  Int32Array: "int32",
  BigInt64Array: "int64",
  Float16Array: "float16",
  Float32Array: "float32",
  Float64Array: "float64",
};

const tagOf = (value: unknown) => Object.prototype.toString.call(value).slice(8, -1);

function checked(integer: bigint): bigint {
  if (BigInt.asIntN(64, integer) === integer) return integer;
  throw new OverflowError(`asarray: ${integer} does not fit int64. Pass it as a Number.`);
}

/** Weft has no 16-bit integers and no uint64, so those become the next type that holds them. */
function typedElements(view: ArrayBufferView): [ArrayBufferView, DType] {
  const tag = tagOf(view);
  const dtype = typedArrayTypes[tag];
  if (dtype) return [view, dtype];
  if (tag === "Int16Array" || tag === "Uint16Array")
    return [Int32Array.from(view as Int16Array), "int32"];
  if (tag === "BigUint64Array")
    return [BigInt64Array.from(view as BigUint64Array, checked), "int64"];
  throw new DTypeError(`asarray: a ${tag} has no element type. Use fromBytes.`);
}

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
}

const maxAxes = 12;

function flatten(data: unknown): [Element[], number[]] {
  const shape: number[] = [];
  for (let item = data; isList(item); item = item[0]) {
    if (shape.push(item.length) > maxAxes) {
      throw new ValueError(`asarray: the lists nest more than ${maxAxes} deep. Use fewer axes.`);
    }
  }
  const elements: Element[] = [];
  const visit = (item: unknown, axis: number) => {
    if (isList(item) ? item.length !== shape[axis] : axis < shape.length) {
      throw new ValueError(
        `asarray: the lists are ragged: not all fit shape (${shape.join(", ")}).`,
      );
    }
    if (isList(item)) for (const each of Array.from(item)) visit(each, axis + 1);
    else if (["number", "boolean", "bigint"].includes(typeof item)) elements.push(item as Element);
    else
      throw new DTypeError(`asarray: it takes numbers and typed arrays, but got a ${tagOf(item)}.`);
  };
  visit(data, 0);
  return [elements, shape];
}

/** The elements without loss, their type there, and the type that they give by default. */
function listElements(elements: Element[]): [ArrayBufferView, DType, DType] {
  const types = new Set(elements.map((element) => typeof element));
  const areWhole = elements.every(
    (element) => typeof element !== "number" || Number.isInteger(element),
  );
  if (types.has("bigint") && areWhole) {
    return [BigInt64Array.from(elements, (element) => checked(BigInt(element))), "int64", "int64"];
  }
  const areBools = types.size === 1 && types.has("boolean");
  return [Float64Array.from(elements, Number), "float64", areBools ? "bool" : "float32"];
}

/** The type of the innermost lists, if all are typed arrays of one kind. */
function typeOfRows(data: unknown, axes: number): DType | undefined {
  const rows = axes > 1 ? (data as unknown[]).flat(axes - 2) : [];
  const [first] = rows;
  const areAlike = ArrayBuffer.isView(first) && rows.every((row) => tagOf(row) === tagOf(first));
  return areAlike ? typedElements(first)[1] : undefined;
}

function optionsOf(args: unknown[]): ArrayOptions {
  const [positional, options] = splitKeywords(args);
  const unknown = Object.keys(options).find((name) => !["shape", "dtype", "device"].includes(name));
  if (positional.length > 0 || unknown !== undefined) {
    throw new DTypeError("asarray: call it as asarray(data, {shape, dtype, device}).");
  }
  return options;
}

function fromArray(array: NDArray, { shape, dtype, device }: ArrayOptions): NDArray {
  if (device !== undefined && !array.device.startsWith(device)) {
    throw new ValueError(
      `asarray: the array is on ${array.device}. Use \`await array.to(device)\`.`,
    );
  }
  using converted = array.astype(dtype ?? array.dtype);
  return converted.reshape(shape ?? array.shape);
}

/** Copies a number, nested lists or a typed array to the device. */
export function asarray(data: ArrayData | NDArray, options?: ArrayOptions): NDArray;
export function asarray(data: ArrayData | NDArray, ...rest: unknown[]): NDArray {
  const options = optionsOf(rest);
  const { shape, dtype, device } = options;
  if (data instanceof NDArray) return fromArray(data, options);
  if (ArrayBuffer.isView(data)) {
    const [elements, given] = typedElements(data);
    const ownShape = [(data as Uint8Array).length];
    return native(
      "array.from_elements",
      elements,
      given,
      shape ?? ownShape,
      dtype ?? given,
      device,
    );
  }
  const [list, ownShape] = flatten(data);
  const [elements, given, usual] = listElements(list);
  if (dtype) native("array.check_numbers_fit", elements, given, dtype);
  const wanted = dtype ?? typeOfRows(data, ownShape.length) ?? usual;
  return native("array.from_elements", elements, given, shape ?? ownShape, wanted, device);
}

/** Copies row-major elements as they are stored, such as the bits of float16. */
export function fromBytes(
  bytes: ArrayBuffer | ArrayBufferView,
  shape: readonly number[],
  dtype: DTypeLike,
  options: { device?: DeviceName } = {},
): NDArray {
  checkOptions("fromBytes", options, { device: "string" });
  return native("array.from_elements", bytes, dtype, shape, dtype, options.device);
}
