// Makes dist from the sources and a built weft.wasm. Usage: node scripts/build.js WASM_FOLDER
// WEFT_WEB_QUICK=1 saves half a minute, and leaves the module larger.

import { spawnSync } from "node:child_process";
import { copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { generate } from "./generate.js";
import { optimize } from "./optimize.js";

const wasm = resolve(process.argv[2], "weft.wasm");
process.chdir(join(import.meta.dirname, ".."));
const bundling = {
  absWorkingDir: process.cwd(), // esbuild noted the folder when it was imported
  bundle: true,
  format: "esm",
  target: "es2022",
  logLevel: "warning",
};

/** Modules and messages show these. esbuild's `keepNames` names every function too, for 2 KB. */
const keepClassNames = {
  name: "keep-class-names",
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      const namings = Array.from(
        source.matchAll(/^(?:export )?(?:abstract )?class (\w+)/gm),
        ([, name]) => `Object.defineProperty(${name}, "name", { value: "${name}" });`,
      );
      return { contents: source + namings.join(""), loader: "ts" };
    });
  },
};

async function generateSources() {
  const { outputFiles } = await build({
    ...bundling,
    entryPoints: ["src/bridge.ts"],
    write: false,
  });
  const bridge = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  await bridge.load(await readFile(wasm));
  await mkdir("src/generated", { recursive: true });
  for (const [name, text] of Object.entries(generate(bridge.native))) {
    await writeFile(join("src/generated", name), text);
  }
}

await generateSources();
await rm("dist", { recursive: true, force: true });
await build({
  ...bundling,
  entryPoints: ["src/index.ts"],
  outdir: "dist",
  splitting: true,
  minify: true,
  plugins: [keepClassNames],
});
if (process.env.WEFT_WEB_QUICK) await copyFile(wasm, "dist/weft.wasm");
else optimize(wasm, "dist/weft.wasm");
await copyFile("../LICENSE", "dist/LICENSE");
for (const bundled of ["tokenizers", "jinja"]) {
  await copyFile(
    `node_modules/@huggingface/${bundled}/LICENSE`,
    `dist/LICENSE.huggingface-${bundled}`,
  );
}
process.exitCode =
  spawnSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" }).status ??
  1;
