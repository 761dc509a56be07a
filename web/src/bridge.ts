// Calls into C++, and back. Values cross on two stacks; native/bridge.cpp is the other half.

import { dtypes, storage, type DType } from "./dtypes.js";
import * as errors from "./errors.js";
import { Address, Handle } from "./handle.js";
import { spellNumber } from "./number-text.js";
import { keep } from "./tidy.js";
import { isPlainObject } from "./trees.js";
import { heap, instantiate, textAt, wasm, type WasmSource } from "./wasm.js";

export { Handle };

/** An object that is told when C++ lets go of it. Pass it in only once. */
export abstract class Owned {
  abstract release(): void;
}

/** Carries whatever a callback threw through C++. */
class Thrown {
  constructor(readonly error: unknown) {}
}

class WouldBlock extends errors.ValueError {
  constructor() {
    super(
      "this call needs values that are still on the GPU, and a browser cannot wait for them. " +
        "Use its async form, or read the values first with `await array.data()`.",
    );
  }
}

const returned = 0;
const wouldBlock = 1;
const jsError = 2;
/** By the outcome of a call, after those three. */
const errorKinds = [
  errors.WeftError,
  errors.ValueError,
  errors.AxisError,
  errors.OverflowError,
  errors.DTypeError,
  errors.IndexError,
  errors.MemoryError,
  errors.DeviceError,
  errors.IoError,
  errors.TimeoutError,
  errors.Cancelled,
];

const received: unknown[] = [];
const objects = new Map<number, unknown>();
let objectCount = 0;
const natives = new Map<string, number>();
const encoder = new TextEncoder();
let makeArray = (address: Address): Handle => new Handle(address);
/** It crosses as its message, and comes back as itself if the back end does not handle it. */
let handedToBackEnd: Error | undefined;
let nextRead: Promise<unknown> = Promise.resolve();

/** The array class is built on this module, and so makes itself known here. */
export function setArrayClass(ArrayClass: new (address: Address) => Handle): void {
  makeArray = (address) => new ArrayClass(address);
}

/** Notes what a call that would block is waiting for. It must not reject. */
export function blockOn(read: Promise<unknown>): void {
  nextRead = read;
}

export function awaitedRead(): Promise<unknown> {
  return nextRead;
}

/** An object that was passed to C++, by the number that C++ knows it under. */
export function objectAt(number: number): unknown {
  return objects.get(number);
}

function pushBytes(bytes: Uint8Array, isText: boolean): void {
  const address = bytes.length < 2 ** 31 - 16 ? wasm().push_bytes(bytes.length, isText) : 0;
  if (bytes.length === 0) return;
  if (address === 0) {
    throw new errors.MemoryError(
      `WebAssembly has no room for ${bytes.length} bytes. Pass the data in pieces.`,
    );
  }
  heap(address, bytes.length).set(bytes);
}

function pushInteger(number: bigint): void {
  if (BigInt.asIntN(64, number) !== number) {
    throw new errors.OverflowError(`${number} does not fit int64. Pass it as a Number.`);
  }
  wasm().push_integer(number);
}

function pushObject(value: unknown): void {
  const exports = wasm();
  if (value instanceof Handle) {
    value.push();
  } else if (Array.isArray(value)) {
    for (const item of value) push(item);
    exports.push_list(value.length);
  } else if (ArrayBuffer.isView(value)) {
    pushBytes(new Uint8Array(value.buffer, value.byteOffset, value.byteLength), false);
  } else if (value instanceof ArrayBuffer) {
    pushBytes(new Uint8Array(value), false);
  } else if (isPlainObject(value)) {
    const entries = Object.entries(value);
    for (const item of entries.flat()) push(item);
    exports.push_dict(entries.length);
  } else {
    do objectCount = (objectCount + 1) % 2 ** 31;
    while (objects.has(objectCount));
    objects.set(objectCount, value);
    exports.push_object(objectCount);
  }
}

function push(value: unknown): void {
  if (value === undefined || value === null) wasm().push_none();
  else if (typeof value === "boolean") wasm().push_boolean(value);
  else if (typeof value === "bigint") pushInteger(value);
  else if (typeof value === "string") pushBytes(encoder.encode(value), true);
  else if (typeof value !== "number") pushObject(value);
  else if (Number.isSafeInteger(value) && !Object.is(value, -0)) pushInteger(BigInt(value));
  else wasm().push_number(value);
}

/** Pushes all the values or none, and gives the depth that they start at. */
export function pushAll(values: readonly unknown[]): number {
  const depth = wasm().depth();
  try {
    for (const value of values) push(value);
  } catch (error) {
    wasm().drop_from(depth);
    throw error;
  }
  return depth;
}

function takeLast(count: number): unknown[] {
  return received.splice(received.length - count);
}

function invoke(number: number): number {
  try {
    const callback = objects.get(number) as (...args: unknown[]) => unknown;
    pushAll([callback(...(received.pop() as unknown[]))]);
    return returned;
  } catch (error) {
    const isForBackEnd = error instanceof errors.DeviceError || error instanceof errors.MemoryError;
    push(isForBackEnd ? error.message : new Thrown(error));
    if (!isForBackEnd) return jsError;
    handedToBackEnd = error;
    return jsError + 1 + errorKinds.findLastIndex((kind) => error instanceof kind);
  }
}

const imports = {
  send_none: () => received.push(null),
  send_boolean: (flag: number) => received.push(flag !== 0),
  send_number: (number: number) => received.push(number),
  send_integer: (number: bigint) =>
    received.push(Number.isSafeInteger(Number(number)) ? Number(number) : number),
  send_text: (address: number, bytes: number) => received.push(textAt(address, bytes)),
  send_dtype: (dtype: number) => received.push(dtypes[dtype]),
  send_elements: (address: number, bytes: number, dtype: number) =>
    received.push(new storage[dtypes[dtype] as DType](heap(address, bytes).slice().buffer)),
  send_array: (address: number) => received.push(makeArray(new Address(address >>> 0))),
  send_handle: (address: number) => received.push(new Handle(new Address(address >>> 0))),
  send_object: (number: number) => received.push(objects.get(number)),
  send_list: (count: number) => received.push(takeLast(count)),
  send_dict(count: number) {
    const items = takeLast(2 * count);
    const pairs = Array.from({ length: count }, (_, i) => items.slice(2 * i, 2 * i + 2));
    received.push(Object.fromEntries(pairs as [string, unknown][]));
  },
  spell_number(value: number, style: number, precision: number, address: number, room: number) {
    const text = spellNumber(value, String.fromCharCode(style), precision);
    return encoder.encodeInto(text, heap(address, room)).written;
  },
  parse_number: (address: number, bytes: number) => Number(textAt(address, bytes)),
  invoke,
  release(number: number) {
    const object = objects.get(number);
    objects.delete(number);
    if (object instanceof Owned) object.release();
  },
};

export function load(source?: WasmSource, more: WebAssembly.ModuleImports = {}): Promise<void> {
  return instantiate({ ...imports, ...more }, source);
}

export function findNative(name: string): number {
  let found = natives.get(name);
  if (found === undefined) {
    push(name);
    found = wasm().find();
    if (found === 0)
      throw new errors.WeftError(`weft.wasm has no ${name}: it is another version's.`);
    natives.set(name, found);
  }
  return found;
}

export function resultOf(outcome: number): unknown {
  const result = received.pop();
  if (outcome === returned) return result;
  if (outcome === wouldBlock) throw new WouldBlock();
  if (outcome === jsError) throw (result as Thrown).error;
  if (handedToBackEnd && result === handedToBackEnd.message) throw handedToBackEnd;
  throw new (errorKinds[outcome - jsError - 1] ?? errors.WeftError)(result as string);
}

/** Calls a row of a C++ `Natives` table. The caller says what it gives. */
export function native<Result = void>(name: string, ...args: unknown[]): Result {
  const found = findNative(name);
  return resultOf(wasm().call(found, pushAll(args))) as Result;
}

/** Calls `attempt` now, and again whenever the read that stopped it has arrived. */
export async function whenReady<Result>(attempt: () => Result): Promise<Result> {
  for (;;) {
    try {
      return attempt();
    } catch (error) {
      if (!(error instanceof WouldBlock)) throw error;
    }
    await nextRead;
  }
}

/** Calls a native that reads values and changes nothing, and so can start over after each read. */
export async function nativeAsync<Result>(name: string, ...args: unknown[]): Promise<Result> {
  // It holds the arguments, so the caller may dispose of them meanwhile.
  const replay = native<Handle>("replay.new", name, args);
  try {
    return await whenReady(() => keep(native<Result>("replay.attempt", replay)));
  } finally {
    replay.dispose();
  }
}
