// The page's end of the worker.

import type { Progress } from "../../dist/index.js";
import type { Reply, Request, Settings, Task } from "./protocol.js";

export interface CallOptions<Update> {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  onUpdate?: ((update: Update) => void) | undefined;
}

export class CacheFullError extends Error {}

const query = new URLSearchParams(location.search);
const endpoint = query.get("endpoint");

/** From the page's address: `?device=cpu`, and `?endpoint=` for a mirror of the hub. */
export const settings: Settings = {
  device: (query.get("device") ?? "auto") as Settings["device"],
  endpoint: endpoint ? new URL(endpoint, location.href).href : undefined,
  cache: true,
};

/** This page's address, with another device. */
export function addressFor(device: string): string {
  const address = new URL(location.href);
  address.searchParams.set("device", device);
  return address.href;
}

const listeners = new Map<number, (reply: Reply) => void>();
let worker: Worker | undefined;
let calls = 0;

function startWorker(): Worker {
  const started = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  started.onmessage = ({ data }: MessageEvent<Reply>) => listeners.get(data.id)?.(data);
  started.onerror = (event) => {
    const message = `The page's worker stopped: ${event.message || "its script did not load"}. Try again.`;
    started.terminate();
    worker = undefined;
    for (const [id, listener] of listeners)
      listener({ id, kind: "error", message, cacheIsFull: false });
  };
  return started;
}

function send(request: Request): void {
  (worker ??= startWorker()).postMessage(request);
}

/** Runs `task` in the worker. */
export function call<Input, Result, Update>(
  task: Task<Input, Result, Update>,
  input: Input,
  { signal, onProgress, onUpdate }: CallOptions<Update> = {},
): Promise<Result> {
  const id = ++calls;
  signal?.addEventListener("abort", () => {
    send({ id, kind: "abort" });
  });
  send({ id, kind: "run", task: task.name, input, settings });
  return new Promise<Result>((resolve, reject) => {
    listeners.set(id, (reply) => {
      if (reply.kind === "progress") onProgress?.(reply.progress);
      else if (reply.kind === "update") onUpdate?.(reply.update as Update);
      else if (reply.kind === "result") resolve(reply.result as Result);
      else reject(new (reply.cacheIsFull ? CacheFullError : Error)(reply.message));
    });
  }).finally(() => listeners.delete(id));
}
