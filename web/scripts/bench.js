// Runs the benchmark page in headless Chromium, and prints its tables in Markdown.
// Usage: node scripts/bench.js [--device webgpu|cpu] [--rounds N] [--serve] [CASE...]

import { existsSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { launch, root, serve } from "../test/harness.js";
import { answerAsHub, findSnapshot, serveHub } from "./hub.js";

const modelFiles = {
  "sentence-transformers/all-MiniLM-L6-v2": "modules.json",
  "Xenova/all-MiniLM-L6-v2": "onnx/model.onnx",
};

async function hasModels() {
  for (const [model, file] of Object.entries(modelFiles)) {
    if (!existsSync(join((await findSnapshot(model, "main")).folder, file))) return false;
  }
  return true;
}

/** A new browser profile lacks the certificates that this machine may need to reach the hub. */
async function relayFromHub({ url }, response) {
  try {
    const answer = await fetch(
      `https://huggingface.co${new URL(url, "http://localhost").pathname}`,
    );
    await pipeline(answer.body, response.writeHead(answer.status));
  } catch {
    response.destroy();
  }
}

/** The models are downloaded, unless this machine's Hugging Face cache has them. */
export async function serveBenchmark(query, routes) {
  await build({
    absWorkingDir: root,
    entryPoints: ["bench/src/main.ts"],
    outdir: "bench/build",
    external: ["../../dist/index.js", "onnxruntime-web"],
    bundle: true,
    format: "esm",
    target: "es2022",
  });
  const answer = (await hasModels()) ? answerAsHub : relayFromHub;
  const [server, hub] = await Promise.all([serve(routes), serveHub(answer)]);
  return {
    url: `${server.url}/bench/?${new URLSearchParams([...query, ["endpoint", hub.url]])}`,
    close: () => Promise.all([server.close(), hub.close()]),
  };
}

/** Gives each device's heading, the cells of its table, and its errors. */
export async function runBenchmark(browser, url) {
  const [page, devTools] = await Promise.all([browser.newPage(), browser.newBrowserCDPSession()]);
  await page.exposeFunction("cpuSeconds", async () => {
    const { processInfo } = await devTools.send("SystemInfo.getProcessInfo");
    return processInfo.reduce((total, { cpuTime }) => total + cpuTime, 0);
  });
  await page.goto(url);
  await page.getByRole("button", { name: "Run" }).click();
  // Playwright's own waiting polls on every frame, which would take time from the work.
  await page.waitForFunction(() => document.getElementById("step").textContent === "Done.", null, {
    polling: 1000,
    timeout: 20 * 60_000,
  });
  return page.$$eval("section", (sections) => {
    const texts = (nodes) => [...nodes].map((node) => node.textContent);
    return sections.map((section) => ({
      heading: texts(section.querySelectorAll("h2, .note")).join(". "),
      rows: [...section.querySelectorAll("tr")].map((row) => texts(row.cells)),
      errors: texts(section.querySelectorAll(".error")),
    }));
  });
}

function print({ heading, rows: [head, ...body], errors }) {
  const lines = [head, head.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n${heading}\n\n${lines.join("\n")}`);
  for (const error of errors) console.error(error);
  if (errors.length > 0) process.exitCode = 1;
}

async function main() {
  const text = { type: "string" };
  const { values, positionals } = parseArgs({
    options: { device: text, rounds: text, serve: { type: "boolean" } },
    allowPositionals: true,
  });
  const { serve: onlyServes, ...settings } = values;
  const server = await serveBenchmark([
    ...Object.entries(settings),
    ...positionals.map((name) => ["case", name]),
  ]);
  if (onlyServes) return console.log(`The benchmark is at ${server.url}`);
  let browser;
  try {
    browser = await launch({ webgpu: true });
    console.log(`Chromium ${browser.version()}`);
    (await runBenchmark(browser, server.url)).forEach(print);
  } finally {
    await Promise.all([browser?.close(), server.close()]);
  }
}

if (process.argv[1] === import.meta.filename) await main();
