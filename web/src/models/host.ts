/** What the C++ models ask of JavaScript: see native/models/host.h. */

import { native } from "../bridge.js";
import { IoError, messageOf, ValueError } from "../errors.js";
import type * as Tokenizers from "./tokenizer.js";
import { NotYet } from "./waiting.js";

/** Not a plain object, so it crosses to C++ and back without being copied. */
class Bulk {
  constructor(readonly value: unknown) {}
}

let tokenizers: typeof Tokenizers | undefined;

async function importTokenizers(): Promise<void> {
  try {
    tokenizers = await import("./tokenizer.js");
  } catch (error) {
    throw new IoError(
      `Downloading Weft's tokenizer failed (${String(error)}). Check the connection.`,
      { cause: error },
    );
  }
}

function loadedTokenizers(): typeof Tokenizers {
  if (!tokenizers) throw new NotYet(importTokenizers());
  return tokenizers;
}

function parseJson(text: string): { value: unknown } | { problem: string } {
  try {
    const value = JSON.parse(text) as { model?: unknown } | null;
    if (typeof value?.model === "object" && value.model !== null) {
      const model = value.model as Record<string, unknown>;
      for (const key of ["vocab", "merges"]) if (model[key]) model[key] = new Bulk(model[key]);
    }
    return { value };
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

/** Gives the tokenizer's chunk errors of this module's classes, of which it bundles no copy. */
function explaining<T>(describe: (problem: string) => Error, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw describe(messageOf(error));
  }
}

function makeEncoder(parts: Tokenizers.EncoderParts): Tokenizers.Encoder {
  const { makeEncoder: make } = loadedTokenizers();
  const unpack = ([key, value]: [string, unknown]): [string, unknown] => [
    key,
    value instanceof Bulk ? value.value : value,
  ];
  const model = Object.fromEntries(Object.entries(parts.model).map(unpack));
  return explaining(
    (problem) =>
      new IoError(
        `The model's tokenizer is damaged, or of a kind that Weft does not read: ${problem}`,
      ),
    () => make({ ...parts, model }),
  );
}

function renderChat(template: string, variables: object, more: string): string {
  return explaining(
    (problem) => new ValueError(`chat: the model's chat template failed: ${problem}`),
    () =>
      loadedTokenizers().renderChat(template, { ...variables, ...(JSON.parse(more) as object) }),
  );
}

export function connectHost(): void {
  native("models.connect", {
    parseJson,
    spellJson: (value: unknown) => JSON.stringify(value),
    makeEncoder,
    renderChat,
    isWhiteSpace: (point: number) => /\p{White_Space}/u.test(String.fromCodePoint(point)),
    toLower: (text: string) => text.toLowerCase(),
    seed: () => crypto.getRandomValues(new Uint32Array(1))[0],
  });
}
