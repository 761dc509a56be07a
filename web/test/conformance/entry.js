// Bundled for the page: the package's own bridge, over the module that holds the suite.

import { awaitedRead, findNative, load, pushAll, resultOf } from "../../src/bridge.ts";
import { init } from "../../src/device.ts";
import { wasm } from "../../src/wasm.ts";

export async function run(url, options, ...selection) {
  await load(url, { suspend: new WebAssembly.Suspending(awaitedRead) });
  await init(options);
  const call = WebAssembly.promising(wasm().call);
  return resultOf(await call(findNative("conformance"), pushAll(selection)));
}
