import { type Handle, native, whenReady } from "../bridge.js";
import type { OptionTypes } from "../options.js";
import type { LoadProgress } from "./loading.js";
import { abortable, nextTask } from "./waiting.js";

/** Counts inputs. */
export interface RunProgress {
  stage: "running";
  done: number;
  total: number;
}

export type Progress = LoadProgress | RunProgress;

export interface BatchOptions<Reported = RunProgress> {
  /** 32 by default. */
  batchSize?: number | undefined;
  onProgress?: ((progress: Reported) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export const batchOptionTypes: OptionTypes<BatchOptions> = {
  batchSize: "integer",
  onProgress: "function",
  signal: "object",
};

/** Runs the batches that `start` makes, with a turn for the page after each. */
export async function runBatches<T>(
  { batchSize = 32, onProgress, signal }: BatchOptions,
  start: (batchSize: number, report: (done: number, total: number) => void) => Handle,
  finish: (run: Handle) => T,
): Promise<T> {
  signal?.throwIfAborted();
  // C++ counts inputs in 32 bits.
  const run = start(Math.min(batchSize, 2 ** 30), (done, total) => {
    onProgress?.({ stage: "running", done, total });
  });
  try {
    while (
      await abortable(
        whenReady(() => native<boolean>("batches.advance", run)),
        signal,
      )
    ) {
      await nextTask();
      signal?.throwIfAborted();
    }
    return finish(run);
  } finally {
    run.dispose();
  }
}
