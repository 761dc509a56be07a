/** A model's files from a web server or the Hugging Face hub, by way of the cache. */

import { IoError } from "../errors.js";
import { CachedFile, type Download } from "./cache.js";
import type { Origin } from "./files.js";
import { fetchPatiently } from "./retries.js";

export interface DownloadOptions {
  caches: boolean;
  signal?: AbortSignal | undefined;
  report: (file: string, done: number, total: number) => void;
}

/** Where a server keeps a model's files. */
export interface Address {
  /** The model's name or URL. */
  label: string;
  /** `commit` is that of the first file, if the server named one. */
  urlOf(name: string, commit?: string): string;
  headers?: Record<string, string>;
  /** Whether a status means that there is no such file. It may throw a better reason. */
  meansAbsent(status: number, isFirst: boolean): boolean;
}

const partBytes = 32 << 20;

export class Downloads implements Origin {
  readonly label: string;
  private commit: string | undefined;
  private readonly used = new Map<string, Download>();

  constructor(
    private readonly address: Address,
    private readonly options: DownloadOptions,
  ) {
    this.label = address.label;
  }

  source(name: string): string {
    return this.address.urlOf(name);
  }

  async fetch(name: string): Promise<Blob | null> {
    // All files come from the commit of the first, even if the branch moves on meanwhile.
    const url = this.address.urlOf(name, this.commit);
    const download = await (this.options.caches
      ? this.throughCache(name, url)
      : this.download(name, url));
    if (this.used.size === 0) this.commit = download.commit;
    this.used.set(url, download);
    return download.blob;
  }

  /** Notes the files that the model lacks, so that its next load needs no network. */
  async succeeded(): Promise<void> {
    if (!this.options.caches) return;
    for (const [url, download] of this.used) {
      // The model has loaded, so a cache that has just filled up is no reason to fail.
      if (!download.blob)
        await new CachedFile(url).finish(this.label, download).catch(() => undefined);
    }
  }

  /** The files were refused, so the next load asks the server again. */
  async refused(): Promise<void> {
    if (!this.options.caches) return;
    for (const url of this.used.keys()) await new CachedFile(url).remove();
  }

  private throughCache(name: string, url: string): Promise<Download> {
    const file = new CachedFile(url);
    return file.exclusively(async () => {
      const cached = await file.read();
      if (cached) return cached;
      try {
        const download = await this.download(name, url, (part) => file.append(part));
        if (download.blob) await file.finish(this.label, download);
        return download;
      } catch (error) {
        await file.remove();
        throw error;
      }
    }, this.options.signal);
  }

  private async download(
    name: string,
    url: string,
    store?: (part: Blob) => Promise<Blob>,
  ): Promise<Download> {
    const { caches, signal = null } = this.options;
    const { headers = {} } = this.address;
    // Browsers and Node drop an Authorization header when a redirect leaves the origin.
    const cache = caches ? "no-store" : "default";
    const request = fetchPatiently(url, { headers, signal, cache });
    const response = await this.explained(url, request);
    // A single-page application's server answers any unknown path with its page.
    const isPage = response.headers.get("content-type")?.startsWith("text/html") ?? false;
    if (!response.ok || isPage || !response.body) {
      await response.body?.cancel();
      if (response.ok || this.address.meansAbsent(response.status, this.used.size === 0))
        return { blob: null };
      throw new IoError(
        `Downloading ${url} failed: the server answered ${String(response.status)}. Try again later.`,
      );
    }
    const parts: Blob[] = [];
    for await (const part of this.receive(name, url, response.body, lengthOf(response))) {
      parts.push(store ? await store(part) : part);
    }
    return { blob: new Blob(parts), commit: commitOf(response) };
  }

  private async *receive(
    name: string,
    url: string,
    body: ReadableStream<Uint8Array<ArrayBuffer>>,
    expected: number,
  ): AsyncGenerator<Blob> {
    const reader = body.getReader();
    let chunks: BlobPart[] = [];
    let [received, handedOn] = [0, 0];
    try {
      for (;;) {
        // A compressed response is longer than its Content-Length.
        if (received !== expected || received === 0)
          this.options.report(name, received, received > expected ? 0 : expected);
        const { value } = await this.explained(url, reader.read());
        if (!value) break;
        chunks.push(value);
        received += value.length;
        if (received - handedOn < partBytes) continue;
        yield new Blob(chunks);
        [chunks, handedOn] = [[], received];
      }
    } finally {
      await reader.cancel().catch(() => undefined);
    }
    yield new Blob(chunks);
    this.options.report(name, received, received);
  }

  private async explained<T>(url: string, transfer: Promise<T>): Promise<T> {
    try {
      return await transfer;
    } catch (error) {
      this.options.signal?.throwIfAborted();
      throw new IoError(
        `Downloading ${url} failed (${String(error)}). ` +
          "Check the connection, and that the server allows requests from this origin.",
        { cause: error },
      );
    }
  }
}

/** It goes into later URLs, so anything but a hash is ignored. */
function commitOf({ headers }: Response): string | undefined {
  return /^\w+$/.exec(headers.get("x-repo-commit") ?? "")?.[0];
}

/** 0 when it is unknown. */
function lengthOf({ headers }: Response): number {
  return headers.has("content-encoding") ? 0 : Number(headers.get("content-length"));
}
