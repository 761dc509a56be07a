// The C++ conformance suite, in Chromium. WEFT_TEST_FULL=1 runs all of it on both devices.

import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { isFull, openPage, root } from "./harness.js";

const wasmFolder = resolve(root, "..", process.env.WEFT_WEB_BUILD ?? "build-web");

/** A software adapter is slow to compile, so it meets a few families of kernels. */
const kernelFamilies = "hard*,64-bit*,casts,running sums,gather*,softmax and norms";

const runs = {
  "on the CPU": { options: { device: "cpu" }, tests: "*" },
  "on WebGPU": { options: { device: "webgpu" }, tests: kernelFamilies },
  ...(isFull && {
    "on WebGPU's default limits": { options: { device: "webgpu", limits: "portable" } },
  }),
};

for (const [name, { options, tests }] of Object.entries(runs)) {
  test(`the conformance suite passes ${name}`, async (t) => {
    const entryPoints = [join(import.meta.dirname, "conformance", "entry.js")];
    const bundle = await build({
      entryPoints,
      bundle: true,
      format: "esm",
      target: "es2022",
      write: false,
    });
    const sendEntry = (_request, response) =>
      response
        .writeHead(200, { "Content-Type": "text/javascript" })
        .end(bundle.outputFiles[0].text);
    const routes = { "/entry.js": sendEntry, "/wasm/": wasmFolder };
    const { page, close } = await openPage({ webgpu: options.device === "webgpu", routes });
    t.after(close);

    const selection = [process.env.WEFT_TEST_CASES ?? (isFull ? "*" : tests), "threads", isFull];
    const { passed, report } = await page.evaluate(
      async (args) => (await import("/entry.js")).run("/wasm/conformance.wasm", ...args),
      [options, ...selection],
    );
    assert.ok(passed, report);
    const [summary, checks] = /assertions: +(\d+).*/.exec(report);
    assert.ok(Number(checks) > 0, report);
    t.diagnostic(process.env.WEFT_TEST_VERBOSE ? report : summary);
  });
}
