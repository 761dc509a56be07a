import { native, type Handle } from "../bridge.js";
import type { NDArray } from "../ndarray.js";
import { withDefaults } from "../options.js";
import { tidy } from "../tidy.js";
import { checkedSchedule, type Schedule } from "./schedules.js";
import { Selection, type Gradients, type Trainable } from "./selection.js";

/** A group's rates. A compiled step follows an assignment without a new trace. */
export interface Rates {
  lr: number;
  weight_decay: number;
}

interface OptimizerOptions {
  /** 0.001 by default. */
  lr?: number;
  /** Maps the steps taken so far to a factor for `lr`. */
  schedule?: Schedule | null;
}

export interface SGDOptions extends OptimizerOptions {
  momentum?: number;
  dampening?: number;
  weight_decay?: number;
  nesterov?: boolean;
}

export interface AdamWOptions extends OptimizerOptions {
  /** [0.9, 0.999] by default. */
  betas?: readonly [number, number];
  /** 1e-8 by default. */
  eps?: number;
  /** 0.01 by default. With 0 it is Adam. */
  weight_decay?: number;
}

/** Without a `group`, it reads the first and writes all. */
function ratesOf(optimizer: Handle, group?: number): Rates {
  const property = (isDecay: boolean): PropertyDescriptor => ({
    enumerable: true,
    get: () => native<number>("optim.rate", optimizer, isDecay, group ?? 0),
    set: (value: number) => {
      native("optim.set_rate", optimizer, isDecay, group, value);
    },
  });
  const rates = Object.defineProperties({}, { lr: property(false), weight_decay: property(true) });
  return Object.freeze(rates) as Rates;
}

/** The base of `SGD` and `AdamW`, which update each parameter in place, in one dispatch. */
export abstract class Optimizer implements Disposable {
  /** @internal */
  readonly handle: Handle;
  readonly #selection: Selection;

  /** @internal `defaults` are in the order in which C++ takes them. */
  protected constructor(kind: string, params: Trainable, options: unknown, defaults: object) {
    const { schedule, ...numbers } = withDefaults(kind, options, { ...defaults, schedule: null });
    const settings = [...Object.values(numbers), checkedSchedule(kind, schedule)];
    using selection = tidy(() => new Selection(kind, params));
    this.handle = native(`optim.${kind}`, selection.groups, ...settings);
    this.#selection = selection;
  }

  /** Queues the update. If a gradient does not fit, it throws and changes nothing. */
  step(gradients: Gradients): void {
    tidy(() => {
      native("optim.step", this.handle, this.inOrder(gradients));
    });
  }

  /** @internal */
  inOrder(gradients: Gradients): unknown[] {
    return this.#selection.inOrder(this.handle, gradients);
  }

  get param_groups(): Rates[] {
    return this.#selection.groups.map((_, group) => ratesOf(this.handle, group));
  }

  /** The first group's, without the schedule. Assigning sets every group's. */
  get lr(): number {
    return ratesOf(this.handle).lr;
  }
  set lr(value: number) {
    ratesOf(this.handle).lr = value;
  }

  /** The steps taken so far, as a new array. */
  get step_count(): NDArray {
    return native("optim.step_count", this.handle);
  }

  /** A group's learning rate for the next step, with the schedule's factor. */
  current_lr(group = 0): NDArray {
    return tidy(() => native<NDArray>("optim.current_lr", this.handle, group));
  }

  /** The counts, the moments, and each group's learning rate and weight decay. */
  state_dict(): Record<string, NDArray> {
    return native("optim.state_dict", this.handle);
  }
  /** If a key or a shape differs, it throws and changes nothing. */
  load_state_dict(state: Record<string, NDArray>): void {
    native("optim.load_state_dict", this.handle, state);
  }

  /** Frees its moments. The parameters stay the model's. */
  dispose(): void {
    this.handle.dispose();
  }
  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** torch.optim.SGD. */
export class SGD extends Optimizer {
  constructor(params: Trainable, options?: SGDOptions) {
    const defaults = { lr: 1e-3, momentum: 0, dampening: 0, weight_decay: 0, nesterov: false };
    super("SGD", params, options, defaults);
  }
}

/** torch.optim.AdamW. */
export class AdamW extends Optimizer {
  constructor(params: Trainable, options?: AdamWOptions) {
    const defaults = { lr: 1e-3, betas: [0.9, 0.999], eps: 1e-8, weight_decay: 1e-2 };
    super("AdamW", params, options, defaults);
  }
}
