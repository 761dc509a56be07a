// The demo page, as a visitor uses it, on published models that localhost serves.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { demoBuilder } from "../../scripts/demo.js";
import { serveHub } from "../../scripts/hub.js";
import { isFull } from "../harness.js";
import { assertNear, devices, expected, fixtures, inPage } from "./support.js";

const { distilgpt2, search, labels, markup } = expected;

const builder = await demoBuilder();
await builder.rebuild();
await builder.dispose();

for (const device of devices) {
  describe(`the demo on ${device}`, () => {
    // At these limits, DistilGPT-2's table of 154 MB is larger than a binding.
    const evaluate = inPage(device, { limits: "portable" });
    const count = device === "cpu" || isFull ? 4 : 2; // a token takes SwiftShader seconds
    const pageErrors = [];
    let hub, page, panel;

    before(async () => {
      hub = await serveHub();
      page = evaluate.page;
      page.on("pageerror", (error) => pageErrors.push(error));
      page.setDefaultTimeout(300_000);
      panel = page.getByRole("tabpanel");
    });
    after(() => hub.close());

    const idle = () => panel.locator("button.primary[aria-disabled=false]").waitFor();
    const press = async (name) => {
      await panel.getByRole("button", { name, exact: true }).click();
      await idle();
    };
    const show = async (name) => {
      await page.getByRole("tab", { name }).click();
      await page.getByRole("tabpanel", { name }).waitFor();
    };
    const shown = (selector) => panel.locator(selector).allTextContents();
    const useModel = async (source) => {
      await panel.getByRole("combobox").selectOption("");
      await panel.getByLabel("Hugging Face name or URL").fill(source);
    };

    test("DistilGPT-2 gives transformers' greedy tokens, and its weights pass through the heap", async () => {
      const seen = await evaluate(
        async ([endpoint, prompt, maxTokens]) => {
          using model = await weft.LanguageModel.fromPretrained("distilbert/distilgpt2", {
            endpoint,
          });
          const result = await model.generate(prompt, { maxTokens }).finish();
          return { result, weights: model.info.weightBytes, heap: weft.memory().wasmSize };
        },
        [hub.url, distilgpt2.prompt, count],
      );
      assert.deepEqual(seen.result.promptTokens, distilgpt2.promptTokens);
      assert.deepEqual(seen.result.tokens, distilgpt2.tokens.slice(0, count));
      assert.ok(seen.weights > 300e6);
      if (device === "webgpu") assert.ok(seen.heap < 48e6, `the heap grew to ${seen.heap} bytes`);
    });

    if (device === "webgpu") {
      test("a lost device rejects a generation, and the next device loads the model", async () => {
        const [error, again] = await evaluate(async () => {
          using model = await weft.LanguageModel.fromPretrained("/models/markup");
          weft.gpuDevice().destroy();
          const error = await model.generate("a").finish().catch(String);
          await weft.init();
          using reloaded = await weft.LanguageModel.fromPretrained("/models/markup");
          return [error, reloaded.info.architecture];
        });
        assert.match(error, /^DeviceError/);
        assert.equal(again, "gpt2");
      });
    }

    test("it names its device", async () => {
      await page.goto(new URL(`/demo/index.html?endpoint=${hub.url}`, page.url()).href);
      await page.locator("#device-badge[data-state]").waitFor();
      assert.match(
        await page.textContent("#device-badge"),
        device === "webgpu" ? /^WebGPU/ : /^CPU/,
      );
    });

    test("generation", async () => {
      await panel.getByRole("combobox").selectOption("distilbert/distilgpt2");
      await panel.getByLabel("Prompt").fill(distilgpt2.prompt);
      await panel.getByLabel("Token limit").fill(String(count - 1));
      await panel.getByLabel("Temperature").fill("0");
      await press("Generate");
      const [text] = await shown(".written");
      const [speed, tokens] = await shown(".figures dd");
      assert.ok(text && distilgpt2.text.startsWith(text), text);
      assert.equal(Number(tokens), count - 1);
      assert.ok(tokens === "1" || Number(speed) > 0);
    });

    test("a dropped image, whose name stays text", async () => {
      await show("Classify");
      const name = "<img src=x onerror=alert(1)>.png";
      const dataTransfer = await page.evaluateHandle(
        ([name, base64]) => {
          const transfer = new DataTransfer();
          transfer.items.add(
            new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name),
          );
          return transfer;
        },
        [name, readFileSync(join(fixtures, "picture.png"), "base64")],
      );
      await panel.locator(".drop").dispatchEvent("drop", { dataTransfer });
      await idle();
      assert.deepEqual(
        await shown(".ranking li > :first-child"),
        labels.map(({ label }) => label),
      );
      assertNear(
        (await shown(".score")).map(parseFloat),
        labels.map(({ score }) => 100 * score),
        0.06,
      );
      assert.ok((await panel.textContent()).includes(`${name} took`));
      assert.equal(await page.locator("img[onerror]").count(), 0);
    });

    test("search, whose sentences stay text", async () => {
      await show("Search");
      await panel.getByLabel("Text to search").fill(search.sentences.join(" "));
      await panel.getByLabel("Query").fill(search.query);
      await press("Search");
      assert.deepEqual(await shown(".ranking li > :first-child"), search.sentences.toReversed());
      assertNear((await shown(".score")).map(Number), search.cosines.toReversed(), 0.0051);
    });

    if (device === "webgpu") return; // what follows is the same on every device

    test("the stop button keeps the text so far", async () => {
      await show("Generate");
      await panel.getByLabel("Token limit").fill("1000");
      await panel.getByRole("button", { name: "Generate" }).click();
      await panel.locator(".text[aria-busy=true]").waitFor();
      await press("Stop");
      assert.ok(Number((await shown(".figures dd"))[1]) < 1000);
      assert.deepEqual(await shown(".results > .note"), ["It was stopped early."]);
    });

    test("a failed download is explained, and then a model's markup stays text", async () => {
      await useModel("nobody/nothing");
      await press("Generate");
      assert.match(await panel.getByRole("alert").textContent(), /"nobody\/nothing" was not found/);
      await useModel(new URL("/models/markup", page.url()).href);
      await panel.getByLabel("Prompt").fill("a");
      await press("Generate");
      assert.deepEqual(await shown(".written"), [markup]);
      assert.equal(await page.locator("img[onerror]").count(), 0);
      assert.equal(await panel.getByRole("alert").count(), 0);
    });

    test("the keyboard reaches the report, the benchmark and the stored models", async () => {
      await page.getByRole("tab", { name: "Generate" }).press("End");
      await press("Run benchmark");
      for (const figure of await shown(".figures dd")) assert.ok(parseFloat(figure) > 0, figure);
      assert.match(await panel.locator(".facts").first().textContent(), /Runs onCPU/);
      const remove = panel.getByRole("button", { name: "Remove distilbert/distilgpt2" });
      await remove.press("Enter");
      await remove.waitFor({ state: "detached" });
      assert.deepEqual(pageErrors, []);
    });
  });
}
