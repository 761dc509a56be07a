// Checks that two sides agree, and times them in turns.

import type * as Ort from "onnxruntime-web";

export type Device = "webgpu" | "cpu";

export interface Setting {
  device: Device;
  /** False on the CPU and on a software adapter, where the sizes are smaller. */
  isRealGpu: boolean;
  ort: typeof Ort;
  /** Hugging Face, or a mirror of it. */
  endpoint: string;
}

export interface Side {
  /** Does the work `count` times, and resolves when the device has finished. */
  run(count: number): Promise<void>;
  /** Does it once, and reads the result. */
  result(): Promise<Float32Array>;
}

export interface Contest {
  work: string;
  weft: Side;
  peer: Side;
}

/** Gives its contests one by one, and frees what they held. */
export type Case = (setting: Setting) => AsyncIterable<Contest>;

/** Of one run. */
export interface Timing {
  milliseconds: number;
  /** Of all the browser's processes. Only a script that drives the browser can tell. */
  cpuMilliseconds: number;
}

export interface Outcome {
  work: string;
  weft: Timing;
  peer: Timing;
  /** The largest between the results, relative to the largest value. */
  difference: number;
}

export interface Method {
  rounds: number;
  cpuSeconds?: () => Promise<number>;
}

const tolerance = 1e-4;
const leastTurnMilliseconds = 200;

function differenceOf(ours: Float32Array, theirs: Float32Array): number {
  if (ours.length !== theirs.length) return Infinity;
  const gap = ours.reduce(
    (most, value, i) => Math.max(most, Math.abs(value - (theirs[i] ?? NaN))),
    0,
  );
  return gap / theirs.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
}

async function timeTurn(side: Side, count: number, { cpuSeconds }: Method): Promise<Timing> {
  await new Promise((resolve) => setTimeout(resolve)); // lets the page paint
  const cpuBefore = (await cpuSeconds?.()) ?? NaN;
  const started = performance.now();
  await side.run(count);
  const milliseconds = (performance.now() - started) / count;
  const cpuAfter = (await cpuSeconds?.()) ?? NaN;
  return { milliseconds, cpuMilliseconds: (1000 * (cpuAfter - cpuBefore)) / count };
}

/** Finding it also warms the side up. */
async function runsPerTurn(side: Side, method: Method): Promise<number> {
  for (let count = 1; ; count *= 2) {
    const { milliseconds } = await timeTurn(side, count, method);
    if (milliseconds * count >= leastTurnMilliseconds) return count;
  }
}

function medians(turns: Timing[]): Timing {
  const median = (key: keyof Timing): number =>
    turns.map((turn) => turn[key]).sort((a, b) => a - b)[turns.length >> 1] ?? NaN;
  return { milliseconds: median("milliseconds"), cpuMilliseconds: median("cpuMilliseconds") };
}

export async function hold(contest: Contest, method: Method): Promise<Outcome> {
  const difference = differenceOf(await contest.weft.result(), await contest.peer.result());
  if (!(difference <= tolerance)) {
    throw new Error(`${contest.work}: the results differ by ${difference} of the largest value.`);
  }
  const prepare = async (side: Side) => ({
    side,
    count: await runsPerTurn(side, method),
    turns: [] as Timing[],
  });
  const [weft, peer] = [await prepare(contest.weft), await prepare(contest.peer)];
  for (let round = 0; round < method.rounds; round++) {
    for (const { side, count, turns } of round % 2 === 0 ? [weft, peer] : [peer, weft]) {
      turns.push(await timeTurn(side, count, method));
    }
  }
  return { work: contest.work, weft: medians(weft.turns), peer: medians(peer.turns), difference };
}

/** A side whose every run ends with its result on the host. */
export function hostSide(result: () => Promise<Float32Array>): Side {
  return {
    result,
    async run(count) {
      for (let done = 0; done < count; done++) await result();
    },
  };
}

export function openSession(
  { ort, device }: Setting,
  model: Uint8Array,
  options: Ort.InferenceSession.SessionOptions = {},
): Promise<Ort.InferenceSession> {
  const executionProviders = [device === "webgpu" ? "webgpu" : "wasm"];
  return ort.InferenceSession.create(model, {
    executionProviders,
    logSeverityLevel: 3,
    ...options,
  });
}
