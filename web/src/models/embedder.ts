import { type Handle, native } from "../bridge.js";
import { ValueError } from "../errors.js";
import type { NDArray } from "../ndarray.js";
import { checkOptions, pickOptions } from "../options.js";
import { type BatchOptions, batchOptionTypes, type Progress, runBatches } from "./batches.js";
import {
  LoadedModel,
  loadModel,
  type LoadOptions,
  optionTypesFor,
  type WeightType,
  withModel,
} from "./loading.js";
import type { ModelSource } from "./sources.js";

export interface EmbedderInfo {
  architecture: string;
  dtype: WeightType;
  dimension: number;
  /** In tokens. A longer text is cut, with a warning on the console. */
  maxLength: number;
}

/** Turns texts into vectors, as sentence-transformers does. */
export class Embedder extends LoadedModel {
  readonly info: EmbedderInfo;

  private constructor(handle: Handle) {
    super(handle);
    this.info = native("embedder.info", handle);
  }

  static async fromPretrained(source: ModelSource, options: LoadOptions = {}): Promise<Embedder> {
    return new Embedder(await loadModel("embedder.read", source, options));
  }

  /** float32 of shape (texts, dimension), or (dimension) for one string. */
  async embed(texts: string | readonly string[], options: BatchOptions = {}): Promise<NDArray> {
    checkOptions("embed", options, batchOptionTypes);
    const list = [texts].flat();
    if (!list.every((text) => typeof text === "string"))
      throw new ValueError("embed: give a text or a list of texts.");
    const shape =
      typeof texts === "string" ? [this.info.dimension] : [list.length, this.info.dimension];
    return runBatches(
      options,
      (batchSize, report) => native("embedder.start", this.handle, list, batchSize, report),
      (run) => native<NDArray>("embedder.finish", run, shape),
    );
  }
}

/** `Embedder.embed`. A model that is not loaded yet is loaded for this call alone. */
export async function embed(
  model: Embedder | ModelSource,
  texts: string | readonly string[],
  options: BatchOptions<Progress> & Omit<LoadOptions, "onProgress"> = {},
): Promise<NDArray> {
  checkOptions("embed", options, optionTypesFor(model, batchOptionTypes));
  const own = pickOptions<BatchOptions>(options, batchOptionTypes);
  return withModel(Embedder, model, options, (loaded) => loaded.embed(texts, own));
}
