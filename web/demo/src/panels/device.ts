// The device's report, a benchmark of it, and the models that the browser has stored.

import type { CachedModel, DeviceReport, NDArray } from "../../../dist/index.js";
import { Activity } from "../activity.js";
import { addressFor, call, settings } from "../client.js";
import type { Job, Panel } from "../protocol.js";
import {
  element,
  field,
  figures,
  formatBytes,
  formatNumber,
  heading,
  note,
  select,
  smallButton,
} from "../ui.js";

interface Overview {
  report: DeviceReport;
  stored: CachedModel[];
}

interface Speeds {
  side: number;
  gigaflops: number;
  gigabytesPerSecond: number;
  readMilliseconds: number;
}

export async function readDevice({ weft }: Job): Promise<Overview> {
  return { report: weft.deviceReport(), stored: await weft.listCache() };
}

async function removeModel({ weft }: Job, model: string): Promise<void> {
  await weft.clearCache(model);
}

/** The milliseconds of one run, from a batch that is long enough to time. */
async function timeRuns({ weft, signal }: Job, work: () => NDArray): Promise<number> {
  const batch = async (runs: number): Promise<number> => {
    await new Promise((resolve) => setTimeout(resolve)); // lets a stop arrive
    signal.throwIfAborted();
    const started = performance.now();
    for (let run = 0; run < runs; run++)
      weft.tidy(() => {
        weft.eval(work());
      });
    await weft.synchronize();
    return performance.now() - started;
  };
  await batch(1); // compiles
  for (let runs = 1; ; runs *= 2) {
    const milliseconds = await batch(runs);
    if (milliseconds > 250) return milliseconds / runs;
  }
}

async function benchmark(job: Job): Promise<Speeds> {
  const { weft, onProgress } = job;
  const { adapter } = weft.deviceReport();
  const side = adapter && !adapter.isSoftware ? 2048 : 512;
  using matrix = weft.random.normal([side, side]);
  using long = weft.random.normal([4 * side * side]);
  using short = weft.random.normal([1]);
  weft.eval(matrix, long, short);

  const matmul = await timeRuns(job, () => weft.matmul(matrix, matrix));
  onProgress({ stage: "running", done: 1, total: 3 });
  const elementwise = await timeRuns(job, () => weft.add(weft.multiply(long, 2), 1));
  onProgress({ stage: "running", done: 2, total: 3 });
  const reads = 50;
  const started = performance.now();
  for (let read = 0; read < reads; read++) {
    using sum = weft.add(short, read);
    await sum.data();
  }
  return {
    side,
    gigaflops: (2 * side ** 3) / matmul / 1e6,
    gigabytesPerSecond: (2 * long.nbytes) / elementwise / 1e6,
    readMilliseconds: (performance.now() - started) / reads,
  };
}

function facts(values: Record<string, string>): HTMLElement {
  const entries = Object.entries(values).flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, value),
  ]);
  return element("dl", { className: "facts" }, ...entries);
}

function describe({
  device,
  name,
  reason,
  adapter,
  memory,
  counters,
  features,
  limits,
}: DeviceReport): HTMLElement[] {
  const folded = (title: string, body: HTMLElement): HTMLElement =>
    element("details", {}, element("summary", {}, title), body);
  const limitTexts = Object.entries(limits).map(
    ([limit, value]) => [limit, value.toLocaleString("en")] as const,
  );
  return [
    facts({
      "Runs on": device === "webgpu" ? "WebGPU" : "CPU",
      [adapter ? "Adapter" : "Engine"]: name,
      Why: reason,
      "Array memory": `${formatBytes(memory.used)} now, ${formatBytes(memory.peak)} at most`,
      "Wasm heap": formatBytes(memory.wasmSize),
      Kernels: `${counters.kernelsCompiled} compiled, ${counters.dispatches.toLocaleString("en")} dispatches`,
    }),
    folded(
      `Features (${features.length})`,
      element("ul", { className: "chips" }, ...features.map((text) => element("li", {}, text))),
    ),
    folded(`Limits (${limitTexts.length})`, facts(Object.fromEntries(limitTexts))),
  ];
}

function storedList(stored: CachedModel[], remove: (model: string) => void): HTMLElement {
  if (stored.length === 0) return note("None yet. A model is kept here after its first download.");
  const items = stored.map(({ model, bytes }) => {
    const button = smallButton("Remove", () => {
      remove(model);
    });
    button.ariaLabel = `Remove ${model}`;
    return element(
      "li",
      { className: "spread" },
      element("div", {}, model, note(formatBytes(bytes))),
      button,
    );
  });
  return element("ul", { className: "stored" }, ...items);
}

function deviceChoice(): HTMLElement {
  const choice = select({ auto: "WebGPU if there is one", webgpu: "WebGPU only", cpu: "CPU only" });
  choice.value = settings.device;
  choice.onchange = () => {
    location.assign(addressFor(choice.value));
  };
  return field("Device (reloads the page)", choice);
}

function mount(controls: HTMLFormElement, results: HTMLElement): () => void {
  const speeds = element("div", { className: "activity" });
  const showSpeeds = (measured?: Speeds): void => {
    const shown = figures({
      "GFLOP/s matmul": measured ? formatNumber(measured.gigaflops) : "–",
      "GB/s memory": measured ? formatNumber(measured.gigabytesPerSecond) : "–",
      "ms to read back": measured ? measured.readMilliseconds.toFixed(2) : "–",
    });
    speeds.replaceChildren(
      shown,
      note(
        measured
          ? `float32, with matrices of ${measured.side} × ${measured.side}.`
          : "It takes a few seconds.",
      ),
    );
  };
  const refresh = async (): Promise<void> => {
    const { report, stored } = await call(readDevice, null);
    const remove = (model: string): void =>
      void call(removeModel, model).then(refresh).catch(showError);
    results.replaceChildren(
      element("h3", {}, "Report"),
      ...describe(report),
      element("hr"),
      element("h3", {}, "Stored models"),
      storedList(stored, remove),
    );
  };
  const showError = (error: unknown): void => {
    activity.showError(error as Error);
  };

  showSpeeds();
  controls.append(
    heading("Your device", "What Weft runs on, and how fast that is."),
    deviceChoice(),
    speeds,
  );
  const activity = new Activity(controls, "Run benchmark", async () => {
    const measured = await activity.run(benchmark, null);
    if (!measured) return;
    showSpeeds(measured);
    activity.announce(`${formatNumber(measured.gigaflops)} gigaflops.`);
    await refresh().catch(showError);
  });
  return () => void refresh().catch(showError);
}

export const devicePanel: Panel = {
  id: "device",
  title: "Device",
  tasks: [readDevice, removeModel, benchmark],
  mount,
};
