// Finding the browser's GPU, and what it says of itself.

import { DeviceError } from "../errors.js";

export interface AdapterInfo {
  vendor: string;
  architecture: string;
  device: string;
  description: string;
  /** It computes on the CPU, as SwiftShader does. */
  isSoftware: boolean;
}

const wantedFeatures: GPUFeatureName[] = ["shader-f16", "subgroups", "timestamp-query"];

function browserGpu(): GPU | undefined {
  return (globalThis as { navigator?: { gpu?: GPU } }).navigator?.gpu;
}

/** Whether this browser has WebGPU's API. It may still have no adapter: `init` finds that out. */
export function isWebGPUAvailable(): boolean {
  return browserGpu() !== undefined;
}

export function limitsOf({ limits }: GPUAdapter | GPUDevice): Record<string, number> {
  const values: Record<string, number> = {};
  // They are getters of the prototype, which Object.entries does not see.
  for (const name in limits) {
    const value: unknown = limits[name as keyof GPUSupportedLimits];
    if (typeof value === "number") values[name] = value;
  }
  return values;
}

export function describeAdapter(info: Partial<GPUAdapterInfo> = {}): AdapterInfo {
  const { vendor = "", architecture = "", device = "", description = "" } = info;
  const isSoftware = info.isFallbackAdapter === true || architecture === "swiftshader";
  return { vendor, architecture, device, description, isSoftware };
}

/** Opens the adapter with its own limits, or with `portable` the ones that every GPU has. */
export async function requestDevice(
  powerPreference: GPUPowerPreference,
  portable: boolean,
): Promise<GPUDevice> {
  const gpu = browserGpu();
  if (!gpu) {
    const isInsecure = (globalThis as { isSecureContext?: boolean }).isSecureContext === false;
    throw new DeviceError(
      isInsecure
        ? "WebGPU needs a page that is served over HTTPS or from localhost"
        : "navigator.gpu is missing, so there is no WebGPU here",
    );
  }
  const adapter = await gpu.requestAdapter({ powerPreference });
  if (!adapter) throw new DeviceError("the browser has WebGPU, but offers no adapter for this GPU");
  if (portable) return adapter.requestDevice({ label: "weft" });
  return adapter.requestDevice({
    label: "weft",
    requiredFeatures: wantedFeatures.filter((name) => adapter.features.has(name)),
    requiredLimits: limitsOf(adapter),
  });
}

/**
 * WGSL cannot ask for a size, so kernels use subgroups only where there is one. They also need
 * `subgroup_id`, which is a language feature of its own and came to browsers later.
 */
export function fixedSubgroupSize(device: GPUDevice): number | undefined {
  const { subgroupMinSize, subgroupMaxSize } = (device as Partial<GPUDevice>).adapterInfo ?? {};
  const isFixed = device.features.has("subgroups") && subgroupMinSize === subgroupMaxSize;
  const { wgslLanguageFeatures }: Partial<GPU> = browserGpu() ?? {};
  return isFixed && wgslLanguageFeatures?.has("subgroup_id") ? subgroupMinSize : undefined;
}
