import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { cases, start } from "./cases/index.js";
import { openPage } from "./harness.js";

describe("in Node", () => {
  before(async () => assert.match((await start()).reason, /navigator\.gpu is missing/));
  for (const [name, run] of Object.entries(cases)) test(name, run);
});

for (const device of ["webgpu", "cpu"]) {
  describe(`in Chromium, on ${device}`, () => {
    let browser;
    before(async () => {
      browser = await openPage({ webgpu: device === "webgpu" });
      const report = await browser.page.evaluate(async () =>
        (await import("/test/cases/index.js")).start(),
      );
      assert.equal(report.device, device, report.reason);
    });
    after(() => browser?.close());

    for (const name of Object.keys(cases)) {
      test(name, () =>
        browser.page.evaluate(
          async (key) => (await import("/test/cases/index.js")).cases[key](),
          name,
        ),
      );
    }

    test("a worker computes too, with no cross-origin isolation", async () => {
      const reply = await browser.page.evaluate(() => {
        const worker = new Worker("/test/cases/worker.js", { type: "module" });
        return new Promise((resolve, reject) => {
          worker.onmessage = ({ data }) => resolve(data);
          worker.onerror = ({ message }) => reject(new Error(message));
        });
      });
      assert.deepEqual(reply, { device, isolated: false });
    });
  });
}
