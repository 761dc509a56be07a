// Runs the manual's examples. A line that logs must log what its comment says.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { openPage, root } from "./harness.js";

let browser;
before(async () => {
  browser = await openPage({ webgpu: true });
  await browser.page.evaluate(() => weft.init({ device: "webgpu" }));
});
after(() => browser?.close());

async function runAsModule(source) {
  const logged = [];
  console.log = (value) => logged.push(JSON.stringify(value));
  await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  return logged;
}

for (const file of ["README.md", "../docs/browser.md"]) {
  const blocks = [...readFileSync(join(root, file), "utf8").matchAll(/^```js\n(.*?)^```/gms)];
  assert.ok(blocks.length > 0, file);
  blocks.forEach(([, source], index) => {
    test(`example ${index + 1} of ${file}`, async () => {
      const promised = [...source.matchAll(/^console\.log.* \/\/ (.*)$/gm)].map(([, text]) => text);
      const resolved = source.replace('from "weft"', `from "${browser.url}/dist/index.js"`);
      assert.deepEqual(await browser.page.evaluate(runAsModule, resolved), promised);
    });
  });
}
