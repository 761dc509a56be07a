/** A model's files, as C++ reads them: see native/models/files.h. */

import { IoError } from "../errors.js";
import { NotYet } from "./waiting.js";

export interface Origin {
  /** What errors call the model, and one of its files. */
  label: string;
  source(name: string): string;
  /** Null when the model has no such file. */
  fetch(name: string): Promise<Blob | null>;
  succeeded?(): Promise<void>;
  refused?(): Promise<void>;
}

/** Each method throws `NotYet` until it has its answer. */
export interface FileAccess {
  label: string;
  source: (name: string) => string;
  size: (name: string) => number | null;
  start: (name: string, count: number) => Uint8Array;
  same: (
    first: string,
    firstOffset: number,
    second: string,
    secondOffset: number,
    size: number,
  ) => boolean;
}

/** Enough for most configs and headers to be read at once. */
const leastStartBytes = 64 << 10;
const comparedBytes = 4 << 20;

export class ModelFiles {
  /** Whether fetching a file failed, which says nothing against those that did arrive. */
  hasFailed = false;
  readonly #answers = new Map<string, unknown>();

  constructor(private readonly origin: Origin) {}

  access(): FileAccess {
    return {
      label: this.origin.label,
      source: (name) => this.origin.source(name),
      size: (name) => this.#blob(name)?.size ?? null,
      start: (name, count) => {
        const size = Math.max(count, leastStartBytes);
        return this.#answer(["start", name, size], () => this.read(name, 0, size)).subarray(
          0,
          count,
        );
      },
      same: (...places) => this.#answer(["same", ...places], () => this.#compare(...places)),
    };
  }

  /** Of a file that C++ has asked about. */
  async read(name: string, offset: number, size: number): Promise<Uint8Array> {
    const blob = this.#blob(name) ?? new Blob();
    try {
      return new Uint8Array(await blob.slice(offset, offset + size).arrayBuffer());
    } catch (error) {
      throw new IoError(
        `${this.origin.source(name)} cannot be read (${String(error)}). It was changed, or the browser is short of space.`,
        { cause: error },
      );
    }
  }

  #blob(name: string): Blob | null {
    return this.#answer(["blob", name], () => this.origin.fetch(name));
  }

  #answer<T>(question: unknown[], find: () => Promise<T>): T {
    const key = JSON.stringify(question);
    if (this.#answers.has(key)) return this.#answers.get(key) as T;
    const found = find().then((answer) => this.#answers.set(key, answer));
    found.catch(() => (this.hasFailed = true));
    throw new NotYet(found);
  }

  async #compare(
    first: string,
    firstOffset: number,
    second: string,
    secondOffset: number,
    size: number,
  ): Promise<boolean> {
    for (let done = 0; done < size; done += comparedBytes) {
      const count = Math.min(comparedBytes, size - done);
      const ours = await this.read(first, firstOffset + done, count);
      const theirs = await this.read(second, secondOffset + done, count);
      for (let i = 0; i < count; i++) if (ours[i] !== theirs[i]) return false;
    }
    return true;
  }
}
