// What only a browser has: choosing a device, WebGPU's objects and its late errors, and images.

import assert from "node:assert/strict";
import { after, before, beforeEach, describe, test } from "node:test";
import { openPage } from "./harness.js";

/** Gives `inPage(name, body)`. Each body runs in a fresh page, and gets check.js and the device. */
function pageTests(device) {
  let browser;
  before(async () => (browser = await openPage({ webgpu: device === "webgpu" })));
  beforeEach(() => browser.reload());
  after(() => browser?.close());
  return (name, body) =>
    test(name, async () => {
      const complaints = [];
      const note = (message) => message.type() === "warning" && complaints.push(message.text());
      browser.page.on("console", note).on("pageerror", assert.fail);
      await browser.page.evaluate(
        `import("/test/cases/check.js").then((check) => (${body})(check, "${device}"))`,
      );
      browser.page.removeAllListeners("console").removeAllListeners("pageerror");
      assert.deepEqual(
        complaints.filter((text) => !text.includes("No available adapters")),
        [],
      );
    });
}

function testOnEither(inPage) {
  inPage(
    "an operation before init throws, and init is safe to call twice",
    async ({ fails, holds, same }) => {
      await fails(() => weft.zeros([1]), weft.WeftError, /await init\(\)/);
      same([weft.isInitialized(), weft.status().state], [false, "uninitialized"]);
      await fails(() => weft.init({ powerPreference: "fast" }), weft.ValueError, /low-power/);
      same(weft.status().state, "failed");
      await fails(() => weft.init({ wasm: "/missing.wasm" }), weft.IoError, /404/);
      await fails(() => weft.init({ device: "cuda" }), weft.ValueError, /cuda/);
      same(weft.status().state, "failed");
      const [first, second] = await Promise.all([weft.init(), weft.init()]);
      const x = weft.asarray([1]);
      same([first.id, (await weft.init()).id, weft.isInitialized()], [second.id, second.id, true]);
      await holds(x.add(weft.asarray([2])), [3]);
    },
  );

  inPage(
    "images and video frames become arrays, and back",
    async ({ fails, range, same }, device) => {
      const { id } = await weft.init({ device });
      const data = Uint8ClampedArray.from(range(5 * 3 * 4, (i) => (i % 4 === 3 ? 255 : 4 * i)));
      const pixels = new ImageData(data, 5, 3);
      const canvas = new OffscreenCanvas(5, 3);
      canvas.getContext("2d").putImageData(pixels, 0, 0);
      const frame = new VideoFrame(data, {
        format: "RGBA",
        codedWidth: 5,
        codedHeight: 3,
        timestamp: 0,
      });
      const arrays = [pixels, canvas, await createImageBitmap(pixels), frame].map(weft.fromImage);
      frame.close();
      for (const array of arrays) {
        same([array.shape, array.dtype, array.device], [[3, 5, 4], "uint8", id]);
        same((await weft.toImageData(array.get("...", ":3"))).data, data);
      }
      same(
        (await weft.toImageData(weft.asarray([[0.2, 7]]))).data,
        Uint8ClampedArray.of(51, 51, 51, 255, 255, 255, 255, 255),
      );
      await fails(() => weft.fromImage(frame), weft.ValueError, /no pixels/);
      await fails(() => weft.fromImage(document.createElement("video")), weft.ValueError, /loaded/);
    },
  );

  inPage("the finalizer frees arrays that were dropped", async ({ ok }, device) => {
    await weft.init({ device });
    const before = weft.memory().used;
    for (let i = 0; i < 100; ++i) weft.asarray(new Float32Array(1000));
    ok(weft.memory().used >= before + 400_000, "the arrays take no memory");
    for (let round = 0; round < 100 && weft.memory().used > before; ++round) {
      await globalThis.gc({ type: "major", execution: "async" });
    }
    ok(weft.memory().used <= before, `${weft.memory().used} bytes are still in use`);
  });

  inPage("a memory limit throws, and the page carries on", async ({ fails, holds }, device) => {
    await weft.init({ device, memoryLimit: 1 << 20 });
    await fails(() => weft.asarray(new Float32Array(1 << 20)), weft.MemoryError, /out of memory/);
    await holds(weft.asarray([1]).add(1), [2]);
  });
}

describe("without WebGPU", () => {
  const inPage = pageTests("cpu");
  testOnEither(inPage);

  inPage(
    "init says why it took the CPU, and rejects if WebGPU was asked for",
    async ({ fails, ok, same }) => {
      await fails(() => weft.init({ device: "webgpu" }), weft.DeviceError, /no adapter/);
      await fails(() => weft.zeros([1]), weft.WeftError, /await init\(\)/);
      const { device, reason, adapter } = await weft.init();
      same([device, adapter], ["cpu", null]);
      ok(/no adapter/.test(reason), reason);
      await fails(() => weft.init({ device: "webgpu" }), weft.DeviceError, /no adapter/);
      await fails(() => weft.gpuDevice(), weft.DeviceError, /CPU/);
      same(weft.status().state, "ready");
    },
  );

  inPage("isWebGPUAvailable is false where the API is missing", async ({ same }) => {
    delete Navigator.prototype.gpu;
    same([weft.isWebGPUAvailable(), (await weft.init()).device], [false, "cpu"]);
  });
});

describe("with WebGPU", () => {
  const inPage = pageTests("webgpu");
  testOnEither(inPage);

  inPage("the report is the adapter's own", async ({ holds, ok, same }) => {
    const adapter = await navigator.gpu.requestAdapter();
    const report = await weft.init({ device: "webgpu" });
    same(
      [weft.isWebGPUAvailable(), report.device, report.adapter.vendor],
      [true, "webgpu", adapter.info.vendor],
    );
    same(report.limits.maxBufferSize, adapter.limits.maxBufferSize);
    ok(
      report.features.every((name) => adapter.features.has(name)),
      String(report.features),
    );
    const x = weft.asarray([1]);
    same((await weft.init({ device: "cpu" })).id, weft.zeros([1]).device);
    await holds(x.add(1), [2]);
  });

  inPage("arrays cross to and from the application's buffers", async ({ fails, holds, same }) => {
    const gpuDevice = await (await navigator.gpu.requestAdapter()).requestDevice();
    await weft.init({ gpuDevice });
    const { COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const source = gpuDevice.createBuffer({ size: 20, usage: COPY_SRC | COPY_DST });
    gpuDevice.queue.writeBuffer(source, 0, Float32Array.of(9, 1, 2, 3, 4));
    const x = weft.fromGPUBuffer(source, [2, 2], "float32", { offset: 4 });
    await fails(() => weft.fromGPUBuffer(source, [6]), weft.ValueError, /24 bytes/);
    await fails(() => weft.fromGPUBuffer(source, [1], "float32", 4), weft.ValueError, /options/);
    await fails(() => weft.toGPUBuffer(x, source), weft.ValueError, /\{buffer\}/);
    source.destroy();
    const target = await weft.toGPUBuffer(x.mul(2).T, { usage: MAP_READ });
    await target.mapAsync(GPUMapMode.READ);
    same(new Float32Array(target.getMappedRange()), Float32Array.of(2, 6, 4, 8));
    const bytes = await weft.toGPUBuffer(weft.asarray(Uint8Array.of(1, 2, 3, 4)).get("1:"));
    await holds(weft.fromGPUBuffer(bytes, [3], "uint8"), [2, 3, 4]);
    await fails(() => weft.fromGPUBuffer(source, [1]).add(1).data(), weft.DeviceError, /destroyed/);
    await fails(() => weft.toGPUBuffer(x, { buffer: source }), weft.DeviceError, /destroyed/);
    await holds(x, [
      [1, 2],
      [3, 4],
    ]);
  });

  inPage(
    "raw WGSL runs, and one that does not compile rejects only its own results",
    async ({ fails, holds }) => {
      await weft.init({ device: "webgpu" });
      const shader = (statement) =>
        weft.Shader.wgsl(`
        @group(0) @binding(0) var<storage, read> x: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @group(0) @binding(2) var<uniform> gain: f32;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
          if (id.x < arrayLength(&y)) { ${statement}; }
        }`);
      const [x, launch] = [weft.asarray([1, 2, 3]), { outputs: [{ shape: [3] }] }];
      const [broken] = shader("y[id.x] = missing").call([x, 2], launch);
      const later = broken.add(1);
      weft.eval(broken);
      weft.eval(later);
      await holds(x.add(1), [2, 3, 4]);
      await fails(() => later.data(), weft.ValueError, /line \d+.*missing/);
      await fails(() => weft.toGPUBuffer(later), weft.ValueError, /missing/);
      weft.dispose(broken, later);
      for (const gain of [2, 3]) {
        await holds(shader("y[id.x] = gain * x[id.x]").call([x, gain], launch)[0], [
          gain,
          2 * gain,
          3 * gain,
        ]);
      }
    },
  );

  inPage(
    "a buffer that WebGPU could not make rejects the reads that need it",
    async ({ fails, holds }) => {
      await weft.init({ device: "webgpu" });
      const device = weft.gpuDevice();
      const input = weft.asarray(new Float32Array(5000).fill(1));
      // The next buffer is invalid, and the innermost scope reports a lack of memory.
      device.createBuffer = (descriptor) => {
        delete device.createBuffer;
        device.popErrorScope = () => {
          delete device.popErrorScope;
          return device.popErrorScope().then(() => new GPUOutOfMemoryError("none left"));
        };
        return device.createBuffer({
          ...descriptor,
          usage: descriptor.usage | GPUBufferUsage.MAP_WRITE,
        });
      };
      const failed = input.mul(2);
      weft.eval(failed);
      const sum = failed.sum();
      await fails(() => sum.item(), weft.MemoryError, /none left/);
      weft.dispose(failed, sum);
      const retried = input.mul(2);
      weft.eval(retried);
      await holds(retried.sum(), 10_000);
    },
  );

  inPage("a lost device rejects, and init opens another", async ({ fails, holds, same }) => {
    await weft.init({ device: "webgpu" });
    const x = weft.asarray([1, 2]);
    const underway = x.add(1).data();
    weft.gpuDevice().destroy();
    await fails(() => underway, weft.DeviceError, /lost.*init\(\)/);
    await fails(() => x.mul(2).data(), weft.DeviceError, /lost/);
    await fails(() => weft.asarray([1]), weft.DeviceError, /lost/);
    same([weft.status().state, weft.isInitialized()], ["lost", false]);
    same((await weft.init()).device, "webgpu");
    await holds(weft.asarray([1, 2]).add(1), [2, 3]);
    await fails(() => x.data(), weft.DeviceError, /lost/);
    x.dispose();
  });
});
