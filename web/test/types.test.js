import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { root } from "./harness.js";

test("the declarations accept right calls and refuse wrong ones", () => {
  const command = ["node_modules/typescript/bin/tsc", "--project", "test/types"];
  const { status, stdout } = spawnSync(process.execPath, command, { cwd: root, encoding: "utf8" });
  assert.equal(status, 0, stdout);
});
