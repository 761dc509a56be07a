/* global failure, model -- in the page */

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { assertContinues, smallModelDevices, expected, inPage } from "./support.js";

const { first, second, penalized, long, otherHead, int4, chat } = expected.language;

for (const device of smallModelDevices) {
  describe(`generation on ${device}`, () => {
    const evaluate = inPage(device);
    before(() =>
      evaluate(async () => {
        globalThis.model = await weft.LanguageModel.fromPretrained("/models/llama");
      }),
    );
    const continued = ({ prompt, tokens }, options = {}, source = null) =>
      evaluate(
        ([source, prompt, options]) => weft.generate(source ?? model, prompt, options).finish(),
        [source, prompt, { maxTokens: tokens.length, ...options }],
      );

    test("two streams at once give transformers' greedy text from a sharded model", async () => {
      const runs = await evaluate(
        (orders) =>
          Promise.all(
            orders.map(async ({ prompt, tokens }) => {
              const stream = model.generate(prompt, { maxTokens: tokens.length });
              const pieces = await Array.fromAsync(stream);
              return { ...stream.result, text: pieces.join("") };
            }),
          ),
        [first, second],
      );
      assertContinues(runs[0], first);
      assertContinues(runs[1], second);
      assert.deepEqual(
        runs.map((run) => run.finishReason),
        ["eos", "max_tokens"],
      );
      assert.ok(runs[0].decodeTokensPerSecond > 0);
    });

    test("leaving the loop or aborting stops the work and frees its memory", async () => {
      const seen = await evaluate(async (prompt) => {
        const before = weft.memory().used;
        const left = model.generate(prompt);
        for await (const piece of left) if (piece) break;
        const controller = new AbortController();
        const aborted = model.generate(prompt, { signal: controller.signal, ignoreEos: true });
        await aborted.next();
        setTimeout(() => controller.abort());
        const error = await failure(aborted.finish());
        await weft.synchronize();
        return {
          error,
          results: [left.result, aborted.result],
          grown: weft.memory().used - before,
        };
      }, first.prompt);
      assert.match(seen.error, /^AbortError/);
      assert.equal(seen.grown, 0);
      for (const { finishReason, tokens } of seen.results) {
        assert.equal(finishReason, "cancelled");
        assert.deepEqual(tokens, first.tokens.slice(0, tokens.length));
      }
    });

    test("chat follows the template, and reads only what is new", async () => {
      const replies = await evaluate(async (turns) => {
        const options = { maxTokens: 4, variables: { mood: "calm" } };
        const opening = await model.chat("Hé?", { ...options, system: "Be brief." }).finish();
        return [opening, await weft.chat(model, turns[1].messages, options).finish()];
      }, chat);
      replies.forEach((reply, turn) => assertContinues(reply, chat[turn]));
      const shared = chat[1].promptTokens.findIndex((id, i) => id !== chat[0].promptTokens[i]);
      assert.equal(replies[1].cachedTokens, shared);
    });

    test("a file from weft quantize", async () => {
      assertContinues(await continued(int4, {}, "/models/int4"), int4);
    });

    if (device === "webgpu") return; // what follows is the same on every device

    test("a prompt of several chunks", async () => assertContinues(await continued(long), long));

    test("a tied table that is stored twice is kept once, unless the copies differ", async () => {
      const sizes = await evaluate(async () => {
        using twice = await weft.LanguageModel.fromPretrained("/models/same-head");
        return [model.info.weightBytes, twice.info.weightBytes];
      });
      assert.equal(sizes[1], sizes[0]);
      assertContinues(await continued(otherHead, {}, "/models/other-head"), otherHead);
    });

    test("weights are converted as they stream", async () => {
      const opening = { ...second, tokens: second.tokens.slice(0, 4) };
      const { tokens } = await continued(opening, { dtype: "float16" }, "/models/llama");
      assert.deepEqual(tokens, opening.tokens);
      const [whole, half] = await evaluate(async () => {
        using narrow = await weft.LanguageModel.fromPretrained("/models/llama", {
          dtype: "float16",
        });
        return [model.info, narrow.info];
      });
      assert.deepEqual([half.dtype, 2 * half.weightBytes], ["float16", whole.weightBytes]);
    });

    test("the options", async () => {
      assertContinues(await continued(penalized, { repetitionPenalty: 1.5 }), penalized);
      const sampled = await continued(second, { temperature: 2, topK: 50, topP: 0.9 });
      const again = await continued(second, { ...sampled.sampling, seed: sampled.seed });
      assert.deepEqual(again.tokens, sampled.tokens);
      assert.notDeepEqual(sampled.tokens, second.tokens);
      const ids = await continued(
        { ...second, prompt: second.promptTokens },
        { loadTokenizer: false },
        "/models/llama",
      );
      assert.deepEqual([ids.tokens, ids.text], [second.tokens, ""]);
    });

    test("pieces are whole characters, and end before a stop string", async () => {
      const [pieces, stopped] = await evaluate(async () => [
        await Array.fromAsync(weft.generate("/models/markup", "a")),
        await weft.generate("/models/markup", "a", { stop: "日😀" }).finish(),
      ]);
      assert.deepEqual(pieces, [...expected.markup]);
      assert.equal(stopped.text, expected.markup.split("日")[0]);
      assert.equal(stopped.finishReason, "stop_string");
    });

    for (const [name, wanted] of Object.entries(expected.tokenizers.ids)) {
      test(`the tokenizer of ${name} gives transformers' ids`, async () => {
        const ids = await evaluate(
          async ([name, texts]) => {
            using taker = await weft.LanguageModel.fromPretrained(`/models/tokenizers/${name}`);
            const results = await Promise.all(
              texts.map((text) => taker.generate(text, { maxTokens: 0 }).finish()),
            );
            return results.map((result) => result.promptTokens.join());
          },
          [name, expected.tokenizers.texts],
        );
        assert.deepEqual(ids, wanted.map(String));
      });
    }

    test("bad input is refused, and the model carries on", async () => {
      const errors = await evaluate(async () => {
        const gone = await weft.LanguageModel.fromPretrained("/models/markup");
        const withoutTemplate = await failure(gone.chat("a").finish());
        gone.dispose();
        const streams = [
          gone.generate("a"),
          model.generate("a", { max_tokens: 1 }),
          model.generate("a", { temperature: -1 }),
          model.generate([9999]),
          model.generate("a".repeat(3000)),
          model.chat([{ role: "assistant", content: "a" }]),
        ];
        return [
          withoutTemplate,
          ...(await Promise.all(streams.map((stream) => failure(stream.finish())))),
        ];
      });
      const wanted = [
        /no chat template/,
        /disposed/,
        /no option "max_tokens"/,
        /temperature is -1/,
        /^IndexError/,
        /no room/,
        /role "user"/,
      ];
      wanted.forEach((pattern, i) => assert.match(errors[i], pattern));
      assertContinues(await continued(second), second);
    });
  });
}
