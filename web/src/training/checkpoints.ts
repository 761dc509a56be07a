// Stopping a training run, and resuming it. The bytes are the file that Python and C++ write.

import { native } from "../bridge.js";
import { DTypeError } from "../errors.js";
import { connectHost } from "../models/host.js";
import type { NDArray } from "../ndarray.js";
import { handleOf, Module } from "../nn/module.js";
import { kindOf, withDefaults } from "../options.js";
import { tidy } from "../tidy.js";
import { isPlainObject } from "../trees.js";
import { LossScaler } from "./gradients.js";
import { Optimizer } from "./optimizers.js";

type Optimizers = Optimizer | readonly Optimizer[];
type Bytes = Uint8Array<ArrayBuffer>;

function partsOf(operation: string, model: unknown, optimizers: unknown, scaler: unknown) {
  connectHost(); // It parses the header's JSON.
  const listed = [optimizers].flat();
  const fits = model instanceof Module && (scaler === null || scaler instanceof LossScaler);
  if (fits && listed.every((one) => one instanceof Optimizer)) {
    return [handleOf(model), listed.map((one) => one.handle), scaler?.handle];
  }
  throw new DTypeError(
    `${operation}: it takes a module, an optimizer or a list of them, and then its options.`,
  );
}

function joined(pieces: Bytes[]): Bytes {
  const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

/**
 * These and the random state, as they are at the call, as one safetensors file. Training may go on
 * while the promise is pending.
 */
export async function save_checkpoint(
  model: Module,
  optimizer: Optimizers = [],
  options?: { scaler?: LossScaler | null; metadata?: Readonly<Record<string, string>> },
): Promise<Bytes> {
  const usual = { scaler: null, metadata: {} };
  const { scaler, metadata } = withDefaults("save_checkpoint", options, usual);
  if (!isPlainObject(metadata) || Object.values(metadata).some((one) => typeof one !== "string")) {
    throw new DTypeError("save_checkpoint: metadata must be text. Use String or JSON.stringify.");
  }
  const parts = partsOf("save_checkpoint", model, optimizer, scaler);
  const pieces = tidy(() => {
    const [header, arrays] = native<[Bytes, NDArray[]]>("checkpoint.layout", ...parts, metadata);
    return [Promise.resolve(header), ...arrays.map((array) => array.bytes())];
  });
  return joined(await Promise.all(pieces));
}

/**
 * Restores these and the random state, and gives the metadata. If `bytes` lacks one of them or does
 * not fit it, it throws and changes nothing.
 */
export function load_checkpoint(
  bytes: ArrayBuffer | ArrayBufferView,
  model: Module,
  optimizer: Optimizers = [],
  options?: { scaler?: LossScaler | null },
): Record<string, string> {
  if (!(bytes instanceof ArrayBuffer) && !ArrayBuffer.isView(bytes)) {
    throw new DTypeError(
      `load_checkpoint: got ${kindOf(bytes)}, not bytes. For a File or a Response, pass ` +
        "`await file.arrayBuffer()`.",
    );
  }
  const { scaler } = withDefaults("load_checkpoint", options, { scaler: null });
  return native(
    "checkpoint.resume",
    ...partsOf("load_checkpoint", model, optimizer, scaler),
    bytes,
  );
}
