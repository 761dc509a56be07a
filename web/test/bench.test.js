// The benchmark page works, and both of its sides agree. Its times are not looked at.

import assert from "node:assert/strict";
import { test } from "node:test";
import { runBenchmark, serveBenchmark } from "../scripts/bench.js";
import { launch } from "./harness.js";

test("the benchmark fills its table, and carries on after an error", async (t) => {
  const server = await serveBenchmark(
    new URLSearchParams("device=cpu&case=<b>&case=matmul&case=elementwise&rounds=1"),
  );
  t.after(server.close);
  const browser = await launch({ webgpu: false });
  t.after(() => browser.close());
  const [{ rows, errors }] = await runBenchmark(browser, server.url);
  assert.deepEqual(errors, ["Error: There is no case '<b>'. Use: matmul, elementwise, minilm."]);
  assert.equal(rows.length, 3);
  assert.match(rows[1].join(" | "), /^matmul, 512 × 512 \| [\d.]+ m?s \| [\d.]+ m?s \| [\d.]+×/);
});
