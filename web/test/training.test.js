// Training's checks that need more than a page: Python's checkpoints, and the demo's panel.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join, resolve } from "node:path";
import { after, before, describe, test } from "node:test";
import { demoBuilder } from "../scripts/demo.js";
import { near, weft } from "./cases/check.js";
import { isFull, openPage, root } from "./harness.js";

/** Takes a checkpoint on its input, trains a step, and writes another to its output. */
const stepInPython = `
import pathlib, sys, tempfile, weft
model = weft.nn.Linear(2, 1, bias=False, device="cpu")
optimizer = weft.optim.SGD(model, momentum=0.5)
with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "run.safetensors")
    path.write_bytes(sys.stdin.buffer.read())
    metadata = weft.optim.load_checkpoint(path, model, optimizer)
    optimizer.step([weft.asarray([[1.0, 2.0]], dtype=weft.float32, device="cpu")])
    weft.optim.save_checkpoint(path, model, optimizer, metadata=metadata)
    sys.stdout.buffer.write(path.read_bytes())
`;

test("a run passes through Python, and back", async () => {
  await weft.init();
  const { nn, optim } = weft;
  const model = new nn.Linear(2, 1, { bias: false });
  model.weight = weft.zeros([1, 2]);
  const optimizer = new optim.SGD(model, { lr: 0.1, momentum: 0.5 });
  const step = () => optimizer.step({ weight: weft.asarray([[1, 2]]) });
  step();
  const build = resolve(root, "..", process.env.WEFT_BUILD ?? "build");
  const returned = execFileSync(join(root, "../.deps/python/bin/python"), ["-c", stepInPython], {
    input: await optim.save_checkpoint(model, optimizer, { metadata: { from: "here" } }),
    env: { ...process.env, PYTHONPATH: join(build, "python") },
  });
  assert.deepEqual(optim.load_checkpoint(returned, model, optimizer), { from: "here" });
  step();
  const distance = 0.1 * (1 + 1.5 + 1.75);
  await near(model.weight, [-distance, -2 * distance]);
});

describe("the demo trains", () => {
  before(async () => {
    const builder = await demoBuilder();
    await builder.rebuild();
    await builder.dispose();
  });

  // SwiftShader is slow to compile and run this step. cases/training.js trains on it always.
  for (const device of isFull ? ["cpu", "webgpu"] : ["cpu"]) {
    describe(`on ${device}`, () => {
      let browser, panel;
      before(async () => {
        browser = await openPage({ webgpu: device === "webgpu" });
        browser.page.on("pageerror", assert.fail).setDefaultTimeout(400_000);
        await browser.page.goto(`${browser.url}/demo/?device=${device}#train`);
        panel = browser.page.getByRole("tabpanel", { name: "Train" });
      });
      after(() => browser?.close());

      const press = (name) => panel.getByRole("button", { name, exact: true }).click();
      const figures = async () => {
        const texts = await panel.locator(".figures dd").allTextContents();
        const [accuracy, loss, steps, speed] = texts.map((text) =>
          parseFloat(text.replace(",", "")),
        );
        return { accuracy, loss, steps, speed };
      };
      async function trainUntil(button, isEnough) {
        await press(button);
        const deadline = Date.now() + 400_000;
        while (!isEnough(await figures())) {
          assert.equal(await panel.getByRole("alert").count(), 0, await panel.textContent());
          assert.ok(Date.now() < deadline, JSON.stringify(await figures()));
          await browser.page.waitForTimeout(100);
        }
        await press("Pause");
        await panel.getByRole("button", { name: "Resume" }).waitFor();
        return figures();
      }

      test("it learns the rings, and paints each in its colour", async () => {
        await panel.getByText("Rings").click();
        const { speed } = await trainUntil(
          "Start",
          ({ accuracy, loss }) => accuracy > 95 && loss < 0.1,
        );
        assert.ok(speed > 0);
        // Blue, orange and teal: the strongest channel at the middle of each ring.
        const strongest = await panel.locator("canvas").evaluate((canvas) =>
          [0.16, 0.49, 0.82].map((radius) => {
            const middle = canvas.width / 2;
            const pixel = canvas.getContext("2d").getImageData(middle * (1 + radius), middle, 1, 1);
            const color = [...pixel.data.slice(0, 3)];
            return color.indexOf(Math.max(...color));
          }),
        );
        assert.deepEqual(strongest, [2, 0, 1]);
      });

      if (device === "webgpu") return; // what follows is the same on every device

      test("it resumes where it paused, and starts over after a reset", async () => {
        const paused = await figures();
        const resumed = await trainUntil("Resume", ({ steps }) => steps !== paused.steps);
        assert.ok(resumed.steps > paused.steps && resumed.loss < 0.2, JSON.stringify(resumed));
        await press("Reset");
        assert.equal((await figures()).steps, 0);
        await trainUntil("Start", ({ steps }) => steps > 0);
        const curve = panel.getByRole("img", { name: /loss went from 1\.\d at step 1 to/ });
        assert.equal(await curve.count(), 1);
      });
    });
  }
});
