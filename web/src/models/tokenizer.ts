/**
 * Text to ids, and chat templates. This file is bundled with its two libraries, and fetched when a
 * model first needs it. Special tokens, truncation and decoding stay in C++.
 */

import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import { makeExact, type Normalizer } from "./normalizers.js";

type Step = Record<string, unknown>;

export interface EncoderParts {
  model: Step;
  /** "BPE", "Unigram" or "WordPiece". Early files leave it out of `model`. */
  type: string;
  normalizer: Step | null;
  pre_tokenizer: Step | null;
  added_tokens: { content: string }[];
}

/** `text::Encoder` of src/text/encoder.h. */
export interface Encoder {
  encode: (text: string) => number[];
  idOf: (token: string) => number | undefined;
  tokenOf: (id: number) => string | undefined;
  size: number;
}

/** The library's own declarations do not resolve under Node's rules for modules. */
type LibraryTokenizer = new (
  description: object,
  config: object,
) => {
  normalizer: Normalizer | null;
  encode(text: string): { ids: number[] };
  token_to_id(token: string): number | undefined;
  id_to_token(id: number): string | undefined;
};

const modelDefaults: Record<string, Step> = { WordPiece: { continuing_subword_prefix: "##" } };

/** The library's WhitespaceSplit goes by JavaScript's list of spaces, and its Split by Unicode's. */
function withUnicodeSpaces(step: Step): Step {
  if (step.type === "WhitespaceSplit")
    return { type: "Split", pattern: { Regex: "\\s+" }, behavior: "Removed" };
  if (step.type !== "Sequence") return step;
  return { ...step, pretokenizers: (step.pretokenizers as Step[]).map(withUnicodeSpaces) };
}

/** As in `tokenizers`, tokens that are new to the vocabulary are numbered in order after it. */
function numberAddedTokens({ model, added_tokens }: EncoderParts): {
  tokens: object[];
  size: number;
} {
  const vocab = model.vocab as Record<string, number> | [string, number][];
  const ids = new Map(
    Array.isArray(vocab) ? vocab.map(([token], id) => [token, id]) : Object.entries(vocab),
  );
  let size = Array.isArray(vocab) ? vocab.length : ids.size;
  const tokens = added_tokens
    .filter(({ content }) => content !== "")
    .map((token) => ({ ...token, id: ids.get(token.content) ?? size++ }));
  return { tokens, size };
}

export function makeEncoder(parts: EncoderParts): Encoder {
  const { tokens, size } = numberAddedTokens(parts);
  const tokenizer = new (Tokenizer as LibraryTokenizer)(
    {
      model: { ...modelDefaults[parts.type], ...parts.model, type: parts.type },
      normalizer: parts.normalizer,
      pre_tokenizer: parts.pre_tokenizer && withUnicodeSpaces(parts.pre_tokenizer),
      added_tokens: tokens,
      post_processor: null,
      decoder: null,
    },
    {},
  );
  makeExact(tokenizer.normalizer);
  return {
    encode: (text) => tokenizer.encode(text).ids,
    idOf: (token) => tokenizer.token_to_id(token),
    tokenOf: (id) => tokenizer.id_to_token(id),
    size,
  };
}

export function renderChat(template: string, variables: Record<string, unknown>): string {
  return new Template(template).render({ tools: null, documents: null, ...variables });
}
