// Reverse-mode differentiation. Each call is a `tidy` scope, so only what it hands back is left.

import { native, type Handle } from "../bridge.js";
import { DTypeError, ValueError } from "../errors.js";
import { NDArray } from "../ndarray.js";
import { kindOf, withDefaults } from "../options.js";
import { putArrays, takeArrays } from "../outlines.js";
import { tidy } from "../tidy.js";
import { isPlainObject } from "../trees.js";
import { synchronous, type Callback } from "./arguments.js";
import { Inputs, pairGradients, type GivenGradient, type Gradient } from "./inputs.js";

type Positions = number | readonly number[];

export interface GradOptions<Argnums extends Positions = Positions> {
  /** The position of the argument to differentiate for, or a list of them. 0 by default. */
  argnums?: Argnums;
  /** Whether the function gives `[result, aux]`. */
  has_aux?: boolean;
}

type Without<Argnums extends Positions> = GradOptions<Argnums> & { has_aux?: false };
type WithAux<Argnums extends Positions> = GradOptions<Argnums> & { has_aux: true };

type Gradients<Args extends unknown[], Argnums> = Argnums extends number
  ? Gradient<Args[Argnums]>
  : { -readonly [Key in keyof Argnums]: Gradient<Args[Argnums[Key] & number]> };

/** A number may stand for an array that is differentiated. */
type WithNumbers<Args extends unknown[], Argnums extends Positions> = {
  [
    Key in keyof Args
  ]: Key extends `${Argnums extends number ? Argnums : Extract<Argnums, readonly number[]>[number]}`
    ? Args[Key] | (Args[Key] extends NDArray ? number : never)
    : Args[Key];
};

function splitAux(operation: string, result: unknown, hasAux: boolean): unknown[] {
  if (!hasAux) return [result];
  if (Array.isArray(result) && result.length === 2) return result;
  throw new DTypeError(`${operation}: with has_aux, the function must give a pair [result, aux].`);
}

function positionsOf(argnums: Positions, count: number): number[] {
  const asked = [argnums].flat();
  if (!asked.every((number) => Number.isInteger(number) && -count <= number && number < count)) {
    throw new ValueError(
      `grad: argnums is ${String(argnums)}, and the call has ${count} arguments.`,
    );
  }
  const positions = asked.map((number) => (number + count) % count);
  if (new Set(positions).size === positions.length) return positions;
  throw new ValueError(`grad: argnums ${String(argnums)} names an argument twice.`);
}

/** Gives the result and the gradients. Call it inside `tidy`. */
function differentiate(
  body: Callback,
  args: unknown[],
  { argnums, has_aux }: Required<GradOptions>,
): [unknown, unknown] {
  const positions = positionsOf(argnums, args.length);
  using inputs = new Inputs(
    "grad",
    positions.map((position) => args[position]),
  );
  let result: unknown;
  const call = (arrays: NDArray[]): NDArray[] => {
    const watched = inputs.withArrays(arrays);
    result = body(...args.map((arg, position) => watched[positions.indexOf(position)] ?? arg));
    const [loss] = splitAux("grad", result, has_aux);
    if (loss instanceof NDArray) return [loss];
    throw new DTypeError(
      `grad: the function gave ${kindOf(loss)}, not an array. Return the loss as an array, or a ` +
        "pair [loss, aux] with {has_aux: true}.",
    );
  };
  const gradients = inputs.gradients(
    native("autograd.differentiate", call, inputs.arrays, inputs.handles),
  );
  return [result, typeof argnums === "number" ? gradients[0] : gradients];
}

const gradDefaults: Required<GradOptions> = { argnums: 0, has_aux: false };

/** As `grad`, but the new function gives `[result, gradients]`. */
export function value_and_grad<Args extends unknown[], Aux, const Argnums extends Positions = 0>(
  body: (...args: Args) => readonly [NDArray, Aux],
  options: WithAux<Argnums>,
): NoInfer<(...args: WithNumbers<Args, Argnums>) => [[NDArray, Aux], Gradients<Args, Argnums>]>;
export function value_and_grad<Args extends unknown[], const Argnums extends Positions = 0>(
  body: (...args: Args) => NDArray,
  options?: Without<Argnums>,
): NoInfer<(...args: WithNumbers<Args, Argnums>) => [NDArray, Gradients<Args, Argnums>]>;
export function value_and_grad(body: unknown, options?: GradOptions): Callback {
  const [call, chosen] = [synchronous("grad", body), withDefaults("grad", options, gradDefaults)];
  return (...args) => tidy(() => differentiate(call, args, chosen));
}

/**
 * A function that gives the gradient of `body`, whose result has one element. The arguments at
 * `argnums` may be arrays, variables, modules, or lists and plain objects of those, and the
 * gradients come in the same form. A module's is an object by parameter name. With `has_aux`,
 * `body` gives `[result, aux]`, and the new function `[gradients, aux]`.
 */
export function grad<Args extends unknown[], Aux, const Argnums extends Positions = 0>(
  body: (...args: Args) => readonly [NDArray, Aux],
  options: WithAux<Argnums>,
): NoInfer<(...args: WithNumbers<Args, Argnums>) => [Gradients<Args, Argnums>, Aux]>;
export function grad<Args extends unknown[], const Argnums extends Positions = 0>(
  body: (...args: Args) => NDArray,
  options?: Without<Argnums>,
): NoInfer<(...args: WithNumbers<Args, Argnums>) => Gradients<Args, Argnums>>;
export function grad(body: unknown, options?: GradOptions): Callback {
  const [call, chosen] = [synchronous("grad", body), withDefaults("grad", options, gradDefaults)];
  return (...args) =>
    tidy(() => {
      const [result, gradients] = differentiate(call, args, chosen);
      return chosen.has_aux ? [gradients, (result as unknown[])[1]] : gradients;
    });
}

/**
 * Takes gradients in the form of the result, and gives one for each primal. It keeps the
 * function's values alive until it is disposed of, which `tidy` does not do.
 */
export interface Pullback<Result, Primals> extends Disposable {
  (gradients: GivenGradient<Result>): Gradient<Primals>;
  dispose(): void;
}

function pullbackOf(recorded: Handle, inputs: Inputs, result: unknown): Pullback<never, unknown> {
  // The caller may change the result's lists before pulling back, or dispose of its arrays, which
  // remember their types and devices once they have been asked.
  const [outputs, outline] = takeArrays(result);
  outputs.forEach(({ dtype }) => dtype);
  const form = putArrays(outline, outputs);
  const pullback = (gradients: unknown) =>
    tidy(() =>
      inputs.gradients(
        native("autograd.pull_back", recorded, pairGradients("vjp", form, gradients)),
      ),
    );
  const dispose = (): void => {
    recorded.dispose();
  };
  return Object.assign(pullback, { dispose, [Symbol.dispose]: dispose });
}

/** `body(...primals)`, and its pullback. With a last `{has_aux: true}`, `aux` comes third. */
export function vjp<Primals extends unknown[], Result, Aux>(
  body: (...primals: Primals) => readonly [Result, Aux],
  ...rest: [...NoInfer<Primals>, { has_aux: true }]
): [Result, Pullback<Result, Primals>, Aux];
export function vjp<Primals extends unknown[], Result>(
  body: (...primals: Primals) => Result,
  ...primals: Primals
): [Result, Pullback<Result, Primals>];
export function vjp(body: unknown, ...primals: unknown[]): unknown[] {
  const call = synchronous("vjp", body);
  // A boolean has no gradient, so these options cannot be a primal.
  const last = primals.at(-1);
  const options = isPlainObject(last) && typeof last.has_aux === "boolean" ? primals.pop() : {};
  const { has_aux } = withDefaults("vjp", options, { has_aux: false });
  return tidy(() => {
    using inputs = new Inputs("vjp", primals);
    let parts: unknown[] = [];
    const forward = (arrays: NDArray[]): NDArray[] => {
      parts = splitAux("vjp", call(...inputs.withArrays(arrays)), has_aux);
      const [outputs] = takeArrays(parts[0]);
      if (outputs.length > 0) return outputs;
      throw new DTypeError(
        `vjp: the function gave ${kindOf(parts[0])} with no array. Return the arrays that it computes.`,
      );
    };
    const recorded = native<Handle>("autograd.record", forward, inputs.arrays, inputs.handles);
    const [result, ...aux] = parts;
    return [result, pullbackOf(recorded, inputs, result), ...aux];
  });
}
