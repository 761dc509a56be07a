// Runs the cases on one device.

import type * as Ort from "onnxruntime-web";
import * as weft from "../../dist/index.js";
import { type Case, type Device, hold, type Method, type Outcome } from "./contest.js";
import { elementwise, matmul } from "./formulas.js";
import { minilm } from "./minilm.js";

export const cases: Record<string, Case> = { matmul, elementwise, minilm };

export interface Plan extends Method {
  cases: string[];
  endpoint: string;
}

export interface Observer {
  onDevice(description: string): void;
  onStep(text: string): void;
  onOutcome(outcome: Outcome): void;
  onError(error: unknown): void;
}

/** Its build for WebGPU has a CPU back end too, but a slower one. */
async function loadPeer(device: Device): Promise<typeof Ort> {
  const ort = await (device === "webgpu"
    ? import("onnxruntime-web/webgpu")
    : import("onnxruntime-web/wasm"));
  ort.env.webgpu.powerPreference = "high-performance";
  ort.env.wasm.numThreads = 1;
  return ort;
}

/** A case that fails is reported, and the rest go on. */
export async function runSuite(device: Device, plan: Plan, observer: Observer): Promise<void> {
  if (!(plan.rounds >= 1)) throw new Error("`rounds` must be a number, and at least 1.");
  const [{ name, adapter }, ort] = await Promise.all([weft.init({ device }), loadPeer(device)]);
  const hardware = adapter
    ? `Adapter: ${name}${adapter.isSoftware ? ", in software" : ""}`
    : `${name}, on one thread`;
  observer.onDevice(`${hardware}. ONNX Runtime Web ${ort.env.versions.web}.`);
  const setting = {
    device,
    ort,
    isRealGpu: adapter?.isSoftware === false,
    endpoint: plan.endpoint,
  };
  for (const name of plan.cases) {
    try {
      const contests = cases[name];
      if (!contests)
        throw new Error(`There is no case '${name}'. Use: ${Object.keys(cases).join(", ")}.`);
      observer.onStep(`Loading ${name}…`);
      for await (const contest of contests(setting)) {
        observer.onStep(`Timing ${contest.work}…`);
        observer.onOutcome(await hold(contest, plan));
      }
    } catch (error) {
      observer.onError(error);
    }
  }
}
