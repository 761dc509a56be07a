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

for (const file of ["README.md", "../docs/javascript.md"]) {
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

test("the reference has every name that the package exports", async () => {
  const page = readFileSync(join(root, "../docs/reference/javascript.md"), "utf8");
  const check = (title, namespace) => {
    const section = page.split(`\n## ${title}\n`)[1].split("\n## ")[0];
    for (const [name, value] of Object.entries(namespace)) {
      if (value?.[Symbol.toStringTag] === "Module" || value?.constructor === Object) {
        check(`${title}.${name}`, value);
      } else {
        assert.match(section, new RegExp(`(^- |<br>)\`([a-z]+ )*${name}\\b`, "m"), name);
      }
    }
  };
  check("weft", await import("../dist/index.js"));
});
