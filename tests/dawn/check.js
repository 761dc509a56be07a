// Compiles every .wgsl file of a folder with Dawn, and fails on any error or warning.
// Usage: node check.js FOLDER

import console from "node:console";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import process from "node:process";
import { create } from "webgpu";

// Dawn shuts down when this object is collected, so it lives as long as the module.
export const gpu = create([]);

async function openDevice() {
  const adapter = await gpu.requestAdapter();
  if (!adapter) throw new Error("Dawn found no adapter. Run this under scripts/test-env.");
  return adapter.requestDevice({ requiredFeatures: ["subgroups"] });
}

async function problemsOf(device, file) {
  device.pushErrorScope("validation");
  const shader = device.createShaderModule({ code: await readFile(file, "utf8") });
  const error = await device.popErrorScope();
  const { messages } = await shader.getCompilationInfo();
  const problems = messages.map((note) => `${file}:${note.lineNum}: ${note.type}: ${note.message}`);
  return error && problems.length === 0 ? [`${file}: ${error.message}`] : problems;
}

async function check(folder) {
  const names = (await readdir(folder)).filter((name) => name.endsWith(".wgsl")).sort();
  if (names.length === 0) {
    throw new Error(`${folder} has no WGSL modules. Run the tests with WEFT_DUMP_WGSL set to it.`);
  }
  const device = await openDevice();
  let refused = 0;
  for (const name of names) {
    const problems = await problemsOf(device, join(folder, name));
    for (const problem of problems) console.error(problem);
    if (problems.length > 0) refused += 1;
  }
  device.destroy();
  if (refused > 0) throw new Error(`Dawn refused ${refused} of ${names.length} modules.`);
  console.log(`Dawn accepted all ${names.length} modules.`);
}

try {
  if (process.argv.length !== 3) throw new Error("Usage: node check.js FOLDER");
  await check(process.argv[2]);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
// Dawn keeps Node's event loop alive.
process.exit();
