import { native, type Handle } from "./bridge.js";
import { DTypeError } from "./errors.js";
import { NDArray } from "./ndarray.js";
import { putArrays, takeArrays } from "./outlines.js";
import { areCurrent, recording, type Reads } from "./revisions.js";
import { handlesIn, tidy } from "./tidy.js";
import { mapLeaves } from "./trees.js";

type Body = (...args: unknown[]) => unknown;

const maxTraces = 64;

/** A parameter is passed as itself, so that the function can differentiate for it and update it. */
const isPassedByValue = (leaf: unknown): leaf is NDArray => leaf instanceof NDArray && !leaf.isLive;

const identities = new WeakMap<object, number>();
let identityCount = 0;

/** Modules, variables and optimizers, which all can be disposed of, are read anew in each call. */
function refuseHiddenArrays(object: object): void {
  if (Symbol.dispose in object) return;
  if (![...handlesIn(object)].some(isPassedByValue)) return;
  throw new DTypeError(
    `compile: the arrays in a ${object.constructor.name} would count only once. Pass them in a ` +
      "list or a plain object.",
  );
}

function leafKey(leaf: unknown): string {
  if (isPassedByValue(leaf)) return leaf.toString();
  if (Object(leaf) !== leaf) return `${typeof leaf} ${Object.is(leaf, -0) ? "-0" : String(leaf)}`;
  if (ArrayBuffer.isView(leaf) || leaf instanceof ArrayBuffer) {
    throw new DTypeError("compile: a typed array would count only once. Pass it through asarray.");
  }
  const object = leaf as object;
  if (!identities.has(object)) {
    refuseHiddenArrays(object);
    identities.set(object, ++identityCount);
  }
  return `object ${String(identities.get(object))}`;
}

interface Trace {
  compiled: Handle;
  /** The outline of the results. */
  traced: { results?: unknown };
  reads: Reads;
}

/** C++ holds the callback, which therefore must not reach the handle, or neither is collected. */
function callbackFor(body: Body, outline: unknown, traced: Trace["traced"]) {
  return (...placeholders: NDArray[]) => {
    const result = body(...(putArrays(outline, placeholders) as unknown[]));
    if (result instanceof Promise) throw new DTypeError("compile: its function cannot be async.");
    const [arrays, results] = takeArrays(result);
    traced.results = results;
    return arrays;
  };
}

function newTrace(body: Body, outline: unknown): Trace {
  const traced = {};
  const compiled = native<Handle>("compiled.new", callbackFor(body, outline, traced));
  return { compiled, traced, reads: new Map() };
}

/**
 * A function that is traced once for each set of shapes, types and other arguments. Later calls
 * skip it and queue its plan. Arguments and results may be nests of arrays and plain objects.
 * Parameters, variables and random keys are read afresh in each call. A change to a module that it
 * uses, such as a replaced member, has it traced again. Tracing is a `tidy` scope.
 */
export function compile<Args extends unknown[], Result>(
  body: (...args: Args) => Result,
): ((...args: Args) => Result) & Disposable & { dispose(): void } {
  const traces = new Map<string, Trace>();

  function traceFor(args: Args, outline: unknown): Trace {
    const key = JSON.stringify(mapLeaves(args, leafKey));
    const known = traces.get(key);
    const trace = known && areCurrent(known.reads) ? known : newTrace(body as Body, outline);
    if (trace !== known) known?.compiled.dispose();
    // A Map keeps its order, so the first is the one that has been unused for longest.
    traces.delete(key);
    traces.set(key, trace);
    for (const [oldKey, old] of traces) {
      if (traces.size <= maxTraces) break;
      old.compiled.dispose();
      traces.delete(oldKey);
    }
    return trace;
  }

  function call(...args: Args): Result {
    const [arrays, outline] = takeArrays(args, isPassedByValue);
    const trace = traceFor(args, outline);
    const results = recording(trace.reads, () =>
      tidy(() => native<NDArray[]>("compiled.call", trace.compiled, arrays)),
    );
    return putArrays(trace.traced.results, results) as Result;
  }

  function dispose(): void {
    for (const trace of traces.values()) trace.compiled.dispose();
    traces.clear();
  }

  return Object.assign(call, { dispose, [Symbol.dispose]: dispose });
}
