// Fails if what a page loads, the tokenizer aside, passes the limit.

import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

const limit = 600_000;
const dist = join(import.meta.dirname, "..", "dist");

let total = 0;
for (const name of await readdir(dist)) {
  if (!/\.(js|wasm)$/.test(name)) continue;
  const bytes = gzipSync(await readFile(join(dist, name)), { level: 9 }).length;
  const counts = !name.startsWith("tokenizer");
  console.log(`${String(bytes).padStart(8)}  ${name}${counts ? "" : " (not counted)"}`);
  if (counts) total += bytes;
}
console.log(`${String(total).padStart(8)}  bytes gzipped, of at most ${limit}`);
if (total > limit) process.exitCode = 1;
