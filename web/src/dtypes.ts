// Element types, by NumPy's names, and the typed arrays that hold them.

export const bool = "bool";
export const uint8 = "uint8";
export const int8 = "int8";
export const uint32 = "uint32";
export const int32 = "int32";
export const int64 = "int64";
export const float16 = "float16";
export const bfloat16 = "bfloat16";
export const float32 = "float32";
/** Only the CPU has it. */
export const float64 = "float64";

/** In the order of C++'s DType. 16-bit floats are held as their bits. */
export const storage = {
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
  uint32: Uint32Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

export const dtypes = Object.keys(storage) as DType[];

export type DType = keyof typeof storage;
/** An element type, also by its short name. */
export type DTypeLike =
  DType | "u8" | "i8" | "u32" | "i32" | "i64" | "f16" | "bf16" | "f32" | "f64";

export type TypedArray =
  | Uint8Array<ArrayBuffer>
  | Int8Array<ArrayBuffer>
  | Uint32Array<ArrayBuffer>
  | Int32Array<ArrayBuffer>
  | BigInt64Array<ArrayBuffer>
  | Float32Array<ArrayBuffer>
  | Float64Array<ArrayBuffer>;

/** "cpu", "webgpu", or the id of the GPU that `init` opened, such as "webgpu:0". */
export type DeviceName = "cpu" | "webgpu" | `webgpu:${number}`;
