// What comes between a backward pass and a step: clipping, and loss scaling.

import { native, type Handle } from "../bridge.js";
import type { DeviceName } from "../dtypes.js";
import { DTypeError } from "../errors.js";
import { NDArray } from "../ndarray.js";
import { kindOf, withDefaults } from "../options.js";
import { putArrays, takeArrays } from "../outlines.js";
import { tidy } from "../tidy.js";
import { mapLeaves } from "../trees.js";
import { synchronous } from "./arguments.js";
import { value_and_grad, type GradOptions } from "./grad.js";
import { Optimizer } from "./optimizers.js";
import type { Gradients } from "./selection.js";

function takeGradients(operation: string, gradients: unknown): [NDArray[], unknown] {
  mapLeaves(gradients, (leaf) => {
    if (leaf === null || leaf instanceof NDArray) return;
    throw new DTypeError(`${operation}: ${kindOf(leaf)} is not a gradient. Pass what grad gave.`);
  });
  return takeArrays(gradients);
}

/** New gradients, scaled down to a joint Euclidean norm of `max_norm`, and their norm before. */
export function clip_grad_norm<Tree>(gradients: Tree, max_norm: number): [Tree, NDArray] {
  const [arrays, outline] = takeGradients("clip_grad_norm", gradients);
  const [clipped, norm] = native<[NDArray[], NDArray]>("optim.clip_norm", arrays, max_norm);
  return [putArrays(outline, clipped) as Tree, norm];
}

/** New gradients, with each element clipped to [-clip_value, clip_value]. */
export function clip_grad_value<Tree>(gradients: Tree, clip_value: number): Tree {
  const [arrays, outline] = takeGradients("clip_grad_value", gradients);
  return putArrays(outline, native("optim.clip_value", arrays, clip_value)) as Tree;
}

export interface LossScalerOptions {
  init_scale?: number;
  growth_factor?: number;
  backoff_factor?: number;
  growth_interval?: number;
  device?: DeviceName | null;
}

/** In the order in which C++ takes them. */
const scalerDefaults: Required<LossScalerOptions> = {
  init_scale: 65536,
  growth_factor: 2,
  backoff_factor: 0.5,
  growth_interval: 2000,
  device: null,
};

/** Keeps small gradients from vanishing in float16, by the rule of torch.amp.GradScaler. */
export class LossScaler implements Disposable {
  /** @internal */
  readonly handle: Handle;

  constructor(options?: LossScalerOptions) {
    const chosen = withDefaults("LossScaler", options, scalerDefaults);
    this.handle = native("scaler.new", ...Object.values(chosen));
  }

  /** As `weft.value_and_grad`, with the backward pass scaled. No result is left scaled. */
  readonly value_and_grad = ((body: unknown, options?: GradOptions) => {
    const call = synchronous("grad", body);
    const amplified = (...args: unknown[]) => this.#amplify(call(...args)) as NDArray;
    const both = value_and_grad(amplified, options as GradOptions & { has_aux?: false });
    const unscale = (one: unknown) => one && native<NDArray>("scaler.unscale", this.handle, one);
    return (...args: unknown[]) =>
      tidy(() => {
        const [result, scaled] = both(...args);
        return [result, mapLeaves(scaled, unscale)];
      });
  }) as typeof value_and_grad;

  /**
   * Takes the optimizer's step if all gradients are finite, and adjusts the scale. The device
   * decides, so nothing waits. It gives whether the step was taken.
   */
  step(optimizer: Optimizer, gradients: Gradients): NDArray {
    if (!(optimizer instanceof Optimizer)) {
      throw new DTypeError("LossScaler: call it as step(optimizer, gradients).");
    }
    const ordered = optimizer.inOrder(gradients);
    return tidy(() => native<NDArray>("scaler.step", this.handle, optimizer.handle, ordered));
  }

  /** What the next backward pass is multiplied by, as a new array. */
  get scale(): NDArray {
    return native("scaler.scale", this.handle);
  }

  /** The scale, and the finite steps since it last changed. */
  state_dict(): Record<string, NDArray> {
    return native("scaler.state_dict", this.handle);
  }
  /** If a key or a shape differs, it throws and changes nothing. */
  load_state_dict(state: Record<string, NDArray>): void {
    native("scaler.load_state_dict", this.handle, state);
  }

  dispose(): void {
    this.handle.dispose();
  }
  [Symbol.dispose](): void {
    this.dispose();
  }

  /** `value_and_grad` explains what is wrong with anything but a loss, or a pair with one. */
  #amplify(result: unknown): unknown {
    if (result instanceof NDArray) return native("scaler.amplify", this.handle, result);
    if (!Array.isArray(result)) return result;
    return result.map((part: unknown, place) => (place === 0 ? this.#amplify(part) : part));
  }
}
