/* global failure, reports -- in the page */

// Downloads, the cache and their faults, against a stand-in for the hub.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { after, before, beforeEach, describe, test } from "node:test";
import { answerAsHub, serveHub } from "../../scripts/hub.js";
import { assertContinues, expected, fixtures, inPage } from "./support.js";

const { second } = expected.language;
const commit = "c0ffee";

describe("loading", () => {
  const evaluate = inPage("cpu");
  const findFixture = (model) => ({ folder: join(fixtures, model.split("/")[1]), commit });
  const answer = (request, response) => answerAsHub(request, response, findFixture);
  let hub, requests, answerForWeights;

  before(async () => {
    hub = await serveHub((request, response) => {
      requests.push(request);
      (request.url.endsWith(".safetensors") ? answerForWeights : answer)(request, response);
    });
  });
  after(() => hub.close());
  beforeEach(() => {
    [requests, answerForWeights] = [[], answer];
    return evaluate(() => weft.clearCache());
  });

  /** The generation, or the error as text. */
  const run = (options = {}, model = "test/same-head") =>
    evaluate(
      ([model, prompt, options]) => {
        const controller = new AbortController();
        const { abortsAt, ...rest } = options;
        globalThis.reports = [];
        const onProgress = (progress) => {
          reports.push(progress);
          if (progress.stage === abortsAt && progress.file.endsWith("safetensors"))
            controller.abort();
        };
        return weft
          .generate(model, prompt, { ...rest, onProgress, signal: controller.signal })
          .finish()
          .catch(String);
      },
      [model, second.prompt, { maxTokens: 12, endpoint: hub.url, ...options }],
    );
  const storesWeights = () =>
    evaluate(async () => (await caches.keys()).some((name) => name.endsWith(".safetensors")));

  test("a name is downloaded once, from one commit, and can be listed and cleared", async () => {
    assertContinues(await run({ revision: "v2" }), second);
    const revisions = requests.map(({ url }) => url.split("/")[4]);
    assert.deepEqual(revisions, ["v2", ...Array(requests.length - 1).fill(commit)]);
    const reports = await evaluate(() => reports);
    const downloaded = reports.findLast(({ stage }) => stage === "downloading");
    assert.deepEqual([downloaded.file, downloaded.done], ["model.safetensors", downloaded.total]);
    assert.deepEqual(
      [reports.at(-1).stage, reports.at(-1).done],
      ["loading", reports.at(-1).total],
    );

    requests = [];
    assertContinues(await run({ revision: "v2" }), second);
    assert.equal(requests.length, 0);

    await run({}, "test/markup");
    const [both, one] = await evaluate(async () => {
      const listed = await weft.listCache();
      await weft.clearCache("test/markup");
      return [listed, await weft.listCache()];
    });
    assert.equal(both.length, 2);
    assert.deepEqual(
      one.map(({ model }) => model),
      ["test/same-head"],
    );
    assert.ok(one[0].bytes > downloaded.total);
  });

  test("the token goes to the hub, and not to where the hub redirects", async () => {
    const redirected = [];
    const store = await serveHub((request, response) => {
      redirected.push(request.headers.authorization);
      response.setHeader("Access-Control-Allow-Origin", "*"); // after a redirect, the origin is null
      answer(request, response);
    });
    answerForWeights = ({ url }, response) =>
      response.writeHead(302, { Location: store.url + url }).end();
    try {
      assertContinues(await run({ token: "secret" }), second);
    } finally {
      store.close();
    }
    assert.ok(requests.every(({ headers }) => headers.authorization === "Bearer secret"));
    assert.deepEqual(redirected, [undefined]);
    assert.match(
      await run({ token: "secret", endpoint: undefined }, "/models/llama"),
      /token is for a Hugging Face name/,
    );
  });

  const faults = {
    "a server's error": [
      (_, response) => response.writeHead(503).end(),
      /^IoError.*model.safetensors.*503/,
    ],
    "a gated model": [(_, response) => response.writeHead(401).end(), /^IoError.*gated/],
    "a missing file": [
      (_, response) => response.writeHead(404).end(),
      /^IoError.*has no model.safetensors/,
    ],
    "a page in place of the file": [
      (_, response) => response.writeHead(200, { "Content-Type": "text/html" }).end("<p>"),
      /has no model.safetensors/,
    ],
    "a damaged file": [
      (_, response) => response.end("not a checkpoint"),
      /^IoError.*not a safetensors file/,
    ],
    "a connection that breaks after a part that cannot be resumed": [
      (_, response) => {
        response.writeHead(200, { "Content-Length": 80 << 20 });
        response.write(Buffer.alloc(40 << 20), () => setTimeout(() => response.destroy(), 500));
      },
      /^IoError: Downloading .*model.safetensors failed/,
    ],
  };
  for (const [name, [fault, message]] of Object.entries(faults)) {
    test(`${name} is a clear error, leaves nothing behind, and can be retried`, async () => {
      answerForWeights = fault;
      assert.match(await run(), message);
      assert.equal(await storesWeights(), false);
      answerForWeights = answer;
      assertContinues(await run(), second);
    });
  }

  test("an unknown model, and one of another kind", async () => {
    assert.match(await run({}, "test/nothing"), /^IoError: Model "test\/nothing" was not found/);
    assert.match(await run({}, "test/vit"), /unsupported architecture/);
    assert.match(await run({}, "a/../b"), /not a Hugging Face name/);
    assert.ok(!requests.some(({ url }) => url.endsWith(".safetensors")));
  });

  test("an abort while downloading or loading", async () => {
    const used = await evaluate(() => weft.memory().used);
    assert.match(await run({ abortsAt: "downloading" }), /^AbortError/);
    assert.equal(await storesWeights(), false);
    assert.match(await run({ abortsAt: "loading" }), /^AbortError/);
    assert.equal(await evaluate(() => weft.memory().used), used);
  });

  test("a load outlasts the clearing of its files", async () => {
    const result = await evaluate(async (prompt) => {
      // Holds the load at its first piece of weights until the cache is empty.
      const { arrayBuffer } = Blob.prototype;
      let cleared;
      const onProgress = ({ stage }) => stage === "loading" && (cleared ??= weft.clearCache());
      Blob.prototype.arrayBuffer = async function () {
        await cleared;
        return arrayBuffer.call(this);
      };
      try {
        return await weft.generate("/models/llama", prompt, { maxTokens: 12, onProgress }).finish();
      } finally {
        Blob.prototype.arrayBuffer = arrayBuffer;
      }
    }, second.prompt);
    assertContinues(result, second);
    assert.deepEqual(await evaluate(() => weft.listCache()), []);
  });

  test("loading and disposing of a model leaves memory flat", async () => {
    const [early, late] = await evaluate(async () => {
      const usedAfter = async (loads) => {
        for (let i = 0; i < loads; i++) {
          (await weft.LanguageModel.fromPretrained("/models/llama", { cache: false })).dispose();
        }
        return weft.memory().wasmUsed;
      };
      return [await usedAfter(2), await usedAfter(5)];
    });
    assert.ok(late - early < 2048, `it grew by ${late - early} bytes`);
  });

  test("a full cache rejects, and the model then loads without it", async () => {
    const session = await evaluate.page.context().newCDPSession(evaluate.page);
    const { origin } = new URL(evaluate.page.url());
    await session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 200_000 });
    try {
      assert.match(await run(), /^IoError: The browser's cache is full.*clearCache/);
      assert.equal(await storesWeights(), false);
      assertContinues(await run({ cache: false }), second);
    } finally {
      await session.send("Storage.overrideQuotaForOrigin", { origin });
    }
  });

  test("a picked folder, and files that lack a shard", async () => {
    await evaluate(() =>
      document.body.append(
        Object.assign(document.createElement("input"), { type: "file", webkitdirectory: true }),
      ),
    );
    const shard = readdirSync(join(fixtures, "llama")).find((name) =>
      name.startsWith("model-00002"),
    );
    await evaluate.page.setInputFiles("input", join(fixtures, "llama"));
    const [whole, lacking] = await evaluate(
      async ([prompt, shard]) => {
        const { files } = document.querySelector("input");
        const finish = (source) => weft.generate(source, prompt, { maxTokens: 12 }).finish();
        return [
          await finish(files),
          await failure(finish([...files].filter(({ name }) => name !== shard))),
        ];
      },
      [second.prompt, shard],
    );
    assertContinues(whole, second);
    assert.ok(lacking.includes(`lacks the shard ${shard}`));
  });
});
