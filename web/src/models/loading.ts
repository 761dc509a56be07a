/** Loading any kind of model: C++ names each piece of the weights, and this fetches it. */

import { type Handle, native } from "../bridge.js";
import { synchronize } from "../device.js";
import { IoError, ValueError } from "../errors.js";
import { checkOptions, type OptionTypes, pickOptions } from "../options.js";
import { ModelFiles, type Origin } from "./files.js";
import { connectHost } from "./host.js";
import { type HubOptions, type ModelSource, openFile, openFolder } from "./sources.js";
import { abortable, retrying } from "./waiting.js";

export interface LoadProgress {
  /** Each file that is not in the cache is downloaded, and then the weights go to the device. */
  stage: "downloading" | "loading";
  file: string;
  /** Bytes of the file, or while loading of all the weights. */
  done: number;
  /** 0 while it is unknown. */
  total: number;
}

export interface FileOptions {
  /** False neither reads nor fills the browser's cache. */
  cache?: boolean | undefined;
  onProgress?: ((progress: LoadProgress) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export type WeightType = "float32" | "float16" | "bfloat16";

export interface LoadOptions extends FileOptions, HubOptions {
  /** By default, the type that the checkpoint is stored in. */
  dtype?: WeightType | undefined;
  /** Without its tokenizer, a language model takes and gives only ids. */
  loadTokenizer?: boolean | undefined;
}

const fileOptionTypes: OptionTypes<FileOptions> = {
  cache: "boolean",
  onProgress: "function",
  signal: "object",
};

const loadOptionTypes: OptionTypes<LoadOptions> = {
  ...fileOptionTypes,
  dtype: "string",
  loadTokenizer: "boolean",
  revision: "string",
  token: "string",
  endpoint: "any",
};

interface Piece extends Omit<LoadProgress, "stage"> {
  offset: number;
  size: number;
}

/** The browser holds a copy of each piece until the GPU has taken it. */
const mostQueuedBytes = 64 << 20;

async function streamWeights(
  loading: Handle,
  files: ModelFiles,
  { onProgress, signal }: LoadOptions,
): Promise<void> {
  const next = (): Promise<Piece | null> =>
    retrying(() => native<Piece | null>("loading.next", loading), signal);
  let queued = 0;
  for (let piece = await next(); piece; piece = await next()) {
    const { file, offset, size, done, total } = piece;
    native("loading.write", loading, await files.read(file, offset, size));
    onProgress?.({ stage: "loading", file, done: done + size, total });
    queued += size;
    if (queued < mostQueuedBytes) continue;
    await abortable(synchronize(), signal);
    queued = 0;
  }
  await abortable(synchronize(), signal);
}

async function load(
  origin: Origin,
  options: LoadOptions,
  read: (loading: Handle) => Handle,
): Promise<Handle> {
  connectHost();
  const files = new ModelFiles(origin);
  const loading = native<Handle>(
    "loading.start",
    files.access(),
    options.dtype,
    options.loadTokenizer ?? true,
  );
  let model: Handle | undefined;
  try {
    model = await retrying(() => read(loading), options.signal);
    await streamWeights(loading, files, options);
    await origin.succeeded?.();
    return model;
  } catch (error) {
    model?.dispose();
    if (error instanceof IoError && !files.hasFailed) await origin.refused?.();
    throw error;
  } finally {
    loading.dispose();
  }
}

function reporting(options: LoadOptions): Parameters<typeof openFolder>[1] {
  return {
    ...options,
    report: (file, done, total) =>
      options.onProgress?.({ stage: "downloading", file, done, total }),
  };
}

/** `reader` is the native function that reads this kind of model's configs. */
export async function loadModel(
  reader: string,
  source: ModelSource,
  options: LoadOptions,
): Promise<Handle> {
  checkOptions("fromPretrained", options, loadOptionTypes);
  const origin = await openFolder(source, reporting(options));
  return load(origin, options, (loading) => native<Handle>(reader, loading));
}

export async function loadExportFile(
  source: string | URL | Blob,
  options: FileOptions,
): Promise<Handle> {
  checkOptions("loadExported", options, fileOptionTypes);
  const [origin, name] = await openFile(source, reporting(options));
  return load(origin, options, (loading) => native<Handle>("exported.read", loading, name));
}

/** Weights on the device. A generation or a batch that is running still finishes after `dispose`. */
export abstract class LoadedModel {
  /** @internal */
  protected constructor(protected readonly handle: Handle) {}

  /** Frees the weights. It is safe to call twice. */
  dispose(): void {
    this.handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** The options of a call that loads `model` first, unless it is loaded already. */
export function optionTypesFor(
  model: unknown,
  own: Record<string, string>,
): Record<string, string> {
  return model instanceof LoadedModel ? own : { ...own, ...loadOptionTypes };
}

/** Gives `use` the model. One that is loaded for it is disposed of afterwards. */
export async function withModel<Model extends LoadedModel, Result>(
  kind: {
    prototype: Model;
    fromPretrained(source: ModelSource, options: LoadOptions): Promise<Model>;
  },
  model: Model | ModelSource,
  options: LoadOptions,
  use: (loaded: Model) => Result | Promise<Result>,
): Promise<Result> {
  if (model instanceof LoadedModel) {
    if (Object.getPrototypeOf(model) === kind.prototype) return use(model);
    throw new ValueError(
      "The model was loaded for another task. Load it with the class that this call belongs to.",
    );
  }
  const loaded = await kind.fromPretrained(model, pickOptions(options, loadOptionTypes));
  try {
    return await use(loaded);
  } finally {
    loaded.dispose();
  }
}
