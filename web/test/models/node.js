// Node has no cache, no WebGPU and no image decoder.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import * as weft from "../../dist/index.js";
import { answerAsHub, serveHub } from "../../scripts/hub.js";
import { assertContinues, assertPredictions, expected, fixtures } from "./support.js";

describe("models in Node", () => {
  test("a name", async (context) => {
    await weft.init();
    const find = () => ({ folder: join(fixtures, "llama"), commit: "c0ffee" });
    const hub = await serveHub((request, response) => answerAsHub(request, response, find));
    context.after(hub.close);
    const { second } = expected.language;
    assertContinues(
      await weft
        .generate("test/llama", second.prompt, { maxTokens: 12, endpoint: hub.url })
        .finish(),
      second,
    );
    assert.deepEqual(await weft.listCache(), []);
    await weft.clearCache();
  });

  test("files and pixels", async () => {
    const names = ["config.json", "preprocessor_config.json", "model.safetensors"];
    const files = names.map((name) => new File([readFileSync(join(fixtures, "vit", name))], name));
    const pixels = { data: readFileSync(join(fixtures, "small.rgb")), width: 50, height: 40 };
    assertPredictions(await weft.classify(files, pixels), expected.classifiers.ofImage);
    await assert.rejects(weft.classify(files, new Blob()), /only a browser decodes images/);
  });
});
