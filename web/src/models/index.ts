export type { BatchOptions, Progress, RunProgress } from "./batches.js";
export { type CachedModel, listCache } from "./cache.js";
export {
  Classifier,
  type ClassifierInfo,
  type ClassifierInput,
  classify,
  type ClassifyOptions,
  type Prediction,
  type TextPair,
} from "./classifier.js";
export { embed, Embedder, type EmbedderInfo } from "./embedder.js";
export { ExportedFunction, type ExportSignature, loadExported } from "./exported.js";
export {
  chat,
  type ChatOptions,
  generate,
  type GenerateOptions,
  LanguageModel,
  type LanguageModelInfo,
  type Message,
} from "./language-model.js";
export type { LoadOptions, LoadProgress } from "./loading.js";
export { clearCache, type ModelSource } from "./sources.js";
export type { Generation, TextStream } from "./text-stream.js";
