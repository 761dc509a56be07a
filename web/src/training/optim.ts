export { load_checkpoint, save_checkpoint } from "./checkpoints.js";
export {
  clip_grad_norm,
  clip_grad_value,
  LossScaler,
  type LossScalerOptions,
} from "./gradients.js";
export {
  AdamW,
  Optimizer,
  SGD,
  type AdamWOptions,
  type Rates,
  type SGDOptions,
} from "./optimizers.js";
export {
  cosine_decay,
  exponential_decay,
  linear_decay,
  step_decay,
  warmup,
  type Schedule,
} from "./schedules.js";
export type { Gradients, Group, Trainable } from "./selection.js";
