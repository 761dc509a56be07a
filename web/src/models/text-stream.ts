import { type Handle, native, whenReady } from "../bridge.js";
import { ValueError } from "../errors.js";
import { abortable, nextTask } from "./waiting.js";

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  repetitionPenalty: number;
}

export interface Generation {
  /** The continuation, without the prompt. */
  text: string;
  /** Its ids, with the token that ended it. */
  tokens: number[];
  promptTokens: number[];
  /** How many of those a chat had read before. */
  cachedTokens: number;
  /** Null until it has finished. */
  finishReason: "eos" | "stop_string" | "max_tokens" | "context_full" | "cancelled" | null;
  /** What was used. With `seed`, it repeats this generation. */
  sampling: Sampling;
  seed: number;
  prefillTokensPerSecond: number;
  decodeTokensPerSecond: number;
}

/** A native generation, and what to do once it is over. */
export interface Started {
  generation: Handle;
  release?: (isSound: boolean) => void;
}

/**
 * A text's pieces as they are made, each of whole characters. Nothing runs before the first is
 * asked for. Leaving the loop stops the work and frees its memory.
 */
export class TextStream implements AsyncIterableIterator<string> {
  private readonly pieces: AsyncGenerator<string, undefined>;
  private running: Handle | undefined;
  private last: Generation | undefined;

  /** @internal */
  constructor(start: () => Promise<Started> | Started, signal?: AbortSignal) {
    this.pieces = this.run(start, signal);
  }

  /** What has been generated so far; undefined before it has started. */
  get result(): Generation | undefined {
    return this.running ? native<Generation>("generation.result", this.running) : this.last;
  }

  /** Runs to the end. */
  async finish(): Promise<Generation> {
    while (!(await this.next()).done);
    if (!this.last)
      throw new ValueError(
        "This stream was closed before it started. Call generate or chat again.",
      );
    return this.last;
  }

  next(): Promise<IteratorResult<string, undefined>> {
    return this.pieces.next();
  }

  return(): Promise<IteratorResult<string, undefined>> {
    return this.pieces.return(undefined);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  private async *run(
    start: () => Promise<Started> | Started,
    signal?: AbortSignal,
  ): AsyncGenerator<string, undefined> {
    signal?.throwIfAborted();
    const { generation, release } = await start();
    const advance = (): { text: string; done: boolean } | null =>
      native("generation.advance", generation);
    let isSound = true;
    this.running = generation;
    try {
      for (let done = false; !done;) {
        await nextTask(); // on the CPU nothing else would let the page run
        signal?.throwIfAborted();
        const token = await abortable(whenReady(advance), signal);
        done = token?.done ?? false;
        if (token?.text) yield token.text;
      }
    } catch (error) {
      isSound = signal?.aborted ?? false;
      throw error;
    } finally {
      native("generation.cancel", generation);
      this.last = this.result;
      this.running = undefined;
      generation.dispose();
      release?.(isSound);
    }
  }
}
