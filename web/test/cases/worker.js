import { cases, start } from "./index.js";

try {
  const { device } = await start();
  await cases["a Sequential loads PyTorch's keys"]();
  await cases["map broadcasts and fuses"]();
  postMessage({ device, isolated: crossOriginIsolated });
} catch (error) {
  postMessage(String(error));
}
