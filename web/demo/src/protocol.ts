// What the page and its worker share. A panel's file holds both its controls and its tasks.

import type * as Weft from "../../dist/index.js";

/** What a task is given, in the worker. */
export interface Job<Update = never> {
  weft: typeof Weft;
  signal: AbortSignal;
  /** Moves the panel's progress bar. */
  onProgress: (progress: Weft.Progress) => void;
  /** Hands the panel a partial result. */
  send: (update: Update) => void;
  /** Keeps the last model of each kind. */
  load: <Model extends Disposable>(kind: ModelKind<Model>, name: string) => Promise<Model>;
}

export interface ModelKind<Model> {
  fromPretrained(source: string, options: Weft.LoadOptions): Promise<Model>;
}

/** Runs in the worker, which finds it by its name. Its input and result must survive cloning. */
export type Task<Input, Result, Update = never> = (
  job: Job<Update>,
  input: Input,
) => Promise<Result>;

export interface Panel {
  id: string;
  title: string;
  tasks: Task<never, unknown, unknown>[];
  /** Fills the panel's two halves. What it returns is called each time the panel is shown. */
  mount(controls: HTMLFormElement, results: HTMLElement): (() => void) | undefined;
}

export interface Settings {
  device: "auto" | "webgpu" | "cpu";
  endpoint: string | undefined;
  cache: boolean;
}

export type Request = { id: number } & (
  { kind: "run"; task: string; input: unknown; settings: Settings } | { kind: "abort" }
);

export type Reply = { id: number } & (
  | { kind: "progress"; progress: Weft.Progress }
  | { kind: "update"; update: unknown }
  | { kind: "result"; result: unknown }
  | { kind: "error"; message: string; cacheIsFull: boolean }
);
