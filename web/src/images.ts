// Arrays from and to the browser's images.

import { asarray } from "./creation.js";
import { status } from "./device.js";
import { DTypeError, ValueError } from "./errors.js";
import { concat, full } from "./generated/functions.js";
import type { NDArray } from "./ndarray.js";
import { keep, tidy } from "./tidy.js";
import { copyImage } from "./webgpu/sharing.js";

/** ImageData, or an object like it where there is none, as in Node. */
export interface Pixels {
  data: Uint8ClampedArray | Uint8Array;
  width: number;
  height: number;
}

export type ImageSource =
  | Pixels
  | ImageBitmap
  | VideoFrame
  | HTMLVideoElement
  | HTMLImageElement
  | HTMLCanvasElement
  | OffscreenCanvas;

type Drawable = Exclude<ImageSource, Pixels>;

function sizeOf(source: Drawable): [number, number] {
  if ("videoWidth" in source)
    return source.readyState < 2 ? [0, 0] : [source.videoWidth, source.videoHeight];
  if ("naturalWidth" in source) return [source.naturalWidth, source.naturalHeight];
  if ("displayWidth" in source) return [source.displayWidth, source.displayHeight];
  return [source.width, source.height];
}

function drawn(source: Drawable, width: number, height: number, willReadFrequently: boolean) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently });
  if (!context)
    throw new ValueError(`fromImage: there is no canvas of ${width} by ${height} pixels.`);
  context.drawImage(source, 0, 0, width, height);
  return context;
}

function copyOnGpu(source: Drawable, width: number, height: number): NDArray {
  try {
    return copyImage(source, width, height);
  } catch (error) {
    // A browser that cannot hand its decoder's frames to WebGPU can still draw them.
    if (!(error instanceof DOMException) || error.name === "SecurityError") throw error;
    return copyImage(drawn(source, width, height, false).canvas, width, height);
  }
}

function fromPixels({ data, width, height }: Pixels): NDArray {
  if (ArrayBuffer.isView(data) && (data.BYTES_PER_ELEMENT as unknown) === 1) {
    return asarray(data, { shape: [height, width, 4], dtype: "uint8" });
  }
  throw new DTypeError("fromImage: its data must be bytes. For other types, use asarray.");
}

/**
 * The pixels as uint8 of shape (height, width, 4). On WebGPU they stay on the GPU; on the CPU they
 * pass through a canvas. A video frame may be closed as soon as this returns.
 */
export function fromImage(source: ImageSource): NDArray {
  if (Object(source) !== source)
    throw new DTypeError("fromImage: give an image, a canvas or a video frame.");
  if ("data" in source) return fromPixels(source);
  const [width, height] = sizeOf(source);
  if (!width || !height) {
    throw new ValueError(
      "fromImage: it has no pixels. Wait until it has loaded, and close it only after.",
    );
  }
  if (status().device === "webgpu") return copyOnGpu(source, width, height);
  return fromImage(drawn(source, width, height, true).getImageData(0, 0, width, height));
}

function asRgba(image: NDArray): NDArray {
  const [height = 0, width = 0, channels = 1] = image.shape;
  if (![2, 3].includes(image.ndim) || ![1, 3, 4].includes(channels) || image.size === 0) {
    throw new ValueError(
      `toImageData: shape (${image.shape.join(", ")}) is no image. Give (height, width), or that ` +
        "with a last axis of 1, 3 or 4.",
    );
  }
  const isFraction = image.dtype.includes("float") || image.dtype === "bool";
  const levels = isFraction ? image.astype("float32").mul(255).round() : image.astype("float32");
  const bytes = levels.clip(0, 255).astype("uint8").reshape([height, width, channels]);
  if (channels === 4) return bytes;
  const opaque = full([height, width, 1], 255, { dtype: "uint8", device: image.device });
  return concat([bytes.broadcast_to([height, width, 3]), opaque], { axis: 2 });
}

/** Takes grey, RGB or RGBA with the channels last: integers from 0 to 255, or floats from 0 to 1. */
export async function toImageData(image: NDArray): Promise<ImageData> {
  using rgba = keep(tidy(() => asRgba(image)));
  const [height, width] = rgba.shape as [number, number];
  const data = new Uint8ClampedArray((await rgba.bytes()).buffer);
  return "ImageData" in globalThis
    ? new ImageData(data, width, height)
    : { data, width, height, colorSpace: "srgb" };
}
