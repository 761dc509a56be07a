// Starting Weft, choosing its device, and reporting on it.

import { load, native, whenReady, type Handle } from "./bridge.js";
import type { DeviceName } from "./dtypes.js";
import { DeviceError, messageOf, ValueError, WeftError } from "./errors.js";
import { checkInitOptions, deviceOptions, type InitOptions } from "./init-options.js";
import { isLoaded } from "./wasm.js";
import {
  describeAdapter,
  fixedSubgroupSize,
  limitsOf,
  requestDevice,
  type AdapterInfo,
} from "./webgpu/adapter.js";
import { Gpu } from "./webgpu/gpu.js";

export interface Status {
  state: "uninitialized" | "initializing" | "ready" | "lost" | "failed";
  /** Where new arrays go. */
  device: "webgpu" | "cpu" | null;
  /** Why that device was chosen, or what went wrong. */
  reason: string;
}

/** In bytes. */
export interface MemoryUsage {
  /** In live arrays. */
  used: number;
  /** Kept for reuse. */
  pooled: number;
  peak: number;
  /** WebGPU does not tell, so there it is `memoryLimit` or null. */
  total: number | null;
  /** In use in WebAssembly's memory, and the size of that memory. */
  wasmUsed: number;
  wasmSize: number;
}

export interface DeviceReport extends Status {
  id: DeviceName;
  name: string;
  /** Null on the CPU. */
  adapter: AdapterInfo | null;
  features: string[];
  limits: Record<string, number>;
  memory: MemoryUsage;
  counters: { dispatches: number; plansBuilt: number; kernelsCompiled: number };
}

const initializing: Status = {
  state: "initializing",
  device: null,
  reason: "init() has not finished",
};

let current: Status = { state: "uninitialized", device: null, reason: "init() was not called" };
let gpu: Gpu | undefined;
const openedWith: { webgpu?: InitOptions; cpu?: InitOptions } = {};
let lastInit: Promise<unknown> = Promise.resolve();

/** Makes a device that is open already the default one. */
function returnTo(device: "webgpu" | "cpu", options: InitOptions): void {
  const names = device === "cpu" ? (["memoryLimit"] as const) : deviceOptions;
  for (const name of names) {
    if (options[name] !== undefined && options[name] !== openedWith[device]?.[name]) {
      throw new ValueError(`init: ${device} is open with another ${name}. Give it the first time.`);
    }
  }
  native("device.choose", device);
}

async function checkKnownAnswers(opened: Handle): Promise<void> {
  using check = native<Handle>("device.start_check", opened);
  await whenReady(() => {
    native("device.finish_check", check);
  });
}

async function openGpu(options: InitOptions): Promise<void> {
  const { powerPreference = "high-performance", limits, memoryLimit, gpuDevice } = options;
  const device = gpuDevice ?? (await requestDevice(powerPreference, limits === "portable"));
  try {
    const binding = new Gpu(device);
    const snakeCaseLimits = Object.entries(limitsOf(device)).map(([name, value]) => [
      name.replace(/[A-Z]/g, "_$&").toLowerCase(),
      value,
    ]);
    using opened = native<Handle>(
      "device.open_gpu",
      binding.functions(),
      Object.fromEntries(snakeCaseLimits),
      describeAdapter(device.adapterInfo).isSoftware,
      fixedSubgroupSize(device),
      memoryLimit,
    );
    if (options.device !== "webgpu" && !gpuDevice) await checkKnownAnswers(opened);
    native("device.choose", opened);
    binding.onMemoryShort = () => {
      native("device.trim");
    };
    [gpu, openedWith.webgpu] = [binding, options];
  } catch (error) {
    if (!gpuDevice) device.destroy();
    throw error;
  }
}

async function chooseGpu(options: InitOptions): Promise<Status> {
  if (gpu && !gpu.lost) returnTo("webgpu", options);
  else await openGpu({ ...openedWith.webgpu, device: "auto", gpuDevice: undefined, ...options });
  const reason = describeAdapter(gpu?.device.adapterInfo).isSoftware
    ? "WebGPU is available, on an adapter that computes in software"
    : "WebGPU is available";
  return { state: "ready", device: "webgpu", reason };
}

function chooseCpu(options: InitOptions, reason: string): Status {
  if (openedWith.cpu || (gpu && options.memoryLimit === undefined)) {
    returnTo("cpu", options);
  } else {
    using opened = native<Handle>("device.open_cpu", options.memoryLimit);
    native("device.choose", opened);
  }
  openedWith.cpu ??= options;
  return { state: "ready", device: "cpu", reason };
}

async function choose(options: InitOptions): Promise<Status> {
  const device = options.gpuDevice ? "webgpu" : (options.device ?? "auto");
  if (device === "cpu") return chooseCpu(options, "the CPU was asked for");
  if (device === "auto" && current.device && status().state === "ready") {
    returnTo(current.device, options);
    return current;
  }
  try {
    return await chooseGpu(options);
  } catch (error) {
    if (error instanceof ValueError) throw error;
    if (device === "auto") return chooseCpu(options, messageOf(error));
    throw new DeviceError(
      `init: ${messageOf(error)}. Leave out \`device\` to fall back on the CPU.`,
      { cause: error },
    );
  }
}

async function start(options: InitOptions): Promise<DeviceReport> {
  const isFirst = current.device === null;
  if (isFirst) current = initializing;
  try {
    checkInitOptions(options);
    if (!isLoaded()) await load(options.wasm);
    current = await choose(options);
  } catch (error) {
    if (isFirst) current = { state: "failed", device: null, reason: messageOf(error) };
    throw error;
  }
  return deviceReport();
}

/**
 * Loads Weft and opens a device. Calling it again keeps that device, unless the call names the
 * other one, or the device was lost: then it opens a new one.
 */
export function init(options: InitOptions = {}): Promise<DeviceReport> {
  const started = lastInit.then(() => start(options));
  lastInit = started.catch(() => undefined);
  if (current.state === "uninitialized") current = initializing;
  return started;
}

/** Whether a device is open, which one, and why. It works before `init` too. */
export function status(): Status {
  const lost = current.device === "webgpu" ? gpu?.lost : undefined;
  return lost ? { ...current, state: "lost", reason: lost.message } : { ...current };
}

/** Whether `init` has opened a device, and that device is not lost. */
export function isInitialized(): boolean {
  return status().state === "ready";
}

/** The open device's name, features, limits, memory and counters. */
export function deviceReport(): DeviceReport {
  const own = native<Pick<DeviceReport, "id" | "features" | "limits" | "memory" | "counters">>(
    "device.describe",
    null,
  );
  const report = { ...status(), ...own, name: "WebAssembly SIMD", adapter: null };
  if (current.device !== "webgpu" || !gpu) return report;
  const adapter = describeAdapter(gpu.device.adapterInfo);
  const name = adapter.description || `${adapter.vendor} ${adapter.architecture}`.trim();
  const features = [...gpu.device.features].sort();
  return { ...report, name: name || "WebGPU", adapter, features, limits: limitsOf(gpu.device) };
}

/** The bytes in use on the device, and in WebAssembly. */
export function memory(): MemoryUsage {
  return deviceReport().memory;
}

/** Resolves when the GPU has done all the work that was queued. */
export async function synchronize(): Promise<void> {
  if (gpu?.lost && current.device === "cpu") return;
  native("device.flush");
  await gpu?.synchronize();
}

export function requireGpu(operation: string): Gpu {
  if (current.device === null)
    throw new WeftError("Weft is not initialized. Call `await init()` first.");
  if (!gpu)
    throw new DeviceError(
      `${operation}: it needs WebGPU, and Weft is on the CPU: ${current.reason}.`,
    );
  if (gpu.lost) throw gpu.lost;
  return gpu;
}

/** The device that Weft computes on. Buffers that go to and from arrays must belong to it. */
export function gpuDevice(): GPUDevice {
  return requireGpu("gpuDevice").device;
}
