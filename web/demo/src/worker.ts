// Runs the panels' tasks, so that the page itself never stalls.

import * as weft from "../../dist/index.js";
import { panels } from "./panels.js";
import type { Job, ModelKind, Reply, Request, Settings } from "./protocol.js";

const tasks = new Map(panels.flatMap((panel) => panel.tasks).map((task) => [task.name, task]));
const running = new Map<number, AbortController>();
const models = new Map<ModelKind<Disposable>, { name: string; model: Disposable }>();

function reply(message: Reply): void {
  postMessage(message);
}

function forget(kind: ModelKind<Disposable>): void {
  models.get(kind)?.model[Symbol.dispose]();
  models.delete(kind);
}

/** A download reports thousands of times a second. */
function progressTo(id: number): (progress: weft.Progress) => void {
  const millisecondsApart = 50;
  let last = 0;
  return (progress) => {
    if (progress.done !== progress.total && performance.now() - last < millisecondsApart) return;
    last = performance.now();
    reply({ id, kind: "progress", progress });
  };
}

function makeJob(id: number, signal: AbortSignal, { cache, endpoint }: Settings): Job<unknown> {
  const onProgress = progressTo(id);
  async function load<Model extends Disposable>(
    kind: ModelKind<Model>,
    name: string,
  ): Promise<Model> {
    const held = models.get(kind);
    if (held?.name === name) return held.model as Model;
    forget(kind);
    const isUrl = URL.canParse(name);
    const model = await kind.fromPretrained(name, {
      cache,
      signal,
      onProgress,
      endpoint: isUrl ? undefined : endpoint,
    });
    models.set(kind, { name, model });
    return model;
  }
  return {
    weft,
    signal,
    onProgress,
    load,
    send: (update) => {
      reply({ id, kind: "update", update });
    },
  };
}

async function run(id: number, name: string, input: unknown, settings: Settings): Promise<void> {
  const controller = new AbortController();
  running.set(id, controller);
  try {
    // A lost device takes its models with it, and `init` opens a new one.
    if (weft.status().state === "lost") for (const kind of models.keys()) forget(kind);
    await weft.init({ device: settings.device });
    const result = await tasks.get(name)?.(
      makeJob(id, controller.signal, settings),
      input as never,
    );
    reply({ id, kind: "result", result });
  } catch (error) {
    const { message, cause } = error as Error;
    reply({
      id,
      kind: "error",
      message,
      cacheIsFull: (cause as Error | undefined)?.name === "QuotaExceededError",
    });
  } finally {
    running.delete(id);
  }
}

addEventListener("message", ({ data }: MessageEvent<Request>) => {
  if (data.kind === "abort") running.get(data.id)?.abort();
  else void run(data.id, data.task, data.input, data.settings);
});
