import { native, type Handle } from "./bridge.js";
import type { DTypeLike } from "./dtypes.js";
import { DTypeError } from "./errors.js";
import type { NDArray, Operand } from "./ndarray.js";
import { checkOptions } from "./options.js";
import { isPlainObject } from "./trees.js";

export interface ShaderOptions {
  /** For errors. By default that of the entry point. */
  name?: string;
  /** Needed only if there are several. */
  entry_point?: string;
}

export interface Output {
  shape: readonly number[];
  /** By default the binding's own. */
  dtype?: DTypeLike;
  /** If false, the shader must write every element. */
  zeroed?: boolean;
}

export interface Launch {
  /** Threads along x, y and z. By default one for each element of the largest array. */
  grid?: number | readonly number[];
  /** The grid counted in workgroups, in place of `grid`. */
  groups?: number | readonly number[];
  /** New arrays for the last of the writable bindings, which then take no argument. */
  outputs?: readonly Output[];
}

/** A compute shader in raw WGSL. It runs only on WebGPU. */
export class Shader implements Disposable {
  readonly #handle: Handle;
  readonly name: string;
  /** What it takes, such as "x: f32[], y: writable f32[], params: (f32, u32)". */
  readonly signature: string;

  private constructor(source: string, { name = "", entry_point = "" }: ShaderOptions) {
    const parts = native<[Handle, string, string]>("shader.new", source, name, entry_point);
    [this.#handle, this.name, this.signature] = parts;
  }

  /** Faults in its declarations throw here. One within a function rejects the read of a result. */
  static wgsl(source: string, options: ShaderOptions = {}): Shader {
    checkOptions("Shader.wgsl", options, { name: "string", entry_point: "string" });
    return new Shader(source, options);
  }

  /**
   * The arguments fill the bindings in their order: an array for a storage buffer, and a number for
   * each field of a uniform. Gives a lazy array for each writable binding; those that were passed
   * do not change.
   */
  call(args: readonly (Operand | readonly number[])[], launch: Launch = {}): NDArray[] {
    const { grid, groups, outputs = [], ...unknown } = launch;
    if (!Array.isArray(args) || !isPlainObject(launch) || Object.keys(unknown).length > 0) {
      throw new DTypeError(
        `${this.name}: call it as call([...arguments], {grid, groups, outputs}).`,
      );
    }
    for (const output of outputs) {
      checkOptions(this.name, output, { shape: "any", dtype: "string", zeroed: "boolean" });
    }
    const made = outputs.map(({ shape, dtype, zeroed = true }) => [shape, dtype, zeroed]);
    return native("shader.call", this.#handle, args.flat(), grid, groups, made);
  }

  dispose(): void {
    this.#handle.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
