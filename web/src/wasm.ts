// Loads the WebAssembly module, and stands in for the few system calls of its C library.

import { DeviceError, IoError, messageOf, WeftError } from "./errors.js";

/** Where `weft.wasm` is, or its contents. */
export type WasmSource = string | URL | Response | BufferSource | WebAssembly.Module;

export interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  depth(): number;
  drop_from(depth: number): void;
  push_none(): void;
  push_boolean(flag: boolean): void;
  push_number(number: number): void;
  push_integer(number: bigint): void;
  push_held(address: number): void;
  push_object(number: number): void;
  push_bytes(count: number, isText: boolean): number;
  push_list(count: number): void;
  push_dict(count: number): void;
  free_held(address: number): void;
  find(): number;
  call(native: number, depth: number): number;
}

let instance: Exports | undefined;

export function isLoaded(): boolean {
  return instance !== undefined;
}

export function wasm(): Exports {
  if (!instance) throw new WeftError("Weft is not initialized. Call `await init()` first.");
  return instance;
}

/** A view of the module's memory, which holds until the next call into the module. */
export function heap(address: number, bytes: number): Uint8Array<ArrayBuffer> {
  return new Uint8Array(wasm().memory.buffer, address >>> 0, bytes >>> 0);
}

export function textAt(address: number, bytes: number): string {
  return decoder.decode(heap(address, bytes));
}

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const memoryView = () => new DataView(wasm().memory.buffer);
const unfinishedLines = new Map<number, string>();

function writeToConsole(file: number, pieces: number, count: number, written: number): number {
  let text = unfinishedLines.get(file) ?? "";
  let total = 0;
  for (let piece = pieces >>> 0; count > 0; --count, piece += 8) {
    const bytes = memoryView().getUint32(piece + 4, true);
    text += textAt(memoryView().getUint32(piece, true), bytes);
    total += bytes;
  }
  const lines = text.split("\n");
  unfinishedLines.set(file, lines.pop() ?? "");
  for (const line of lines) (file === 1 ? console.log : console.warn)(line);
  memoryView().setUint32(written >>> 0, total, true);
  return 0;
}

const notSupported = 58;
const systemCalls: WebAssembly.ModuleImports = {
  fd_write: writeToConsole,
  clock_time_get(_clock: number, _precision: bigint, result: number) {
    memoryView().setBigUint64(result >>> 0, BigInt(Math.round(performance.now() * 1e6)), true);
    return 0;
  },
  random_get(address: number, bytes: number) {
    crypto.getRandomValues(heap(address, bytes));
    return 0;
  },
  environ_sizes_get(count: number, bytes: number) {
    for (const address of [count, bytes]) memoryView().setUint32(address >>> 0, 0, true);
    return 0;
  },
};

interface NodeFiles {
  readFile(url: URL): Promise<BufferSource>;
}

async function download(url: URL): Promise<BufferSource | Response> {
  if (url.protocol !== "file:" || !("process" in globalThis)) return fetch(url);
  // A name that bundlers cannot see, since they would try to resolve it for the browser.
  const name = ["node", "fs/promises"].join(":");
  const files = (await import(/* @vite-ignore */ /* webpackIgnore: true */ name)) as NodeFiles;
  return files.readFile(url);
}

async function compile(source: WasmSource): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  if (typeof source === "string" || source instanceof URL) {
    const base = "location" in globalThis ? location.href : import.meta.url;
    return compile(await download(new URL(source, base)));
  }
  if (!(source instanceof Response)) return WebAssembly.compile(source);
  if (!source.ok) throw new Error(`${source.url} gave HTTP ${source.status}`);
  return source.headers.get("Content-Type") === "application/wasm"
    ? WebAssembly.compileStreaming(source)
    : WebAssembly.compile(await source.arrayBuffer());
}

/** Before version 8, Vite's dev server moves this script to a folder of its own, without the file. */
function besideScript(): string {
  const { href } = new URL("./weft.wasm", import.meta.url);
  return href.replace("/.vite/deps/weft.wasm", "/weft/dist/weft.wasm");
}

export async function instantiate(
  imports: WebAssembly.ModuleImports,
  source: WasmSource = besideScript(),
): Promise<void> {
  if (!("WebAssembly" in globalThis)) {
    throw new DeviceError("init: this browser has no WebAssembly, or has it turned off.");
  }
  const module = await compile(source).catch((cause: unknown) => {
    throw new IoError(
      `init: weft.wasm did not load: ${messageOf(cause)}. Serve it beside Weft's JavaScript, or ` +
        "say where it is with init({wasm}). It needs WebAssembly's SIMD and exceptions.",
      { cause },
    );
  });
  const { exports } = await WebAssembly.instantiate(module, {
    env: { emscripten_notify_memory_growth: () => undefined, ...imports },
    wasi_snapshot_preview1: new Proxy(systemCalls, {
      get: (calls, name: string) => calls[name] ?? (() => notSupported),
    }),
  });
  instance = exports as unknown as Exports;
  instance._initialize();
}
