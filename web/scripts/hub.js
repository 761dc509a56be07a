// Serves the models in this machine's Hugging Face cache at the hub's own paths.

import { once } from "node:events";
import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";

const { HF_HUB_CACHE, HF_HOME, XDG_CACHE_HOME = join(homedir(), ".cache") } = process.env;
const cacheFolder = HF_HUB_CACHE ?? join(HF_HOME ?? join(XDG_CACHE_HOME, "huggingface"), "hub");
const hubPath =
  /^\/(?<model>[\w.-]+(\/[\w.-]+)?)\/resolve\/(?<revision>[\w.-]+)\/(?<file>[\w./-]+)$/;

/** The folder of a model at a revision, and that revision's commit. */
export async function findSnapshot(model, revision) {
  const folder = join(cacheFolder, `models--${model.replace("/", "--")}`);
  const commit = await readFile(join(folder, "refs", revision), "utf8").catch(() => revision);
  return { folder: join(folder, "snapshots", commit), commit };
}

/** Answers as the hub does. `find` is as `findSnapshot`. */
export async function answerAsHub(request, response, find = findSnapshot) {
  // Parsing the address removes its dot segments, so the path stays inside the model's folder.
  const parts = hubPath.exec(new URL(request.url, "http://localhost").pathname)?.groups;
  const { folder, commit } = parts ? await find(parts.model, parts.revision) : {};
  const path = folder && join(folder, parts.file);
  const found = path && (await stat(path).catch(() => null));
  if (!found?.isFile()) return response.writeHead(404).end();
  response.writeHead(200, { "Content-Length": found.size, "X-Repo-Commit": commit });
  await pipeline(createReadStream(path), response).catch(() => response.destroy());
}

/** A server on localhost, which only pages from localhost may read. Port 0 is any free one. */
export async function serveHub(answer = answerAsHub, port = 0) {
  const server = createServer((request, response) => {
    const { origin = "" } = request.headers;
    if (/^http:\/\/(localhost|127\.0\.0\.1)(:\d+)?$/.test(origin)) {
      response.setHeader("Access-Control-Allow-Origin", origin);
      response.setHeader("Access-Control-Allow-Headers", "Authorization");
      response.setHeader("Access-Control-Expose-Headers", "X-Repo-Commit");
    }
    if (request.method === "OPTIONS") response.end();
    else answer(request, response);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}
