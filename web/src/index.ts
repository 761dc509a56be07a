/// <reference types="@webgpu/types" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />

export { compile } from "./compile.js";
export * from "./constants.js";
export * as kernel from "./control.js";
export { asarray, fromBytes, type ArrayData, type ArrayOptions } from "./creation.js";
export {
  deviceReport,
  gpuDevice,
  init,
  isInitialized,
  memory,
  status,
  synchronize,
  type DeviceReport,
  type MemoryUsage,
  type Status,
} from "./device.js";
export {
  bfloat16,
  bool,
  float16,
  float32,
  float64,
  int32,
  int64,
  int8,
  uint32,
  uint8,
  type DeviceName,
  type DType,
  type DTypeLike,
  type TypedArray,
} from "./dtypes.js";
export {
  AxisError,
  Cancelled,
  DeviceError,
  DTypeError,
  IndexError,
  IoError,
  MemoryError,
  OverflowError,
  TimeoutError,
  ValueError,
  WeftError,
} from "./errors.js";
export * from "./generated/functions.js";
export * as random from "./random.js";
export { fromImage, toImageData, type ImageSource, type Pixels } from "./images.js";
export type { Index, Slice } from "./indexing.js";
export type { InitOptions } from "./init-options.js";
export { map } from "./kernel.js";
export {
  evaluate as eval,
  explain,
  NDArray,
  type Explanation,
  type NestedList,
  type Operand,
} from "./ndarray.js";
export * from "./models/index.js";
export * as nn from "./nn/index.js";
export { Shader, type Launch, type ShaderOptions } from "./shader.js";
export { dispose, keep, tidy } from "./tidy.js";
export * from "./training/index.js";
export { Variable } from "./variable.js";
export { isWebGPUAvailable, type AdapterInfo } from "./webgpu/adapter.js";
export { fromGPUBuffer, toGPUBuffer, type BufferTarget } from "./webgpu/sharing.js";
