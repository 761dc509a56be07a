export * as functional from "../generated/functional.js";
export * from "../generated/layers.js";
export { TransformerEncoder } from "./attention.js";
export { ModuleDict, ModuleList, Sequential } from "./containers.js";
export {
  BCELoss,
  BCEWithLogitsLoss,
  CrossEntropyLoss,
  L1Loss,
  MSELoss,
  NLLLoss,
  type Reduction,
} from "./losses.js";
export { Module, type IncompatibleKeys } from "./module.js";
export { Parameter } from "./parameter.js";
