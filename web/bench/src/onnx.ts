// Writes small ONNX models. The numbers are those of the fields in onnx.proto.

/** An operator, the names of its inputs, and the name of its result. */
export type Step = [operator: string, inputs: string[], output: string];

type Bytes = number[];

const float32 = 1;
const irVersion = 8;
const operatorSet = 17;

function varint(value: number): Bytes {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
}

function integer(field: number, value: number): Bytes {
  return [...varint(field << 3), ...varint(value)];
}

function message(field: number, ...parts: Bytes[]): Bytes {
  const bytes = parts.flat();
  return [...varint((field << 3) | 2), ...varint(bytes.length), ...bytes];
}

function text(field: number, value: string): Bytes {
  return message(field, [...new TextEncoder().encode(value)]);
}

function valueInfo(name: string, shape: number[]): Bytes {
  const dimensions = shape.map((size) => message(1, integer(1, size)));
  const tensorType = message(1, integer(1, float32), message(2, ...dimensions));
  return [...text(1, name), ...message(2, tensorType)];
}

function node([operator, inputs, output]: Step): Bytes {
  return [...inputs.flatMap((name) => text(1, name)), ...text(2, output), ...text(4, operator)];
}

/** Its inputs and its result, "y", are float32 of one shape. */
export function onnxModel(inputs: string[], shape: number[], steps: Step[]): Uint8Array {
  const graph = [
    ...steps.map((step) => message(1, node(step))),
    text(2, "benchmark"),
    ...inputs.map((name) => message(11, valueInfo(name, shape))),
    message(12, valueInfo("y", shape)),
  ];
  const imports = message(8, integer(2, operatorSet));
  return new Uint8Array([...integer(1, irVersion), ...message(7, ...graph), ...imports]);
}
