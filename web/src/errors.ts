/** The base of Weft's errors. The message names the operation, the value and the way out. */
export class WeftError extends Error {
  override name = "WeftError";
}

/** A shape, axis or argument that the operation cannot take. */
export class ValueError extends WeftError {
  override name = "ValueError";
}

/** An axis that the array does not have. */
export class AxisError extends ValueError {
  override name = "AxisError";
}

/** An integer that the element type cannot hold. */
export class OverflowError extends ValueError {
  override name = "OverflowError";
}

/** An element type, or a kind of argument, that the operation or the device cannot take. */
export class DTypeError extends WeftError {
  override name = "DTypeError";
}

/** An index outside its axis. One that only the device can see rejects the read of the result. */
export class IndexError extends WeftError {
  override name = "IndexError";
}

/** Too little memory. The device stays usable, and the inputs stay whole. */
export class MemoryError extends WeftError {
  override name = "MemoryError";
}

/** A device that is missing, refuses some work, or was lost. */
export class DeviceError extends WeftError {
  override name = "DeviceError";
}

/** A file or a download that is missing, damaged or of a kind that Weft does not read. */
export class IoError extends WeftError {
  override name = "IoError";
}

export class TimeoutError extends WeftError {
  override name = "TimeoutError";
}

/** The work was asked to stop. */
export class Cancelled extends WeftError {
  override name = "Cancelled";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
