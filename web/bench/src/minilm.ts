// MiniLM, from texts to unit vectors on the host. ONNX Runtime runs the published ONNX file, with
// the tokenizer library that Weft uses before it, and the pooling in JavaScript after it.

import { Tokenizer } from "@huggingface/tokenizers";
import type { InferenceSession } from "onnxruntime-web";
import * as weft from "../../dist/index.js";
import { type Contest, hostSide, openSession, type Setting } from "./contest.js";

const weftModel = "sentence-transformers/all-MiniLM-L6-v2";
const peerModel = "Xenova/all-MiniLM-L6-v2";

/** Each is one token. */
const words = "the river runs past an old mill where children play on warm summer days".split(" ");

/** They have one length, with [CLS] and [SEP], so nothing is padded. */
function textsOf(count: number, tokens: number): string[] {
  const text = (_: unknown, first: number): string =>
    Array.from({ length: tokens - 2 }, (_, i) => words[(first + i) % words.length]).join(" ");
  return Array.from({ length: count }, text);
}

async function download({ endpoint }: Setting, file: string): Promise<Response> {
  const response = await fetch(`${endpoint}/${peerModel}/resolve/main/${file}`);
  if (!response.ok) throw new Error(`${response.url} gave HTTP ${response.status}.`);
  return response;
}

/** The direction of the mean of each text's states. */
function pool(
  states: Float32Array,
  [texts = 0, tokens = 0, width = 0]: readonly number[],
): Float32Array {
  const vectors = new Float32Array(texts * width);
  for (let text = 0, at = 0; text < texts; text++) {
    const sum = new Float32Array(width);
    for (let token = 0; token < tokens; token++) {
      for (let i = 0; i < width; i++) sum[i] = (sum[i] as number) + (states[at++] as number);
    }
    const length = Math.hypot(...sum);
    vectors.set(
      sum.map((value) => value / length),
      text * width,
    );
  }
  return vectors;
}

async function embedWithPeer(
  { ort }: Setting,
  session: InferenceSession,
  ids: number[][],
): Promise<Float32Array> {
  const flat = BigInt64Array.from(ids.flat(), BigInt);
  const tensor = (values: BigInt64Array) =>
    new ort.Tensor(values, [ids.length, flat.length / ids.length]);
  const { last_hidden_state: states } = await session.run({
    input_ids: tensor(flat),
    attention_mask: tensor(flat.map(() => 1n)),
    token_type_ids: tensor(new BigInt64Array(flat.length)),
  });
  return pool(states?.data as Float32Array, states?.dims ?? []);
}

export async function* minilm(setting: Setting): AsyncIterable<Contest> {
  using embedder = await weft.Embedder.fromPretrained(weftModel, {
    endpoint: setting.endpoint,
    cache: false,
  });
  const tokenizer = new Tokenizer(
    (await (await download(setting, "tokenizer.json")).json()) as object,
    {},
  );
  const model = await (await download(setting, "onnx/model.onnx")).arrayBuffer();
  const session = await openSession(setting, new Uint8Array(model));
  const sizes: [number, number][] = [
    [1, 16],
    [1, 128],
  ];
  if (setting.isRealGpu) sizes.push([32, 128]);
  try {
    for (const [count, tokens] of sizes) {
      const texts = textsOf(count, tokens);
      yield {
        work: `MiniLM, ${count} × ${tokens} tokens`,
        weft: hostSide(async () => {
          using vectors = await embedder.embed(texts);
          return (await vectors.data()) as Float32Array;
        }),
        peer: hostSide(() =>
          embedWithPeer(
            setting,
            session,
            texts.map((text) => tokenizer.encode(text).ids),
          ),
        ),
      };
    }
  } finally {
    await session.release();
  }
}
