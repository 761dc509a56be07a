import { type Handle, native } from "../bridge.js";
import { NDArray } from "../ndarray.js";
import { type FileOptions, LoadedModel, loadExportFile } from "./loading.js";

export interface ExportEntry {
  name: string;
  shape: number[];
  dtype: NDArray["dtype"];
}

export interface ExportSignature {
  inputs: ExportEntry[];
  outputs: ExportEntry[];
}

export type ExportResult = NDArray | NDArray[] | Record<string, NDArray>;

/** A function that `weft.export` saved, with its weights on the device. */
export class ExportedFunction extends LoadedModel {
  /** The shapes and types that it takes. All have the same names. */
  readonly signatures: ExportSignature[];
  private readonly form: "array" | "tuple" | "dict";

  /** @internal */
  constructor(handle: Handle) {
    super(handle);
    const info = native<{ signatures: ExportSignature[]; form: "array" | "tuple" | "dict" }>(
      "exported.info",
      handle,
    );
    ({ signatures: this.signatures, form: this.form } = info);
  }

  /**
   * Takes arrays in order, or one object that names them. It gives what the function gave in
   * Python: an array, a list or an object. The work is queued, and not waited for.
   */
  run(...inputs: NDArray[] | [Record<string, NDArray>]): ExportResult {
    const areNamed = inputs.length === 1 && !(inputs[0] instanceof NDArray);
    const outputs = native<[NDArray, ...NDArray[]]>(
      "exported.run",
      this.handle,
      areNamed ? inputs[0] : inputs,
    );
    if (this.form !== "dict") return this.form === "array" ? outputs[0] : outputs;
    const entries = this.signatures[0]?.outputs ?? [];
    return Object.fromEntries(
      outputs.map((output, index) => [entries[index]?.name ?? index, output]),
    );
  }
}

/** Loads a file that `weft.export` wrote, from its URL or a `File`. */
export async function loadExported(
  source: string | URL | Blob,
  options: FileOptions = {},
): Promise<ExportedFunction> {
  return new ExportedFunction(await loadExportFile(source, options));
}
