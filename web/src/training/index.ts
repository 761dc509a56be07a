export { grad, value_and_grad, vjp, type GradOptions, type Pullback } from "./grad.js";
export type { Gradient } from "./inputs.js";
export * as optim from "./optim.js";
export { autocast, checkpoint, custom_vjp } from "./scopes.js";
