/** A model's files from a web server or the Hugging Face hub, by way of the cache. */

import { IoError } from "../errors.js";
import { CachedFile, type Contents, type Download, type Identity } from "./cache.js";
import type { Origin } from "./files.js";
import { fetchPatiently, isBusy } from "./retries.js";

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

type Body = ReadableStream<Uint8Array<ArrayBuffer>>;

const partBytes = 32 << 20;

export class Downloads implements Origin {
  readonly label: string;
  #commit: string | undefined;
  readonly #used = new Map<string, Download>();
  readonly #address: Address;
  readonly #options: DownloadOptions;

  constructor(address: Address, options: DownloadOptions) {
    this.#address = address;
    this.#options = options;
    this.label = address.label;
  }

  source(name: string): string {
    return this.#address.urlOf(name);
  }

  async fetch(name: string): Promise<Blob | null> {
    // All files come from the commit of the first, even if the branch moves on meanwhile.
    const url = this.#address.urlOf(name, this.#commit);
    const download = await (this.#options.caches
      ? this.#throughCache(name, url)
      : this.#download(name, url));
    if (this.#used.size === 0) this.#commit = download.commit;
    this.#used.set(url, download);
    return download.blob;
  }

  /** Notes the files that the model lacks, so that its next load needs no network. */
  async succeeded(): Promise<void> {
    if (!this.#options.caches) return;
    for (const [url, download] of this.#used) {
      // The model has loaded, so a cache that has just filled up is no reason to fail.
      if (!download.blob)
        await new CachedFile(url).note(this.label, download).catch(() => undefined);
    }
  }

  /** The files were refused, so the next load asks the server again. */
  async refused(): Promise<void> {
    if (!this.#options.caches) return;
    for (const url of this.#used.keys()) {
      const file = new CachedFile(url);
      if (!(await file.record())?.partOf) await file.remove();
    }
  }

  #throughCache(name: string, url: string): Promise<Download> {
    const file = new CachedFile(url);
    return file.exclusively(async () => {
      const cached = await file.read();
      if (cached && !cached.partOf) return cached;
      if (!cached) await file.remove();
      try {
        return await this.#download(name, url, file, cached);
      } finally {
        // Parts with no record cannot be resumed.
        if (!(await file.record())) await file.remove();
      }
    }, this.#options.signal);
  }

  /** `kept` is what an earlier download left in `file`. */
  async #download(
    name: string,
    url: string,
    file?: CachedFile,
    kept?: Contents,
    asksForRest = true,
  ): Promise<Download> {
    const rest = kept && asksForRest ? await this.#requestRest(url, kept) : undefined;
    const response = rest ?? (await this.#request(url));
    const body = await this.#bodyOf(url, response, file);
    if (!body) return { blob: null };
    const isRange = rest?.status === 206;
    const [validator, total] = [validatorOf(response), lengthOf(response)];
    // The same file from 0 keeps the parts too, as it may break before it has passed them.
    const isSame = validator === kept?.partOf?.validator && total === kept.partOf.total;
    const start = isRange || isSame ? kept : undefined;
    if (!start) await file?.remove();
    const partOf = start?.partOf ?? { validator, total };
    const commit = commitOf(response);
    const held = start?.blob ?? new Blob();
    const parts = this.#receive(name, url, body, held.size, isRange, partOf.total);
    const blob = await this.#join({ blob: held, commit, partOf }, parts, file);
    if (start && blob.size !== partOf.total) {
      const isUntouched = isRange && blob.size === held.size;
      return this.#download(name, url, file, isUntouched ? kept : undefined, false);
    }
    await file?.note(this.label, { blob, commit });
    return { blob, commit };
  }

  /** Nothing when the server has no such file. */
  async #bodyOf(url: string, response: Response, file?: CachedFile): Promise<Body | undefined> {
    const { ok, status, headers, body } = response;
    // A single-page application's server answers any unknown path with its page.
    if (ok && body && !headers.get("content-type")?.startsWith("text/html")) return body;
    await body?.cancel();
    if (ok) return undefined;
    if (!this.#address.meansAbsent(status, this.#used.size === 0))
      throw new IoError(
        `Downloading ${url} failed: the server answered ${String(status)}. Try again later.`,
      );
    await file?.remove();
    return undefined;
  }

  /** Notes each part in the cache, so that a download that breaks goes on from there. */
  async #join(
    { blob, commit, partOf }: Download & { blob: Blob; partOf: Identity },
    rest: AsyncIterable<Blob>,
    file?: CachedFile,
  ): Promise<Blob> {
    const parts = [blob];
    for await (const part of rest) {
      parts.push(file ? await file.append(part) : part);
      blob = new Blob(parts);
      if (partOf.validator && blob.size < partOf.total)
        await file?.note(this.label, { blob, commit, partOf });
    }
    return blob;
  }

  #request(url: string, range?: { Range: string }): Promise<Response> {
    const { caches, signal = null } = this.#options;
    // Browsers and Node drop an Authorization header when a redirect leaves the origin.
    const headers = { ...this.#address.headers, ...range };
    const cache = caches ? "no-store" : "default";
    return this.#explained(url, fetchPatiently(url, { headers, signal, cache }));
  }

  /** Nothing when the whole file has to be asked for. If-Range would need a preflight. */
  async #requestRest(url: string, { blob, partOf }: Contents): Promise<Response | undefined> {
    if (!blob || !partOf) return undefined;
    // Older browsers preflight Range too, and a refusal looks like a fault of the network.
    const range = { Range: `bytes=${String(blob.size)}-` };
    const response = await this.#request(url, range).catch(() => undefined);
    if (!response || response.status === 200 || isBusy(response)) return response;
    if (continues(response, blob.size, partOf)) return response;
    await response.body?.cancel();
    return undefined;
  }

  /** Gives what follows the `held` bytes. A body that is no range starts with those. */
  async *#receive(
    name: string,
    url: string,
    body: Body,
    held: number,
    isRange: boolean,
    expected: number,
  ): AsyncGenerator<Blob> {
    const reader = body.getReader();
    let chunks: BlobPart[] = [];
    let [received, handedOn] = [isRange ? held : 0, held];
    try {
      for (;;) {
        // A compressed response is longer than its Content-Length.
        if (received !== expected || received === 0)
          this.#options.report(name, received, received > expected ? 0 : expected);
        const { value } = await this.#explained(url, reader.read());
        if (!value) break;
        chunks.push(value.subarray(Math.max(held - received, 0)));
        received += value.length;
        if (received - handedOn < partBytes) continue;
        yield new Blob(chunks);
        [chunks, handedOn] = [[], received];
      }
    } catch (error) {
      // A range of a compressed file cannot be decoded, and another origin may hide the encoding.
      // Ending short asks for the whole file, where it would otherwise fail here for ever.
      if (isRange && received === held && error instanceof IoError) return;
      throw error;
    } finally {
      await reader.cancel().catch(() => undefined);
    }
    yield new Blob(chunks);
    if (!held || received === expected) this.#options.report(name, received, received);
  }

  async #explained<T>(url: string, transfer: Promise<T>): Promise<T> {
    try {
      return await transfer;
    } catch (error) {
      this.#options.signal?.throwIfAborted();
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

/** Empty when nothing that the page can see vouches for the bytes, as a weak ETag does not. */
function validatorOf({ headers }: Response): string {
  const values = ["etag", "x-linked-etag", "x-repo-commit", "last-modified"].map((name) =>
    headers.get(name),
  );
  return values.some((value) => value && !value.startsWith("W/")) ? values.join("\n") : "";
}

/** Whether a response is all the rest of the same version of a file. */
function continues(response: Response, start: number, { validator, total }: Identity): boolean {
  const { status, headers } = response;
  return (
    status === 206 &&
    validatorOf(response) === validator &&
    !headers.has("content-encoding") &&
    [0, total - start].includes(lengthOf(response)) &&
    headers.get("content-range") === `bytes ${String(start)}-${String(total - 1)}/${String(total)}`
  );
}

/** 0 when it is unknown. */
function lengthOf({ headers }: Response): number {
  return headers.has("content-encoding") ? 0 : Number(headers.get("content-length"));
}
