/* global reports -- in the page */

// Unfinished downloads from a server on another origin. Each load is aborted once its bytes are
// stored, so the files need not be models.

import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { after, before, beforeEach, describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { serveHub } from "../../scripts/hub.js";
import { openPage } from "../harness.js";

const partBytes = 32 << 20;
const [original, changed] = [randomBytes(100), randomBytes(100)];
const tagged = { ETag: '"1"' };
const dated = (day) => ({ "Last-Modified": new Date(2020, 0, day).toUTCString() });

const sending = (status, headers, body) => (_, response) =>
  response.writeHead(status, headers).end(body);

/** A server of `bytes`. `ranged` replaces its answer to a range. */
const serving = (bytes, headers, ranged) => (request, response) => {
  const start = Number(/\d+/.exec(request.headers.range) ?? 0);
  if (start && ranged) return ranged(request, response);
  if (start)
    response.setHeader("Content-Range", `bytes ${start}-${bytes.length - 1}/${bytes.length}`);
  response.writeHead(start ? 206 : 200, { "Content-Length": bytes.length - start, ...headers });
  response.end(bytes.subarray(start));
};

describe("resuming", () => {
  let opened, server, url, answer, ranges;
  const evaluate = (...args) => opened.page.evaluate(...args);

  before(async () => {
    opened = await openPage({ webgpu: false });
    server = await serveHub((request, response) => {
      ranges.push(request.headers.range);
      response.setHeader("Access-Control-Expose-Headers", "*");
      answer(request, response);
    });
    url = `${server.url}/file`;
  });
  after(() => Promise.all([opened.close(), server.close()]));
  beforeEach(() => evaluate(() => weft.clearCache()));

  const listed = () => evaluate(() => weft.listCache());
  const stored = async () =>
    (await evaluate(() => caches.keys())).map((name) => name.split("/").at(-1));

  /** The error as text. It aborts at `abortsAt` bytes. */
  function load(from, abortsAt) {
    [answer, ranges] = [from, []];
    return evaluate(
      async ([url, abortsAt]) => {
        await weft.init();
        const controller = new AbortController();
        globalThis.reports = [];
        const onProgress = ({ done, total }) => {
          reports.push([done, total]);
          if (done === abortsAt) controller.abort();
        };
        return weft.loadExported(url, { onProgress, signal: controller.signal }).catch(String);
      },
      [url, abortsAt],
    );
  }

  async function assertFinishes(from, bytes, wantedRanges) {
    assert.match(await load(from, bytes.length), /^AbortError/);
    assert.deepEqual(ranges, wantedRanges);
    assert.deepEqual(await listed(), [{ model: url, files: 1, bytes: bytes.length }]);
    const digest = await evaluate(async (url) => {
      const cache = await caches.open(`weft-model:${url}`);
      const entry = (key) => cache.match(new URL(key, url));
      const { parts } = await (await entry("record")).json();
      const blobs = Array.from({ length: parts }, async (_, i) => (await entry(i)).blob());
      const bytes = await new Blob(await Promise.all(blobs)).arrayBuffer();
      return [...new Uint8Array(await crypto.subtle.digest("SHA-1", bytes))];
    }, url);
    assert.deepEqual(digest, [...createHash("sha1").update(bytes).digest()]);
  }

  /** Leaves `start` as a download of `original` would, without the cost of a real part. */
  function plant({ name = "file", headers = tagged, start = original.subarray(0, 40), ...fields }) {
    const names = ["ETag", "X-Linked-ETag", "X-Repo-Commit", "Last-Modified"];
    const partOf = { validator: names.map((name) => headers[name]).join("\n"), total: 100 };
    const model = `${server.url}/${name}`;
    return evaluate(
      async ([record, start]) => {
        await weft.clearCache(record.model);
        const cache = await caches.open(`weft-model:${record.model}`);
        await cache.put(new URL("0", record.model), new Response(start));
        await cache.put(new URL("record", record.model), Response.json(record));
      },
      [
        { version: 2, model, bytes: start.length, parts: 1, time: Date.now(), partOf, ...fields },
        new Uint8Array(start),
      ],
    );
  }

  // First, since blobs that other tests read count against the quota until they are collected.
  test("unfinished files make way in a full cache", async (context) => {
    const session = await opened.page.context().newCDPSession(opened.page);
    const origin = opened.url;
    const limit = (quotaSize) =>
      session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize });
    context.after(() => limit());
    const bytes = randomBytes(200_000);
    await plant({ name: "other", start: bytes });
    await limit(300_000);
    await assertFinishes(serving(bytes, tagged), bytes, [undefined]);
    assert.deepEqual(await stored(), ["file"]);

    await plant({});
    await limit(1000);
    assert.match(await load(serving(original, tagged)), /cache is full/);
    assert.deepEqual(await stored(), []);
  });

  test("a download goes on after a closed page, an abort and a broken connection", async () => {
    // A prime period shows bytes that are out of place.
    const bytes = Buffer.alloc(partBytes + 1000, randomBytes(1009));
    const headers = { ...tagged, "Content-Length": bytes.length };
    const rest = `bytes=${partBytes}-`;
    const reaches = (done) =>
      opened.page.waitForFunction((done) => globalThis.reports?.at(-1)?.[0] === done, done);

    const closed = load((_, response) =>
      response.writeHead(200, headers).write(bytes.subarray(0, partBytes)),
    ).catch(String);
    await reaches(partBytes);
    await evaluate(() => weft.clearCache()); // it spares a running download
    await opened.reload();
    await closed;
    assert.deepEqual(await listed(), []);

    let stalled;
    const stalling = (_, response) => {
      const range = `bytes ${partBytes}-${bytes.length - 1}/${bytes.length}`;
      stalled = response.writeHead(206, { ...tagged, "Content-Range": range });
      stalled.write(bytes.subarray(partBytes, partBytes + 10));
    };
    const broken = load(stalling);
    await reaches(partBytes + 10);
    stalled.destroy();
    assert.match(await broken, /^IoError: Downloading/);
    assert.match(await load(stalling, partBytes + 10), /^AbortError/);

    await assertFinishes(serving(bytes, tagged), bytes, [rest]);
    const reported = await evaluate(() => reports);
    assert.deepEqual(reported.at(0), [partBytes, bytes.length]);
    assert.deepEqual(reported.at(-1), [bytes.length, bytes.length]);
  });

  test("a weak ETag alone keeps no parts", async () => {
    const headers = { ETag: 'W/"1"', "Content-Length": partBytes + 1 };
    const stalling = (_, response) =>
      response.writeHead(200, headers).write(Buffer.alloc(partBytes));
    assert.match(await load(stalling, partBytes), /^AbortError/);
    assert.deepEqual(await stored(), []);
  });

  const [resumed, restarted] = [["bytes=40-"], ["bytes=40-", undefined]];

  for (const [headers, later] of [
    [tagged, { ETag: '"2"' }],
    [{ "X-Linked-ETag": '"1"' }, {}],
    [{ "X-Repo-Commit": "c0ffee" }, { "X-Repo-Commit": "decade" }],
    [dated(1), dated(2)],
  ]) {
    test(`${Object.keys(headers)} tells whether the file is the same`, async () => {
      await plant({ headers });
      await assertFinishes(serving(original, headers), original, resumed);
      await plant({ headers });
      await assertFinishes(serving(changed, later), changed, restarted);
    });
  }

  const rest = { ...tagged, "Content-Range": "bytes 40-99/100" };
  const zipped = { ...rest, "Content-Encoding": "gzip" };
  const exposing = (names) => ({ "Access-Control-Expose-Headers": names });
  const tail = changed.subarray(40);
  const refusals = {
    "a 416": sending(416),
    "a range that the browser may not ask for": (_, response) => {
      response.removeHeader("Access-Control-Allow-Origin");
      response.end();
    },
    "another range": sending(206, { ...rest, "Content-Range": "bytes 30-89/100" }, tail),
    "another total": sending(206, { ...rest, "Content-Range": "bytes 40-99/101" }, tail),
    "a hidden Content-Range": sending(206, { ...rest, ...exposing("ETag") }, tail),
    "a short range": sending(206, rest, tail.subarray(1)),
    "a long range": sending(206, rest, Buffer.alloc(70)),
    "a compressed range": sending(206, zipped, gzipSync(tail)),
    "a range whose compression is hidden": sending(
      206,
      { ...zipped, ...exposing("ETag, Content-Range") },
      tail,
    ),
  };
  for (const [name, ranged] of Object.entries(refusals)) {
    test(`after ${name}, the whole file is asked for`, async () => {
      await plant({});
      await assertFinishes(serving(original, tagged, ranged), original, restarted);
    });
  }

  test("a 200 is taken as the whole file", async () => {
    for (const [bytes, ETag] of [
      [original, '"1"'],
      [changed, '"2"'],
    ]) {
      await plant({});
      await assertFinishes(sending(200, { ETag, "Content-Length": 100 }, bytes), bytes, resumed);
    }
  });

  test("the parts outlast a poor connection, and a page in the file's place", async () => {
    const breaking = (status, headers, body) => (_, response) =>
      response.writeHead(status, headers).write(body, () => response.socket.end());
    const whole = breaking(200, { ...tagged, "Content-Length": 100 }, original.subarray(0, 10));
    const page = sending(200, { "Content-Type": "text/html" }, "Back soon");
    for (const ranged of [(_, response) => response.destroy(), breaking(206, rest, ""), page]) {
      await plant({});
      const poor = (request, response) =>
        (request.headers.range ? ranged : whole)(request, response);
      assert.match(await load(poor), /^IoError/);
      await assertFinishes(serving(original, tagged), original, resumed);
    }
  });

  test("a record of another version, or with a damaged part, is not resumed", async () => {
    for (const fields of [{ version: 1 }, { bytes: 41 }, { parts: 2 }]) {
      await plant(fields);
      await assertFinishes(serving(changed, tagged), changed, [undefined]);
    }
  });

  test("the parts outlast a server that is busy or out of reach", async () => {
    await plant({});
    assert.match(await load(sending(429, { "Retry-After": 900 })), /429/);
    assert.deepEqual(ranges, resumed);
    assert.match(await load((_, response) => response.destroy()), /^IoError: Downloading/);
    await assertFinishes(serving(original, tagged), original, resumed);
  });

  test("unfinished files are few, recent, unlisted, and can be cleared", async () => {
    for (const name of "abcde") await plant({ name });
    await plant({ name: "stale", time: Date.now() - 8 * 24 * 3600 * 1000 });
    assert.deepEqual(await listed(), []);
    assert.deepEqual(await stored(), [..."bcde"]);
    await evaluate((url) => weft.clearCache(url), `${server.url}/c`);
    assert.deepEqual(await stored(), [..."bde"]);
    await evaluate(() => weft.clearCache());
    assert.deepEqual(await stored(), []);
  });
});
