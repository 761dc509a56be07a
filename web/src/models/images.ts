/** Pictures to pixels, by the browser's own decoders. */

import { IoError, ValueError } from "../errors.js";
import type { Pixels } from "../images.js";
import { toUrl } from "./sources.js";

/** A file, a URL, pixels with 1 to 4 channels, or anything that a canvas can draw. */
export type ImageInput = string | URL | Pixels | ImageBitmapSource;

function hasPixels(input: unknown): input is Pixels {
  const data = (input as Partial<Pixels> | null)?.data;
  return data instanceof Uint8Array || data instanceof Uint8ClampedArray;
}

async function fetchImage(url: URL, signal?: AbortSignal): Promise<Blob> {
  try {
    const response = await fetch(url, { signal: signal ?? null });
    if (!response.ok) throw new Error(`the server answered ${String(response.status)}`);
    return await response.blob();
  } catch (error) {
    signal?.throwIfAborted();
    throw new IoError(
      `classify: downloading ${url.href} failed (${String(error)}). This model classifies images.`,
      { cause: error },
    );
  }
}

async function decode(source: ImageBitmapSource, label: string): Promise<Pixels> {
  let bitmap: ImageBitmap | undefined;
  try {
    // Upright, and with the stored colours, as transformers reads a file.
    bitmap = await createImageBitmap(source, {
      colorSpaceConversion: "none",
      premultiplyAlpha: "none",
    });
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d", {
      willReadFrequently: true,
    });
    if (!context) throw new Error("it is too large for a canvas");
    context.drawImage(bitmap, 0, 0);
    return context.getImageData(0, 0, bitmap.width, bitmap.height);
  } catch (error) {
    throw new IoError(
      `classify: ${label} is not an image that this browser can read (${String(error)}). Use a JPEG or PNG.`,
      { cause: error },
    );
  } finally {
    bitmap?.close();
  }
}

/** `place` names an input that has no name of its own. */
export async function readPixels(
  input: ImageInput,
  place: string,
  signal?: AbortSignal,
): Promise<Pixels> {
  if (hasPixels(input)) return input;
  if (typeof createImageBitmap === "undefined") {
    throw new ValueError(
      `classify: only a browser decodes images. Give ${place} as {data, width, height}.`,
    );
  }
  if (typeof input === "string" || input instanceof URL) {
    return decode(await fetchImage(toUrl(input), signal), String(input));
  }
  return decode(input, input instanceof File ? `"${input.name}"` : place);
}
