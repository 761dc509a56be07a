// What `init` takes.
import { ValueError } from "./errors.js";
import type { WasmSource } from "./wasm.js";

export interface InitOptions {
  /** "auto" takes WebGPU if it works, and else the CPU. "webgpu" rejects instead. */
  device?: "auto" | "webgpu" | "cpu";
  /** "high-performance" by default. */
  powerPreference?: GPUPowerPreference;
  /** "portable" keeps to WebGPU's default limits, with no optional feature. */
  limits?: "adapter" | "portable";
  /** The most bytes that arrays may take on the device. */
  memoryLimit?: number;
  /** Your own device, to share buffers with. */
  gpuDevice?: GPUDevice;
  /** By default `weft.wasm` beside this script. */
  wasm?: WasmSource;
}

const choices = {
  device: ["auto", "webgpu", "cpu"],
  limits: ["adapter", "portable"],
  powerPreference: ["high-performance", "low-power"],
};
/** A device is opened with these, and keeps them. */
export const deviceOptions = ["powerPreference", "limits", "memoryLimit", "gpuDevice"] as const;

export function checkInitOptions(options: InitOptions): void {
  const known = ["device", ...deviceOptions, "wasm"];
  for (const [name, value] of Object.entries(options) as [string, unknown][]) {
    if (!known.includes(name)) {
      throw new ValueError(`init: there is no option '${name}'. Use: ${known.join(", ")}.`);
    }
    const allowed = (choices as Record<string, unknown[] | undefined>)[name];
    if (value !== undefined && allowed?.includes(value) === false) {
      throw new ValueError(
        `init: ${name} cannot be ${JSON.stringify(value)}. Use: ${allowed.join(", ")}.`,
      );
    }
  }
  const { memoryLimit = 1, gpuDevice, device } = options;
  if (!Number.isSafeInteger(memoryLimit) || memoryLimit <= 0) {
    throw new ValueError(`init: memoryLimit is ${memoryLimit}. Give a whole number of bytes.`);
  }
  if (gpuDevice && device === "cpu") throw new ValueError("init: the CPU takes no gpuDevice.");
}
