// Copies between arrays and the application's own buffers and images, all on the GPU.

import { native, whenReady } from "../bridge.js";
import { requireGpu } from "../device.js";
import type { DTypeLike } from "../dtypes.js";
import { ValueError } from "../errors.js";
import type { NDArray } from "../ndarray.js";
import { checkOptions } from "../options.js";
import { keep, tidy } from "../tidy.js";
import type { Buffer } from "./resources.js";

const wordBytes = 4;
const rowAlignment = 256;

const roundUp = (count: number, unit: number) => Math.ceil(count / unit) * unit;

function checkRange(operation: string, buffer: GPUBuffer, offset: number, bytes: number): void {
  if (offset >= 0 && offset % wordBytes === 0 && offset + bytes <= buffer.size) return;
  throw new ValueError(
    `${operation}: ${bytes} bytes at offset ${offset} do not fit a buffer of ${buffer.size}. ` +
      "Copies move whole words of 4 bytes.",
  );
}

function checkUsage(operation: string, buffer: GPUBuffer, usage: "COPY_SRC" | "COPY_DST"): void {
  if (!(buffer instanceof GPUBuffer) || (buffer.usage & GPUBufferUsage[usage]) === 0) {
    throw new ValueError(`${operation}: it needs a GPUBuffer with the usage ${usage}.`);
  }
}

/** A new array, which `fill` records the commands for. */
function filled(
  operation: string,
  shape: readonly number[],
  dtype: DTypeLike,
  fill: (encoder: GPUCommandEncoder, target: GPUBuffer, bytes: number) => void,
): NDArray {
  const gpu = requireGpu(operation);
  return tidy(() => {
    const [array, buffer] = native<[NDArray, Buffer | null]>(
      "sharing.blank",
      operation,
      shape,
      dtype,
    );
    if (!buffer) return array;
    void gpu.submit((encoder) => {
      fill(encoder, buffer.gpu, roundUp(array.nbytes, wordBytes));
      return [{ sources: [], targets: [buffer] }];
    });
    return array;
  });
}

/**
 * Copies row-major elements out of a buffer of `gpuDevice()`, after the work that has been
 * submitted. The buffer needs the usage COPY_SRC, and may be changed or destroyed at once.
 */
export function fromGPUBuffer(
  buffer: GPUBuffer,
  shape: readonly number[],
  dtype: DTypeLike = "float32",
  options: { offset?: number } = {},
): NDArray {
  checkOptions("fromGPUBuffer", options, { offset: "integer" });
  const { offset = 0 } = options;
  return filled("fromGPUBuffer", shape, dtype, (encoder, target, bytes) => {
    checkUsage("fromGPUBuffer", buffer, "COPY_SRC");
    checkRange("fromGPUBuffer", buffer, offset, bytes);
    encoder.copyBufferToBuffer(buffer, offset, target, 0, bytes);
  });
}

export interface BufferTarget {
  /** By default a new one, which is yours to destroy. */
  buffer?: GPUBuffer;
  offset?: number;
  /** For a new buffer. STORAGE, VERTEX and COPY_SRC by default. */
  usage?: GPUBufferUsageFlags;
}

/** Copies the row-major elements into a buffer. Work that is submitted afterwards sees them. */
export async function toGPUBuffer(array: NDArray, target: BufferTarget = {}): Promise<GPUBuffer> {
  const gpu = requireGpu("toGPUBuffer");
  if (target instanceof GPUBuffer) {
    throw new ValueError("toGPUBuffer: name the buffer, as in toGPUBuffer(array, {buffer}).");
  }
  checkOptions("toGPUBuffer", target, { buffer: "object", offset: "integer", usage: "integer" });
  const { STORAGE, VERTEX, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const { offset = 0, usage = STORAGE | VERTEX | COPY_SRC } = target;
  using dense = keep(native<NDArray>("sharing.dense", array));
  const [source, start] = await whenReady(() => native<[Buffer, number]>("sharing.expose", dense));
  const bytes = roundUp(dense.nbytes, wordBytes);
  const buffer =
    target.buffer ?? gpu.device.createBuffer({ size: offset + bytes, usage: usage | COPY_DST });
  checkUsage("toGPUBuffer", buffer, "COPY_DST");
  checkRange("toGPUBuffer", buffer, offset, bytes);
  const failure = await gpu.submit((encoder) => {
    encoder.copyBufferToBuffer(source.gpu, start, buffer, offset, bytes);
    return [{ sources: [source], targets: [] }];
  });
  const fault = gpu.lost ?? failure;
  if (!fault) return buffer;
  if (!target.buffer) buffer.destroy();
  throw fault;
}

/** The pixels as uint8 of shape (height, width, 4), by way of a texture. */
export function copyImage(
  source: GPUCopyExternalImageSource,
  width: number,
  height: number,
): NDArray {
  const { device } = requireGpu("fromImage");
  const { COPY_SRC, COPY_DST, RENDER_ATTACHMENT } = GPUTextureUsage;
  const bytesPerRow = roundUp(4 * width, rowAlignment);
  const size = [width, height];
  let texture: GPUTexture | undefined;
  try {
    using padded = filled("fromImage", [height, bytesPerRow / 4, 4], "uint8", (encoder, buffer) => {
      const usage = COPY_SRC | COPY_DST | RENDER_ATTACHMENT;
      texture = device.createTexture({ size, format: "rgba8unorm", usage });
      device.queue.copyExternalImageToTexture({ source }, { texture }, size);
      encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow }, size);
    });
    return padded.get(":", { stop: width });
  } finally {
    texture?.destroy();
  }
}
