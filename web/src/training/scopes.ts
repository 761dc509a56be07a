// Wrappers that change how a function is computed or differentiated.

import { native } from "../bridge.js";
import type { DTypeLike } from "../dtypes.js";
import type { NDArray } from "../ndarray.js";
import { Module } from "../nn/module.js";
import { putArrays, takeArrays } from "../outlines.js";
import { tidy } from "../tidy.js";
import { synchronous, type Callback } from "./arguments.js";
import { pairGradients, type GivenGradient } from "./inputs.js";

/** The gradient of a lone argument needs no list. */
type OfArguments<Args extends unknown[]> =
  | readonly [...{ [Key in keyof Args]: GivenGradient<Args[Key]> }]
  | (Args extends [unknown] ? NDArray : never);

/**
 * `forward` with a gradient of your own, as a shader needs. `backward` gets the list of arguments,
 * the result and its gradient, and gives a list with a gradient or null for each argument. Arrays
 * that need a gradient must be arguments, not captured.
 */
export function custom_vjp<Args extends unknown[], Result>(
  forward: (...args: Args) => Result,
  backward: NoInfer<(args: Args, result: Result, gradient: Result) => OfArguments<Args>>,
): (...args: Args) => Result {
  const runForward = synchronous("custom_vjp", forward);
  const runBackward = synchronous("custom_vjp", backward);
  const name = forward.name || "custom_vjp";

  return (...args) => {
    const [arrays, argsOutline] = takeArrays(args);
    let resultOutline: unknown;
    const callForward = (inputs: NDArray[]): NDArray[] => {
      const [outputs, outline] = takeArrays(
        runForward(...(putArrays(argsOutline, inputs) as Args)),
      );
      resultOutline = outline;
      return outputs;
    };
    const callBackward = (inputs: NDArray[], outputs: NDArray[], gradients: NDArray[]) => {
      const given = putArrays(argsOutline, inputs) as Args;
      const found = runBackward(
        given,
        putArrays(resultOutline, outputs),
        putArrays(resultOutline, gradients),
      );
      const isAlone = given.length === 1 && !Array.isArray(found);
      return pairGradients(name, given, isAlone ? [found] : found);
    };
    return tidy(() => {
      const outputs = native<NDArray[]>("autograd.custom", name, callForward, callBackward, arrays);
      return putArrays(resultOutline, outputs) as Result;
    });
  };
}

/** Has C++ call `work` within a scope of its own. The result does not cross over. */
function within(scope: string, work: () => unknown, ...settings: unknown[]): unknown {
  let result: unknown;
  native(scope, ...settings, () => {
    result = work();
    return [];
  });
  return result;
}

/**
 * `body` or a module's `forward`, whose intermediate values the backward pass computes again. That
 * trades time for memory. Its JavaScript still runs once, and dropout keeps its mask.
 */
export function checkpoint<Args extends unknown[], Result>(
  body: ((...args: Args) => Result) | { forward(...args: Args): Result },
): (...args: Args) => Result {
  const forward = body instanceof Module ? (body.forward as Callback).bind(body) : body;
  const call = synchronous("checkpoint", forward);
  return (...args) => within("autograd.checkpoint", () => call(...args)) as Result;
}

/**
 * Calls `work`, in which `matmul`, `linear`, convolutions and attention compute in 16 bits. Weights
 * stay float32, and so do their gradients. "float32" turns it off again.
 */
export function autocast<Result>(dtype: DTypeLike, work: () => Result): Result {
  return within("autograd.autocast", synchronous("autocast", work), dtype) as Result;
}
