// The packed tarball, installed in a project outside the checkout that has no configuration.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import * as vite from "vite";
import * as vite7 from "vite7";
import { launch, root, serve } from "./harness.js";
import { assertNear, expected, fixtures } from "./models/support.js";

const { texts, vectors } = expected.sentences;
const project = await mkdtemp(join(tmpdir(), "weft-app-"));
const viteOptions = { root: project, configFile: false, logLevel: "warn" };
const anyPort = { host: "127.0.0.1", port: 0 };
let browser;

async function run(program, ...args) {
  const { stdout } = await promisify(execFile)(program, args, { cwd: project }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

before(async () => {
  await cp(join(root, "test/app"), project, { recursive: true });
  await cp(join(fixtures, "sentences"), join(project, "public/model"), { recursive: true });
  await writeFile(join(project, "package.json"), '{ "private": true, "type": "module" }');
  // With its dependency packed too, installing needs no network.
  const packed = await run(
    "npm",
    "pack",
    "--silent",
    root,
    join(root, "node_modules/@webgpu/types"),
  );
  await run("npm", "install", "--offline", "--no-audit", ...packed.trim().split("\n"));
  browser = await launch({ webgpu: false });
});

after(async () => {
  await browser?.close();
  await rm(project, { recursive: true });
});

function assertWorked(result) {
  assert.deepEqual(result.product, [3, 7], result);
  assertNear(result.vectors, vectors, 2e-5);
}

/** Calls each of the page's `functions`. */
async function checkPage(url, model, functions) {
  const page = await browser.newPage();
  page.setDefaultTimeout(300_000); // other tests share the cores
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(url);
  assert.deepEqual(
    requests.filter((path) => /tokenizer|\.wasm/.test(path)),
    [],
    "it loads early",
  );
  for (const name of functions) {
    assertWorked(
      await page.evaluate(([name, ...args]) => globalThis[name](...args), [name, model, texts]),
    );
  }
  assert.ok(
    requests.some((path) => /tokenizer-.*\.js/.test(path)),
    "the tokenizer is not apart",
  );
  await page.close();
}

test("it ships the licence", async () => {
  const shipped = await readFile(join(project, "node_modules/weft/dist/LICENSE"), "utf8");
  assert.equal(shipped, await readFile(join(root, "../LICENSE"), "utf8"));
});

test("Vite builds it, for a page and a worker under any path", async (t) => {
  const options = { ...viteOptions, base: "/some/path/" };
  await vite.build(options);
  const server = await vite.preview({ ...options, preview: anyPort });
  t.after(() => server.close());
  await checkPage(server.resolvedUrls.local[0], "/some/path/model", ["work", "inWorker"]);
});

// They move a dependency's script in different ways.
for (const { createServer, version } of [vite, vite7]) {
  test(`the dev server of Vite ${version} runs it, in a page and a worker`, async (t) => {
    const server = await createServer({
      ...viteOptions,
      server: anyPort,
      optimizeDeps: { force: true },
    });
    t.after(() => server.close());
    await server.listen();
    await checkPage(server.resolvedUrls.local[0], "/model", ["work", "inWorker"]);
  });
}

test("it runs from a plain module script, and in Node", async (t) => {
  const server = await serve({ "/app/": project });
  t.after(() => server.close());
  const model = `${server.url}/app/public/model`;
  await checkPage(`${server.url}/app/plain.html`, model, ["work"]);
  const script = `import { work } from "./work.js";
    console.log(JSON.stringify(await work(...JSON.parse(process.argv[1]))));`;
  const printed = await run(
    process.execPath,
    "--input-type=module",
    "-e",
    script,
    JSON.stringify([model, texts]),
  );
  assertWorked(JSON.parse(printed));
});

test("the manual's first program prints what its page says", async () => {
  const page = await readFile(join(root, "../docs/start-javascript.md"), "utf8");
  const block = (language) => page.split(`\n\`\`\`${language}\n`)[1].split("```")[0];
  await writeFile(join(project, "main.mjs"), block("js"));
  assert.equal(await run(process.execPath, "main.mjs"), block("text"));
});

test("its types compile, and catch mistakes", async () => {
  assert.equal(await run(process.execPath, join(root, "node_modules/typescript/bin/tsc")), "");
});
