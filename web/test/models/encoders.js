/* global failure -- in the page */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertNear, assertPredictions, smallModelDevices, expected, inPage } from "./support.js";

const { sentences, classifiers, exported } = expected;

for (const device of smallModelDevices) {
  describe(`encoders and exported files on ${device}`, () => {
    const evaluate = inPage(device);

    test("a file from weft.export, by position and by name", async () => {
      const outputs = await evaluate(async (input) => {
        using network = await weft.loadExported("/models/network.safetensors");
        const x = weft.asarray(input);
        return [[...(await network.run(x).data())], [...(await network.run({ x }).data())]];
      }, exported.input);
      for (const output of outputs) assertNear(output, exported.output, 1e-5);
    });

    test("embeddings, with pooling, a Dense module and a text that is cut", async () => {
      const seen = await evaluate(async (texts) => {
        const counts = [];
        const onProgress = ({ stage, done }) => stage === "running" && counts.push(done);
        using vectors = await weft.embed("/models/sentences", texts, { batchSize: 4, onProgress });
        return { counts, shape: vectors.shape, values: [...(await vectors.data())] };
      }, sentences.texts);
      assert.deepEqual(seen.shape, [6, 5]);
      assert.deepEqual(seen.counts, [0, 4, 6]);
      assertNear(seen.values, sentences.vectors, 2e-5);
    });

    test("a batch size past 32 bits takes all the inputs at once", async () => {
      const shape = await evaluate(async () => {
        using vectors = await weft.embed("/models/sentences", ["a", "b"], { batchSize: 2 ** 32 });
        return vectors.shape;
      });
      assert.deepEqual(shape, [2, 5]);
    });

    test("an image as a URL, a file, a bitmap and pixels", async () => {
      const results = await evaluate(async () => {
        const blob = await (await fetch("/models/small.png")).blob();
        const bitmap = await createImageBitmap(blob);
        const context = new OffscreenCanvas(50, 40).getContext("2d");
        context.drawImage(bitmap, 0, 0);
        return weft.classify("/models/vit", [
          "/models/small.png",
          blob,
          bitmap,
          context.getImageData(0, 0, 50, 40),
        ]);
      });
      assertPredictions(results, Array(4).fill(classifiers.ofImage));
    });

    if (device === "webgpu") return; // what follows is the same on every device

    test("texts and pairs", async () => {
      const [ofTexts, ofPair, ofNone] = await evaluate(async (texts) => {
        using model = await weft.Classifier.fromPretrained("/models/sentiment");
        const pair = { text: "the cat", textPair: "a dog sat" };
        return Promise.all([
          model.classify(texts, { topK: null }),
          model.classify(pair),
          model.classify([]),
        ]);
      }, classifiers.texts);
      assertPredictions(ofTexts, classifiers.ofTexts);
      assertPredictions(ofPair, classifiers.ofPair);
      assert.deepEqual(ofNone, []);
    });

    test("bad input and an abort are refused, and memory stays flat over many calls", async () => {
      const seen = await evaluate(async () => {
        using images = await weft.Classifier.fromPretrained("/models/vit");
        using texts = await weft.Embedder.fromPretrained("/models/sentences");
        const controller = new AbortController();
        const stopping = {
          batchSize: 1,
          signal: controller.signal,
          onProgress: ({ done }) => done && controller.abort(),
        };
        const damaged = new Uint8Array(
          await (await fetch("/models/network.safetensors")).arrayBuffer(),
        );
        damaged[damaged.length - 100_000] ^= 1;
        const errors = [
          await failure(images.classify(new File(["text"], "notes.txt"))),
          await failure(images.classify({ data: new Uint8Array(7), width: 2, height: 1 })),
          await failure(texts.embed([1])),
          await failure(texts.embed(["a", "b", "c"], stopping)),
          await failure(weft.embed(images, "a")),
          await failure(weft.loadExported(new File([damaged], "net"))),
        ];
        const usedAfter = async (calls) => {
          for (let i = 0; i < calls; i++) (await texts.embed("the cat")).dispose();
          return [weft.memory().used, weft.memory().wasmUsed];
        };
        return { errors, used: [await usedAfter(10), await usedAfter(200)] };
      });
      const wanted = [
        /"notes.txt" is not an image/,
        /7 values/,
        /list of texts/,
        /^AbortError/,
        /another task/,
        /checksum/,
      ];
      wanted.forEach((pattern, i) => assert.match(seen.errors[i], pattern));
      assertNear(seen.used[1], seen.used[0], 4096);
    });
  });
}
