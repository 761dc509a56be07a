// Serves the demo page, and builds its scripts as they are asked for. Usage: node scripts/demo.js

import { join } from "node:path";
import { context } from "esbuild";
import { answerAsHub, serveHub } from "./hub.js";

const root = join(import.meta.dirname, "..");

/** The page loads the package from dist, as any other page would. */
export function demoBuilder() {
  return context({
    absWorkingDir: root,
    entryPoints: ["demo/src/main.ts", "demo/src/worker.ts"],
    outdir: "demo/build",
    external: ["../../dist/index.js"],
    bundle: true,
    format: "esm",
    target: "es2022",
    logLevel: "warning",
  });
}

if (process.argv[1] === import.meta.filename) {
  const wanted = process.env.PORT ? { port: Number(process.env.PORT) } : {};
  const { port } = await (
    await demoBuilder()
  ).serve({ servedir: root, host: "127.0.0.1", ...wanted });
  // The browser's cache goes by address, so the same port as last time is best.
  const hub = await serveHub(answerAsHub, port + 1).catch(() => serveHub());
  console.log(`The demo is at http://localhost:${port}/demo/`);
  console.log(
    `With the models in this machine's Hugging Face cache: http://localhost:${port}/demo/?endpoint=${hub.url}`,
  );
}
