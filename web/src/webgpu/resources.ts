// WebGPU's objects, with what is known of their health. WebGPU reports a failure only later, and
// skips the work that it affects without a word. So each buffer carries the fault, if any, of the
// work that filled it, and a read of that buffer rejects.

import { Owned } from "../bridge.js";

export class Buffer extends Owned {
  /** Why it could not be made. */
  invalid?: Error | undefined;
  /** Why its contents are wrong. */
  fault?: Error | undefined;

  constructor(
    public gpu: GPUBuffer,
    readonly descriptor: GPUBufferDescriptor,
  ) {
    super();
  }

  release(): void {
    this.gpu.destroy();
  }
}

/** In the order of C++'s `Slot::Kind`. */
export const enum SlotKind {
  input,
  output,
  params,
  uniform,
}

export class Pipeline {
  /** Why it did not compile. */
  invalid?: Error | undefined;

  constructor(
    readonly gpu: GPUComputePipeline,
    readonly layout: GPUBindGroupLayout,
    readonly slots: ReadonlyMap<number, SlotKind>,
  ) {}
}

export type Binding = [binding: number, buffer: Buffer, offset: number, size: number];

/** A command, as faults flow through it. */
export interface Flow {
  readonly sources: readonly Buffer[];
  readonly targets: readonly Buffer[];
  readonly pipeline?: Pipeline;
  /** The targets' old contents do not matter. */
  readonly overwrites?: boolean;
}

export class BindGroup implements Flow {
  readonly sources: Buffer[];
  readonly targets: Buffer[];
  #gpu?: GPUBindGroup;
  #generation = -1;

  constructor(
    readonly pipeline: Pipeline,
    private readonly bindings: Binding[],
  ) {
    const ofKind = (...kinds: SlotKind[]) =>
      bindings
        .filter(([binding]) => kinds.some((kind) => kind === pipeline.slots.get(binding)))
        .map(([, buffer]) => buffer);
    this.sources = ofKind(SlotKind.input, SlotKind.uniform);
    this.targets = ofKind(SlotKind.output);
  }

  /** It is made again in a new generation, since one of its buffers may have been. */
  on(device: GPUDevice, generation: number): GPUBindGroup {
    if (!this.#gpu || this.#generation !== generation) {
      const entries = this.bindings.map(([binding, { gpu }, offset, size]) => ({
        binding,
        resource: { buffer: gpu, offset, size },
      }));
      this.#gpu = device.createBindGroup({ layout: this.pipeline.layout, entries });
      this.#generation = generation;
    }
    return this.#gpu;
  }
}

/** A download buffer on its way to the host. */
export class Mapping extends Owned {
  settled = false;
  fault?: Error | undefined;
  done: Promise<void> = Promise.resolve();

  constructor(
    readonly buffer: Buffer,
    readonly size: number,
  ) {
    super();
  }

  release(): void {
    if (this.buffer.gpu.mapState !== "unmapped") this.buffer.gpu.unmap();
  }
}

/** What made a submission fail, where that is better known than by its own message. */
export function causeAmong(flows: readonly Flow[]): Error | undefined {
  for (const { sources, targets, pipeline } of flows) {
    const broken = [pipeline, ...sources, ...targets].find((part) => part?.invalid);
    if (broken) return broken.invalid;
  }
  return undefined;
}

export function spreadFaults({ sources, targets, overwrites }: Flow, failure?: Error): void {
  const inputs = overwrites ? sources : [...sources, ...targets];
  const fault = inputs.find((buffer) => buffer.fault)?.fault ?? failure;
  for (const buffer of targets) buffer.fault = fault;
}
