// Matmul and an elementwise chain. On WebGPU their inputs and results stay on the GPU. On the CPU
// they go from typed arrays to a typed array, since ONNX Runtime keeps no tensor in its heap.

import type { InferenceSession, Tensor } from "onnxruntime-web";
import * as weft from "../../dist/index.js";
import {
  type Case,
  type Contest,
  hostSide,
  openSession,
  type Setting,
  type Side,
} from "./contest.js";
import { onnxModel, type Step } from "./onnx.js";

type Operands = [weft.NDArray, weft.NDArray];
type Compute = (...operands: Operands) => weft.NDArray;

/** A function of two square matrices, "a" and "b", in the terms of each side. */
interface Formula {
  name: string;
  compute: Compute;
  steps: Step[];
}

interface Inputs {
  a: Float32Array<ArrayBuffer>;
  b: Float32Array<ArrayBuffer>;
  shape: number[];
}

function toArrays({ a, b, shape }: Inputs): Operands {
  return [weft.asarray(a, { shape }), weft.asarray(b, { shape })];
}

async function read(result: weft.NDArray): Promise<Float32Array> {
  using owned = result;
  return (await owned.data()) as Float32Array;
}

function weftOnGpu(compute: Compute, operands: Operands): Side {
  return {
    result: () => read(compute(...operands)),
    async run(count) {
      for (let done = 0; done < count; done++) {
        using result = compute(...operands);
        weft.eval(result);
      }
      await weft.synchronize();
    },
  };
}

function peerOnGpu(
  session: InferenceSession,
  feeds: InferenceSession.FeedsType,
  gpu: GPUDevice,
): Side {
  const once = async () => (await session.run(feeds)).y as Tensor;
  return {
    result: async () => (await (await once()).getData(true)) as Float32Array,
    async run(count) {
      for (let done = 0; done < count; done++) (await once()).dispose();
      await gpu.queue.onSubmittedWorkDone();
    },
  };
}

function upload(gpu: GPUDevice, values: Float32Array<ArrayBuffer>): GPUBuffer {
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const buffer = gpu.createBuffer({
    size: values.byteLength,
    usage: STORAGE | COPY_SRC | COPY_DST,
  });
  gpu.queue.writeBuffer(buffer, 0, values);
  return buffer;
}

async function* onGpu(
  setting: Setting,
  work: string,
  compute: Compute,
  model: Uint8Array,
  inputs: Inputs,
): AsyncIterable<Contest> {
  const { Tensor, env } = setting.ort;
  const session = await openSession(setting, model, { preferredOutputLocation: "gpu-buffer" });
  const gpu = await env.webgpu.device;
  const [a, b] = [upload(gpu, inputs.a), upload(gpu, inputs.b)];
  const tensor = (buffer: GPUBuffer) =>
    Tensor.fromGpuBuffer(buffer, { dataType: "float32", dims: inputs.shape });
  const operands = toArrays(inputs);
  try {
    yield {
      work,
      weft: weftOnGpu(compute, operands),
      peer: peerOnGpu(session, { a: tensor(a), b: tensor(b) }, gpu),
    };
  } finally {
    weft.dispose(...operands);
    for (const buffer of [a, b]) buffer.destroy();
    await session.release();
  }
}

async function* onCpu(
  setting: Setting,
  work: string,
  compute: Compute,
  model: Uint8Array,
  inputs: Inputs,
): AsyncIterable<Contest> {
  const session = await openSession(setting, model);
  const tensor = (values: Float32Array) => new setting.ort.Tensor(values, inputs.shape);
  const feeds = { a: tensor(inputs.a), b: tensor(inputs.b) };
  try {
    yield {
      work,
      weft: hostSide(() => read(weft.tidy(() => compute(...toArrays(inputs))))),
      peer: hostSide(async () => (await session.run(feeds)).y?.data as Float32Array),
    };
  } finally {
    await session.release();
  }
}

async function* contestOf(
  setting: Setting,
  { name, compute, steps }: Formula,
  side: number,
): AsyncIterable<Contest> {
  const random = () => new Float32Array(side * side).map(() => 2 * Math.random() - 1);
  const inputs = { a: random(), b: random(), shape: [side, side] };
  const model = onnxModel(["a", "b"], inputs.shape, steps);
  using compiled = weft.compile(compute);
  const place = setting.device === "webgpu" ? onGpu : onCpu;
  yield* place(setting, `${name}, ${side} × ${side}`, compiled, model, inputs);
}

const product: Formula = {
  name: "matmul",
  compute: (a, b) => a.matmul(b),
  steps: [["MatMul", ["a", "b"], "y"]],
};

const chain: Formula = {
  name: "sigmoid(a·b + a)·b − tanh(a)",
  compute: (a, b) => weft.nn.functional.sigmoid(a.mul(b).add(a)).mul(b).sub(a.tanh()),
  steps: [
    ["Mul", ["a", "b"], "product"],
    ["Add", ["product", "a"], "sum"],
    ["Sigmoid", ["sum"], "gate"],
    ["Mul", ["gate", "b"], "gated"],
    ["Tanh", ["a"], "squashed"],
    ["Sub", ["gated", "squashed"], "y"],
  ],
};

export const matmul: Case = (setting) =>
  contestOf(setting, product, setting.isRealGpu ? 2048 : 512);
export const elementwise: Case = (setting) =>
  contestOf(setting, chain, setting.isRealGpu ? 4096 : 1024);
