// What a user's code does with the package, wherever it runs.

import * as weft from "weft";

/** The model's tokenizer is in a chunk that loads only now. */
export async function work(model, texts) {
  const { device } = await weft.init();
  const product = await weft
    .asarray([
      [1, 2],
      [3, 4],
    ])
    .matmul(weft.ones([2]))
    .tolist();
  const vectors = await (await weft.embed(model, texts)).tolist();
  return { device, product, vectors };
}
