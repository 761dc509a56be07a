// The page. Its address may give `device` and `case`, each many times, and `rounds` and `endpoint`.

import { element, formatTime, note } from "../../demo/src/ui.js";
import type { Device, Method, Outcome } from "./contest.js";
import { cases, type Plan, runSuite } from "./suite.js";

const titles: Record<Device, string> = { webgpu: "WebGPU", cpu: "WebAssembly" };

const query = new URLSearchParams(location.search);
const listed = (key: string, all: object): string[] =>
  query.has(key) ? query.getAll(key) : Object.keys(all);
const plan: Plan = {
  cases: listed("case", cases),
  endpoint: query.get("endpoint") ?? "https://huggingface.co",
  rounds: Number(query.get("rounds") ?? 5),
  cpuSeconds: (globalThis as Partial<Method>).cpuSeconds, // from scripts/bench.js
};

const start = document.getElementById("start") as HTMLButtonElement;
const step = document.getElementById("step") as HTMLElement;
const results = document.getElementById("results") as HTMLElement;

function speedCell(ratio: number): HTMLElement {
  return element("td", { className: ratio >= 1 ? "ahead" : "behind" }, `${ratio.toFixed(2)}×`);
}

function headRow(): HTMLElement {
  const names = [
    "work",
    "Weft",
    "ONNX Runtime",
    "Weft's speed",
    ...(plan.cpuSeconds ? ["by CPU time", "difference"] : []),
  ];
  return element("tr", {}, ...names.map((name) => element("th", { scope: "col" }, name)));
}

function rowOf({ work, weft, peer, difference }: Outcome): HTMLElement {
  const times = [weft, peer].map(({ milliseconds }) => element("td", {}, formatTime(milliseconds)));
  const row = element(
    "tr",
    {},
    element("th", { scope: "row" }, work),
    ...times,
    speedCell(peer.milliseconds / weft.milliseconds),
  );
  if (plan.cpuSeconds) {
    row.append(
      speedCell(peer.cpuMilliseconds / weft.cpuMilliseconds),
      element("td", {}, difference.toExponential(0)),
    );
  }
  return row;
}

async function runDevice(device: Device): Promise<void> {
  const [description, rows] = [note(""), element("tbody")];
  const heading = element("div", {}, element("h2", {}, titles[device]), description);
  const section = element(
    "section",
    {},
    heading,
    element("table", {}, element("thead", {}, headRow()), rows),
  );
  results.append(section);
  const onError = (error: unknown): void => {
    section.append(element("p", { className: "error", role: "alert" }, String(error)));
  };
  await runSuite(device, plan, {
    onDevice: (text) => (description.textContent = text),
    onStep: (text) => (step.textContent = text),
    onOutcome: (outcome) => rows.append(rowOf(outcome)),
    onError,
  }).catch(onError);
}

start.onclick = async () => {
  if (start.ariaDisabled === "true") return;
  start.ariaDisabled = "true";
  results.replaceChildren();
  for (const device of listed("device", titles)) await runDevice(device as Device);
  step.textContent = "Done.";
  start.ariaDisabled = "false";
};
