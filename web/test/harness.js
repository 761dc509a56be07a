// Headless Chromium, on a server of this folder.

import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, sep } from "node:path";
import { chromium } from "playwright-core";

export const root = join(import.meta.dirname, "..");
export const isFull = process.env.WEFT_TEST_FULL === "1";

const types = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

async function sendFile(folder, path, response) {
  const file = join(folder, path.endsWith("/") ? `${path}index.html` : path);
  const info = file.startsWith(join(folder, sep)) && (await stat(file).catch(() => null));
  if (!info || !info.isFile()) return void response.writeHead(404).end();
  const type = types[extname(file)] ?? "application/octet-stream";
  response.writeHead(200, { "Content-Type": type, "Content-Length": info.size });
  createReadStream(file).pipe(response);
}

/** `routes` maps the start of a path to a folder, or to a function of the request and response. */
export async function serve(routes = {}) {
  const table = [...Object.entries(routes), ["/", root]];
  const server = createServer((request, response) => {
    const path = decodeURIComponent(new URL(request.url, "http://localhost").pathname);
    if (path === "/")
      return void response.writeHead(200, { "Content-Type": "text/html" }).end("<!doctype html>");
    const [start, target] = table.find(([prefix]) => path.startsWith(prefix));
    if (typeof target === "function") target(request, response);
    else void sendFile(target, path.slice(start.length), response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

/** Without `webgpu`, the browser has the API but no adapter, as on a machine with no usable GPU. */
export function launch({ webgpu }) {
  return chromium.launch({
    executablePath: process.env.WEFT_CHROMIUM ?? "/usr/bin/chromium",
    args: ["--js-flags=--expose-gc", ...(webgpu ? ["--enable-unsafe-webgpu"] : ["--disable-gpu"])],
  });
}

/** An empty page in which `weft` is the package, not yet initialized. */
export async function openPage({ webgpu, routes }) {
  const [server, browser] = await Promise.all([serve(routes), launch({ webgpu })]);
  const page = await browser.newPage();
  page.setDefaultTimeout(300_000); // other tests share the cores
  const reload = async () => {
    await page.goto(server.url);
    await page.evaluate(async () => {
      globalThis.weft = await import("/dist/index.js");
    });
  };
  const close = () => Promise.all([browser.close(), server.close()]);
  await reload().catch(async (error) => {
    await close();
    throw error;
  });
  return { page, browser, url: server.url, reload, close };
}
