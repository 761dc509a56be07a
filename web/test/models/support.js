// The small models and expected values that fixtures.py makes, and a page that can reach them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { after, before } from "node:test";
import { isFull, openPage } from "../harness.js";

const root = resolve(import.meta.dirname, "../../..");
const build = resolve(root, process.env.WEFT_BUILD ?? "build");
const script = join(import.meta.dirname, "fixtures.py");
export const fixtures = join(build, "web-models");

function readExpected() {
  const path = join(fixtures, "expected.json");
  if (!(statSync(path, { throwIfNoEntry: false })?.mtimeMs > statSync(script).mtimeMs)) {
    const folders = [".", "models", "python", "text"].map((name) => join(root, "tests", name));
    const PYTHONPATH = [join(build, "python"), ...folders].join(delimiter);
    execFileSync(join(root, ".deps/python/bin/python"), [script, fixtures], {
      env: { ...process.env, PYTHONPATH },
    });
  }
  return JSON.parse(readFileSync(path, "utf8"));
}

export const expected = readExpected();

export const devices = ["webgpu", "cpu"];
/** SwiftShader takes a minute to compile the small models' kernels. The published ones run always. */
export const smallModelDevices = isFull ? devices : ["cpu"];

/**
 * Opens a page for the enclosing suite, in a browser that for "cpu" has no WebGPU. The result
 * evaluates a function in it. There, `failure(promise)` describes what a promise rejects with.
 */
export function inPage(device, options = {}) {
  let opened;
  const evaluate = (...args) => opened.page.evaluate(...args);
  before(async () => {
    opened = await openPage({ webgpu: device === "webgpu", routes: { "/models/": fixtures } });
    evaluate.page = opened.page;
    const chosen = await evaluate(async (options) => {
      globalThis.failure = (promise) => promise.then(() => "no error", String);
      return (await weft.init(options)).device;
    }, options);
    assert.equal(chosen, device);
  });
  after(() => opened.close());
  return evaluate;
}

export function assertNear(actual, wanted, tolerance) {
  const [ours, theirs] = [[actual].flat(2), [wanted].flat(2)];
  assert.equal(ours.length, theirs.length);
  ours.forEach((value, i) =>
    assert.ok(Math.abs(value - theirs[i]) <= tolerance, `${value} is not ${theirs[i]}`),
  );
}

export function assertPredictions(actual, wanted) {
  const each = (predictions, key) => predictions.flat().map((prediction) => prediction[key]);
  assert.deepEqual(each(actual, "label"), each(wanted, "label"));
  assertNear(each(actual, "score"), each(wanted, "score"), 2e-5);
}

export function assertContinues({ promptTokens, tokens, text }, wanted) {
  assert.deepEqual(
    { promptTokens, tokens, text },
    { promptTokens: wanted.promptTokens, tokens: wanted.tokens, text: wanted.text },
  );
}
