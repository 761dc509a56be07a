// The check must be able to fail.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import test from "node:test";

const kernel = (body) =>
  `@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) { ${body} }`;
const good = kernel("workgroupBarrier();");

const cases = [
  ["a good module", [good], 0, /accepted all 1 modules/],
  ["an empty folder", [], 1, /no WGSL modules/],
  ["a divergent barrier", [good, kernel("if i == 0 { workgroupBarrier(); }")], 1, /refused 1 of 2/],
  ["a constant infinity", [kernel("let x = bitcast<f32>(0x7f800000u);")], 1, /0\.wgsl:1: error/],
];

for (const [name, modules, status, report] of cases) {
  test(`${name} gives status ${status}`, (context) => {
    const folder = mkdtempSync(join(tmpdir(), "weft-dawn-"));
    context.after(() => rmSync(folder, { recursive: true }));
    modules.forEach((code, i) => writeFileSync(join(folder, `${i}.wgsl`), code));
    const script = join(import.meta.dirname, "check.js");
    const run = spawnSync(process.execPath, [script, folder], { encoding: "utf8" });
    assert.match(run.stdout + run.stderr, report);
    assert.equal(run.status, status);
  });
}
