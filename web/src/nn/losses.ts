// The losses of `nn.functional`, as modules.

import * as functional from "../generated/functional.js";
import { NDArray } from "../ndarray.js";
import { withDefaults } from "../options.js";
import { tidy } from "../tidy.js";
import { Module } from "./module.js";

export type Reduction = "mean" | "sum" | "none";

interface Reduced {
  reduction?: Reduction;
}
interface Weighted extends Reduced {
  weight?: NDArray | null;
}
interface OfClasses extends Weighted {
  ignore_index?: number;
}

type LossFunction = (input: NDArray, target: NDArray, options: object) => NDArray;

/** Its options are properties. Those that are arrays are buffers. */
export abstract class Loss extends Module {
  declare reduction: Reduction;
  readonly #compute: LossFunction;
  readonly #optionNames: string[];

  /** @internal */
  protected constructor(compute: LossFunction, options: unknown, defaults: object = {}) {
    const chosen = withDefaults(new.target.name, options, { ...defaults, reduction: "mean" });
    super();
    this.#compute = compute;
    this.#optionNames = Object.keys(chosen);
    for (const [name, value] of Object.entries<unknown>(chosen)) {
      if (value instanceof NDArray) this.register_buffer(name, value);
      else Object.assign(this, { [name]: value });
    }
  }

  override forward(input: NDArray, target: NDArray): NDArray {
    return tidy(() => {
      const options = this.#optionNames.map((name) => [name, Reflect.get(this, name)] as const);
      return this.#compute(input, target, Object.fromEntries(options));
    });
  }
}

/** The squared differences of two arrays of one shape. */
export class MSELoss extends Loss {
  constructor(options?: Reduced) {
    super(functional.mse_loss, options);
  }
}

/** The absolute differences of two arrays of one shape. */
export class L1Loss extends Loss {
  constructor(options?: Reduced) {
    super(functional.l1_loss, options);
  }
}

/** Of logarithms of probabilities, against class numbers. */
export class NLLLoss extends Loss {
  constructor(options?: OfClasses) {
    super(functional.nll_loss, options, { weight: null, ignore_index: -100 });
  }
}

/** Of logits (batch, classes, ...), against class numbers or probabilities. */
export class CrossEntropyLoss extends Loss {
  constructor(options?: OfClasses & { label_smoothing?: number }) {
    const defaults = { weight: null, ignore_index: -100, label_smoothing: 0 };
    super(functional.cross_entropy, options, defaults);
  }
}

/** Binary cross-entropy of probabilities. */
export class BCELoss extends Loss {
  constructor(options?: Weighted) {
    super(functional.binary_cross_entropy, options, { weight: null });
  }
}

/** Binary cross-entropy of logits, without overflow. */
export class BCEWithLogitsLoss extends Loss {
  constructor(options?: Weighted & { pos_weight?: NDArray | null }) {
    super(functional.binary_cross_entropy_with_logits, options, { weight: null, pos_weight: null });
  }
}
