/**
 * Downloaded files in Cache Storage. Each file has a cache of its own: its bytes in parts, since
 * private windows limit the size of one entry, and then a record, which marks it as whole.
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

interface FileRecord {
  /** The first version did not name itself. */
  version?: number;
  model: string;
  /** Null for a file that the model lacks. */
  bytes: number | null;
  parts: number;
  commit?: string | undefined;
}

const prefix = "weft-model:";
const recordKey = "record";
const version = 1;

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
  private readonly cacheName: string;
  private parts = 0;

  constructor(private readonly url: string) {
    this.cacheName = prefix + url;
  }

  /** Tabs take turns, so a file is downloaded once. */
  async exclusively<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return navigator.locks.request(this.cacheName, signal ? { signal } : {}, work);
  }

  /** One that is damaged, or of another version, counts as none. */
  async record(): Promise<FileRecord | undefined> {
    try {
      const record = (await (await this.match(recordKey))?.json()) as FileRecord;
      return (record.version ?? 1) === version && record.parts >= 0 ? record : undefined;
    } catch {
      return undefined;
    }
  }

  async read(): Promise<Download | undefined> {
    const record = await this.record();
    if (!record) return undefined;
    if (record.bytes === null) return { blob: null };
    const parts: Blob[] = [];
    for (let part = 0; part < record.parts; part++) {
      const stored = await (await this.match(String(part)))?.blob().catch(() => undefined);
      if (!stored) return undefined;
      parts.push(stored);
    }
    const blob = new Blob(parts);
    return blob.size === record.bytes ? { blob, commit: record.commit } : undefined;
  }

  /** Returns the stored copy, which takes no memory. */
  async append(part: Blob): Promise<Blob> {
    const key = String(this.parts++);
    await this.put(key, part);
    return (await (await this.match(key))?.blob()) ?? part;
  }

  async finish(model: string, { blob, commit }: Download): Promise<void> {
    const bytes = blob?.size ?? null;
    const record: FileRecord = { version, model, bytes, parts: this.parts, commit };
    await this.put(recordKey, JSON.stringify(record));
  }

  async remove(): Promise<void> {
    await caches.delete(this.cacheName);
  }

  /** Removes what a closed tab left of a download. */
  async removeIfAbandoned(): Promise<void> {
    await navigator.locks.request(this.cacheName, { ifAvailable: true }, async (lock) => {
      if (lock && !(await this.record())) await this.remove();
    });
  }

  private match(key: string): Promise<Response | undefined> {
    return caches.match(new URL(key, this.url), { cacheName: this.cacheName });
  }

  private async put(key: string, body: BodyInit): Promise<void> {
    try {
      const cache = await caches.open(this.cacheName);
      await cache.put(new URL(key, this.url), new Response(body));
    } catch (error) {
      const isFull = error instanceof DOMException && error.name === "QuotaExceededError";
      const problem = isFull ? "is full" : `failed (${String(error)})`;
      throw new IoError(
        `The browser's cache ${problem}, so ${this.url} cannot be stored. ` +
          "Free space with clearCache(), or load the model with {cache: false}.",
        { cause: error },
      );
    }
  }
}

/** The whole files, or nothing where there is no cache. */
async function wholeFiles(): Promise<{ file: CachedFile; record: FileRecord }[] | undefined> {
  const urls = await cachedUrls();
  if (!urls) return undefined;
  const found = await Promise.all(
    urls.map(async (url) => {
      const file = new CachedFile(url);
      const record = await file.record();
      if (!record) await file.removeIfAbandoned();
      return record ? [{ file, record }] : [];
    }),
  );
  return found.flat();
}

/** Tidies the cache, and tells whether there is one. */
export async function openCache(): Promise<boolean> {
  return (await wholeFiles()) !== undefined;
}

/** The models in this origin's cache. */
export async function listCache(): Promise<CachedModel[]> {
  const models = new Map<string, CachedModel>();
  for (const { record } of (await wholeFiles()) ?? []) {
    if (record.bytes === null) continue;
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
  for (const { file, record } of (await wholeFiles()) ?? []) {
    if (model === undefined || record.model === model) await file.remove();
  }
}
