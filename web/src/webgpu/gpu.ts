// The browser's side of native/browser_gpu.cpp.

import { blockOn, objectAt } from "../bridge.js";
import { DeviceError, MemoryError, messageOf, ValueError } from "../errors.js";
import { heap } from "../wasm.js";
import {
  BindGroup,
  Buffer,
  causeAmong,
  Mapping,
  Pipeline,
  SlotKind,
  spreadFaults,
  type Binding,
  type Flow,
} from "./resources.js";

const wordsPerCommand = 6;
const launchCommand = 0;

/** By C++'s `Usage`. */
function bufferUsage(usage: number): number {
  const { STORAGE, UNIFORM, MAP_READ, COPY_SRC, COPY_DST } = GPUBufferUsage;
  return ([STORAGE | UNIFORM | COPY_SRC, UNIFORM, MAP_READ][usage] ?? 0) | COPY_DST;
}

function slotLayout(kind: SlotKind): GPUBufferBindingLayout {
  if (kind === SlotKind.input) return { type: "read-only-storage" };
  if (kind === SlotKind.output) return { type: "storage" };
  return { type: "uniform", hasDynamicOffset: kind === SlotKind.params };
}

async function compilerMessages(module: GPUShaderModule): Promise<string> {
  const { messages } = await module.getCompilationInfo();
  return messages
    .filter(({ type }) => type === "error")
    .map(({ lineNum, linePos, message }) => `line ${lineNum}:${linePos}: ${message}`)
    .join("\n");
}

export class Gpu {
  lost?: DeviceError;
  /** Called when WebGPU reports a lack of memory. */
  onMemoryShort?: () => void;

  /** WebGPU's verdicts on all the work so far, taken in order. It never rejects. */
  #verdicts: Promise<unknown> = Promise.resolve();
  /** Buffers that began a new life since the last submission. */
  #reused: Buffer[] = [];
  #anyFault = false;
  #generation = 0;

  constructor(readonly device: GPUDevice) {
    void device.lost.then(({ reason, message }) => {
      this.lost = new DeviceError(
        `the WebGPU device was lost (${message || reason}), and its arrays and models with it. ` +
          "Call `await init()` to open a new one, and make them again.",
      );
    });
  }

  /** What C++ calls, by name. */
  functions(): Record<string, (...args: never[]) => unknown> {
    return {
      createBuffer: (size: number, usage: number) =>
        this.#createBuffer({ size, usage: bufferUsage(usage) }),
      reuse: this.#reuse.bind(this),
      createPipeline: this.#createPipeline.bind(this),
      createBindGroup: (pipeline: Pipeline, entries: Binding[]) => new BindGroup(pipeline, entries),
      write: (buffer: Buffer, offset: number, address: number, size: number) => {
        this.#requireAlive();
        this.device.queue.writeBuffer(buffer.gpu, offset, heap(address, size));
      },
      submit: this.#submitCommands.bind(this),
      map: this.#map.bind(this),
      settled(mapping: Mapping) {
        blockOn(mapping.done);
        return mapping.settled;
      },
      copyMapped({ fault, buffer, size }: Mapping, address: number) {
        if (fault) throw fault;
        if (buffer.gpu.mapState !== "mapped") throw new DeviceError("the WebGPU device was lost.");
        heap(address, size).set(new Uint8Array(buffer.gpu.getMappedRange(0, size)));
      },
    };
  }

  /** Submits what `encode` records. Resolves to its failure, if WebGPU refused it. */
  submit(encode: (encoder: GPUCommandEncoder) => Flow[]): Promise<Error | undefined> {
    this.#requireAlive();
    const [flows, error] = this.#watched(() => {
      const encoder = this.device.createCommandEncoder();
      const encoded = encode(encoder);
      this.device.queue.submit([encoder.finish()]);
      return encoded;
    });
    const reused = this.#reused.splice(0);
    return this.#inTurn(error, (refusal) => {
      const failure = refusal && (causeAmong(flows) ?? refusal);
      if (failure) this.#anyFault = true;
      if (!this.#anyFault) return undefined;
      for (const buffer of reused) buffer.fault = undefined;
      for (const flow of flows) spreadFaults(flow, failure);
      return failure ?? flows.flatMap((flow) => flow.sources).find((buffer) => buffer.fault)?.fault;
    });
  }

  async synchronize(): Promise<void> {
    await Promise.allSettled([this.device.queue.onSubmittedWorkDone(), this.#verdicts]);
    this.#requireAlive();
  }

  #requireAlive(): void {
    if (this.lost) throw this.lost;
  }

  /** Gives what `work` gives, and later the error that WebGPU found in it. */
  #watched<Result>(work: () => Result): [Result, Promise<Error | undefined>] {
    const pop = () => this.device.popErrorScope().catch(() => null);
    this.device.pushErrorScope("internal");
    this.device.pushErrorScope("validation");
    this.device.pushErrorScope("out-of-memory");
    const close = async () => {
      const [memory, invalid, internal] = await Promise.all([pop(), pop(), pop()]);
      if (memory) {
        this.onMemoryShort?.();
        return new MemoryError(
          `the GPU is out of memory: ${memory.message}. Dispose of arrays, or use a smaller type.`,
        );
      }
      const other = invalid ?? internal;
      return other ? new DeviceError(`WebGPU refused the work: ${other.message}`) : undefined;
    };
    try {
      return [work(), close()];
    } catch (error) {
      void close();
      throw error;
    }
  }

  #inTurn<Value, Result>(verdict: Promise<Value>, note: (value: Value) => Result): Promise<Result> {
    const noted = this.#verdicts.then(async () => note(await verdict));
    this.#verdicts = noted.catch(() => undefined);
    return noted;
  }

  #createBuffer(descriptor: GPUBufferDescriptor, replaced?: Buffer): Buffer {
    this.#requireAlive();
    const [gpu, error] = this.#watched(() => this.device.createBuffer(descriptor));
    const buffer = replaced ?? new Buffer(gpu, descriptor);
    [buffer.gpu, buffer.invalid] = [gpu, undefined];
    void this.#inTurn(error, (invalid) => (buffer.invalid = invalid));
    return buffer;
  }

  /** A buffer that could not be made comes back from the pool, and gets another chance. */
  #repair(buffer: Buffer): void {
    if (!buffer.invalid) return;
    this.#createBuffer(buffer.descriptor, buffer);
    ++this.#generation;
  }

  #reuse(buffer: Buffer): void {
    this.#requireAlive();
    this.#repair(buffer);
    this.#reused.push(buffer);
  }

  #createPipeline(label: string, code: string, entryPoint: string, slots: [number, SlotKind][]) {
    const { device } = this;
    const [[pipeline, module], error] = this.#watched(() => {
      const module = device.createShaderModule({ label, code });
      const entries = slots.map(([binding, kind]) => ({
        binding,
        visibility: GPUShaderStage.COMPUTE,
        buffer: slotLayout(kind),
      }));
      const group = device.createBindGroupLayout({ entries });
      const layout = device.createPipelineLayout({ bindGroupLayouts: [group] });
      const gpu = device.createComputePipeline({ label, layout, compute: { module, entryPoint } });
      return [new Pipeline(gpu, group, new Map(slots)), module] as const;
    });
    void this.#inTurn(error, async (refusal) => {
      if (!refusal) return;
      const messages = await compilerMessages(module).catch(() => "");
      pipeline.invalid = messages
        ? new ValueError(`${label} does not compile: ${messages}`)
        : refusal;
    });
    return pipeline;
  }

  #submitCommands(address: number, count: number): void {
    const words = new Uint32Array(heap(address, 0).buffer, address, count);
    void this.submit((encoder) => {
      const flows: Flow[] = [];
      let pass: GPUComputePassEncoder | undefined;
      for (let start = 0; start < count; start += wordsPerCommand) {
        const field = (index: number) => words[start + index] as number;
        if (field(0) === launchCommand) {
          const group = objectAt(field(1)) as BindGroup;
          pass ??= encoder.beginComputePass();
          pass.setPipeline(group.pipeline.gpu);
          pass.setBindGroup(0, group.on(this.device, this.#generation), [field(2)]);
          pass.dispatchWorkgroups(field(3), field(4), field(5));
          flows.push(group);
        } else {
          const [source, target] = [objectAt(field(1)), objectAt(field(3))] as [Buffer, Buffer];
          pass?.end();
          pass = undefined;
          this.#repair(target);
          encoder.copyBufferToBuffer(source.gpu, field(2), target.gpu, 0, field(4));
          flows.push({ sources: [source], targets: [target], overwrites: true });
        }
      }
      pass?.end();
      return flows;
    });
  }

  #map(buffer: Buffer, size: number): Mapping {
    const mapping = new Mapping(buffer, size);
    const [mapped] = this.#watched(() => buffer.gpu.mapAsync(GPUMapMode.READ, 0, size));
    const refusal = mapped.then(
      () => undefined,
      (error: unknown) => this.#explainFailedRead(error),
    );
    // In turn, so that reads arrive in the order in which they were asked for.
    mapping.done = this.#inTurn(refusal, (failure) => {
      mapping.fault = this.lost ?? buffer.fault ?? failure;
      mapping.settled = true;
    });
    return mapping;
  }

  /** The news of a lost device may come just after the failures that it caused. */
  async #explainFailedRead(error: unknown): Promise<Error> {
    await Promise.race([this.device.lost, new Promise((resolve) => setTimeout(resolve, 100))]);
    return this.lost ?? new DeviceError(`WebGPU could not read a result: ${messageOf(error)}`);
  }
}
