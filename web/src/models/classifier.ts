import { type Handle, native } from "../bridge.js";
import { ValueError } from "../errors.js";
import { checkOptions, type OptionTypes, pickOptions } from "../options.js";
import {
  type BatchOptions,
  batchOptionTypes,
  type Progress,
  runBatches,
  type RunProgress,
} from "./batches.js";
import { type ImageInput, readPixels } from "./images.js";
import {
  LoadedModel,
  loadModel,
  type LoadOptions,
  optionTypesFor,
  type WeightType,
  withModel,
} from "./loading.js";
import type { ModelSource } from "./sources.js";

export interface Prediction {
  label: string;
  score: number;
}

/** Two texts that are judged together, such as a query and a passage. */
export interface TextPair {
  text: string;
  textPair: string;
}

/** A string is a text to a text model, and a URL to an image model. */
export type ClassifierInput = string | TextPair | ImageInput;

export interface ClassifyOptions<Reported = RunProgress> extends BatchOptions<Reported> {
  /** The most labels for each input: 5 by default, and null for all. */
  topK?: number | null | undefined;
}

export interface ClassifierInfo {
  architecture: string;
  dtype: WeightType;
  labels: string[];
  takesImages: boolean;
}

/** The labels, best first: one list for one input, and a list of lists for a list. */
export type Predictions<Input> = Input extends readonly unknown[] ? Prediction[][] : Prediction[];

const classifyOptionTypes: OptionTypes<ClassifyOptions> = { ...batchOptionTypes, topK: "any" };

const placeOf = (index: number, all: unknown[]): string =>
  `input ${String(index + 1)} of ${String(all.length)}`;

function textsOf(input: unknown, index: number, all: unknown[]): string[] {
  const { text, textPair } = Object(input) as Partial<TextPair>;
  if (typeof input === "string") return [input];
  if (typeof text === "string" && typeof textPair === "string") return [text, textPair];
  throw new ValueError(
    `classify: this model classifies text, and ${placeOf(index, all)} is no string or {text, textPair}.`,
  );
}

/** Labels images or texts, as transformers' pipelines do. */
export class Classifier extends LoadedModel {
  readonly info: ClassifierInfo;

  private constructor(handle: Handle) {
    super(handle);
    this.info = native("classifier.info", handle);
  }

  static async fromPretrained(source: ModelSource, options: LoadOptions = {}): Promise<Classifier> {
    return new Classifier(await loadModel("classifier.read", source, options));
  }

  async classify<Input extends ClassifierInput | readonly ClassifierInput[]>(
    inputs: Input,
    options: ClassifyOptions = {},
  ): Promise<Predictions<Input>> {
    checkOptions("classify", options, classifyOptionTypes);
    const { topK = 5 } = options;
    const list = [inputs].flat() as ClassifierInput[];
    const images: Handle[] = [];
    try {
      // Only one image at a time is held at its full size.
      for (const [index, input] of this.info.takesImages ? list.entries() : []) {
        images.push(await this.fit(input as ImageInput, placeOf(index, list), options.signal));
      }
      const prepared = this.info.takesImages ? images : list.map(textsOf);
      const results = await runBatches(
        options,
        (batchSize, report) =>
          native("classifier.start", this.handle, prepared, batchSize, report, topK),
        (run) => native<Prediction[][]>("classifier.finish", run, topK),
      );
      return (Array.isArray(inputs) ? results : results[0]) as Predictions<Input>;
    } finally {
      for (const image of images) image.dispose();
    }
  }

  private async fit(input: ImageInput, place: string, signal?: AbortSignal): Promise<Handle> {
    signal?.throwIfAborted();
    const { data, width, height } = await readPixels(input, place, signal);
    const channels = Math.round(data.length / (width * height)) || 0;
    return native("classifier.fit", this.handle, data, height, width, channels);
  }
}

/** `Classifier.classify`. A model that is not loaded yet is loaded for this call alone. */
export async function classify<Input extends ClassifierInput | readonly ClassifierInput[]>(
  model: Classifier | ModelSource,
  inputs: Input,
  options: ClassifyOptions<Progress> & Omit<LoadOptions, "onProgress"> = {},
): Promise<Predictions<Input>> {
  checkOptions("classify", options, optionTypesFor(model, classifyOptionTypes));
  const own = pickOptions<ClassifyOptions>(options, classifyOptionTypes);
  return withModel(Classifier, model, options, (loaded) => loaded.classify(inputs, own));
}
