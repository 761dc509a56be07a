/**
 * Downloaded files in Cache Storage. Each file has a cache of its own: its bytes in parts, since
 * private windows limit the size of one entry, and a record of the parts that have been stored.
 */

import { IoError } from "../errors.js";

/** A model that has files in the cache. */
export interface CachedModel {
  /** Its Hugging Face name or its URL. */
  model: string;
  files: number;
  bytes: number;
}

export interface Download {
  /** Null when the server has no such file. */
  blob: Blob | null;
  /** The commit that the hub served it from. */
  commit?: string | undefined;
}

/** What tells one version of a file from another. */
export interface Identity {
  validator: string;
  total: number;
}

export interface Contents extends Download {
  /** Set while `blob` is only the start of the file. */
  partOf?: Identity | undefined;
}

interface FileRecord extends Omit<Contents, "blob"> {
  version: number;
  model: string;
  /** Null for a file that the model lacks. */
  bytes: number | null;
  parts: number;
  time: number;
}

const prefix = "weft-model:";
const recordKey = "record";
const version = 2;
/** A load leaves at most one unfinished file, and few pages load more models at once. */
const mostUnfinished = 4;
const keepUnfinishedMs = 7 * 24 * 3600 * 1000;

/** Nothing in Node, on an insecure origin, or where the visitor has forbidden storage. */
async function cachedUrls(): Promise<string[] | undefined> {
  try {
    if (!("locks" in navigator)) return undefined;
    const names = await caches.keys();
    return names.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  } catch {
    return undefined;
  }
}

export class CachedFile {
  readonly #cacheName: string;
  readonly #url: string;
  #parts = 0;

  constructor(url: string) {
    this.#url = url;
    this.#cacheName = prefix + url;
  }

  /** Tabs take turns, so a file is downloaded once. */
  async exclusively<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return navigator.locks.request(this.#cacheName, signal ? { signal } : {}, work);
  }

  /** One that is damaged, or of another version, counts as none. */
  async record(): Promise<FileRecord | undefined> {
    try {
      const record = (await (await this.#match(recordKey))?.json()) as FileRecord;
      return record.version === version && record.parts >= 0 ? record : undefined;
    } catch {
      return undefined;
    }
  }

  /** `append` goes on after what this returns. */
  async read(): Promise<Contents | undefined> {
    const record = await this.record();
    if (!record) return undefined;
    if (record.bytes === null) return { blob: null };
    const parts: Blob[] = [];
    for (let part = 0; part < record.parts; part++) {
      const stored = await (await this.#match(String(part)))?.blob().catch(() => undefined);
      if (!stored) return undefined;
      parts.push(stored);
    }
    const blob = new Blob(parts);
    if (blob.size !== record.bytes) return undefined;
    this.#parts = record.parts;
    return { ...record, blob };
  }

  /** Returns the stored copy, which takes no memory. */
  async append(part: Blob): Promise<Blob> {
    const key = String(this.#parts++);
    await this.#put(key, part);
    return (await (await this.#match(key))?.blob()) ?? part;
  }

  /** Makes the parts so far count. */
  async note(model: string, { blob, commit, partOf }: Contents): Promise<void> {
    const bytes = blob?.size ?? null;
    const parts = this.#parts;
    const record: FileRecord = { version, model, bytes, parts, commit, partOf, time: Date.now() };
    await this.#put(recordKey, JSON.stringify(record));
  }

  async remove(): Promise<void> {
    this.#parts = 0;
    const cache = await caches.open(this.#cacheName).catch(() => undefined);
    await caches.delete(this.#cacheName);
    // A deleted cache's entries count against the quota until its handles are garbage collected.
    for (const key of (await cache?.keys()) ?? []) await cache?.delete(key);
  }

  /** Removes an unfinished file, unless some tab is downloading it. */
  async removeIfAbandoned(): Promise<void> {
    await navigator.locks.request(this.#cacheName, { ifAvailable: true }, async (lock) => {
      if (lock && !isWhole(await this.record())) await this.remove();
    });
  }

  #match(key: string): Promise<Response | undefined> {
    return caches.match(new URL(key, this.#url), { cacheName: this.#cacheName });
  }

  async #put(key: string, body: BodyInit, mayEvict = true): Promise<void> {
    try {
      const cache = await caches.open(this.#cacheName);
      await cache.put(new URL(key, this.#url), new Response(body));
    } catch (error) {
      const isFull = error instanceof DOMException && error.name === "QuotaExceededError";
      if (isFull && mayEvict) {
        await tidy(0);
        return this.#put(key, body, false);
      }
      // What cannot be finished would only keep the cache full.
      await this.remove();
      const problem = isFull ? "is full" : `failed (${String(error)})`;
      throw new IoError(
        `The browser's cache ${problem}, so ${this.#url} cannot be stored. ` +
          "Free space with clearCache(), or load the model with {cache: false}.",
        { cause: error },
      );
    }
  }
}

const isWhole = (record?: FileRecord): record is FileRecord & { partOf: undefined } =>
  !!record && !record.partOf;

interface Entry {
  file: CachedFile;
  record: FileRecord | undefined;
}

/** Leaves the whole files and the latest `room` that can be resumed. Lists the files it found. */
async function tidy(room = mostUnfinished): Promise<Entry[] | undefined> {
  const urls = await cachedUrls();
  if (!urls) return undefined;
  const entries = await Promise.all(
    urls.map(async (url) => {
      const file = new CachedFile(url);
      return { file, record: await file.record() };
    }),
  );
  // Caches are listed oldest first.
  for (const { file, record } of [...entries].reverse()) {
    if (isWhole(record)) continue;
    const isKept = record && Date.now() - record.time < keepUnfinishedMs && room-- > 0;
    if (!isKept) await file.removeIfAbandoned();
  }
  return entries;
}

/** Tidies the cache, and tells whether there is one. */
export async function openCache(): Promise<boolean> {
  return (await tidy()) !== undefined;
}

/** The models in this origin's cache. */
export async function listCache(): Promise<CachedModel[]> {
  const models = new Map<string, CachedModel>();
  for (const { record } of (await tidy()) ?? []) {
    if (!isWhole(record) || record.bytes === null) continue;
    const { files, bytes } = models.get(record.model) ?? { files: 0, bytes: 0 };
    models.set(record.model, {
      model: record.model,
      files: files + 1,
      bytes: bytes + record.bytes,
    });
  }
  return [...models.values()];
}

/** Removes the files of the model that `listCache` calls `model`, or those of all. */
export async function removeCached(model?: string): Promise<void> {
  for (const { file, record } of (await tidy()) ?? []) {
    if (model === undefined || record?.model === model)
      await (isWhole(record) ? file.remove() : file.removeIfAbandoned());
  }
}
