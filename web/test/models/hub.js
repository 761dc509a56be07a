// What the downloader sends to a hub, and how it takes the answers. It needs no browser.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as weft from "../../dist/index.js";
import { serveHub } from "../../scripts/hub.js";

const config = JSON.stringify({ model_type: "gpt2" });

describe("the hub's rules", () => {
  /** Loads a model from a hub whose nth answer is `answers[n]`, and then 404. */
  async function load(context, options, answers = []) {
    await weft.init();
    const urls = [];
    const hub = await serveHub(({ url }, response) => {
      const [status, headers, body] = answers[urls.push(url) - 1] ?? [404];
      response.writeHead(status, headers).end(body);
    });
    context.after(hub.close);
    const { suffix = "", ...rest } = options;
    const loading = weft.LanguageModel.fromPretrained("test/tiny", {
      endpoint: hub.url + suffix,
      ...rest,
    });
    return { error: await loading.then(() => "", String), urls };
  }

  for (const [options, message] of [
    [{ revision: ".." }, /not a branch/],
    [{ token: "a\nsecret" }, /line break/],
    [{ suffix: "/?secret" }, /no password or query/],
  ]) {
    test(`${JSON.stringify(options)} is refused before any request`, async (context) => {
      const { error, urls } = await load(context, options);
      assert.match(error, message);
      assert.doesNotMatch(error, /secret/);
      assert.deepEqual(urls, []);
    });
  }

  test("a commit from the server cannot change the path", async (context) => {
    const { urls } = await load(context, {}, [[200, { "X-Repo-Commit": ".." }, config]]);
    assert.ok(urls.length > 1);
    for (const url of urls) assert.match(url, /^\/test\/tiny\/resolve\/main\//);
  });

  test("a busy hub is asked again, unless it names too long a wait", async (context) => {
    const answers = [[503], [429, { RateLimit: '"resolvers";r=0;t=900' }]];
    const { error, urls } = await load(context, {}, answers);
    assert.match(error, /429/);
    assert.deepEqual(urls, [urls[0], urls[0]]);
  });
});
