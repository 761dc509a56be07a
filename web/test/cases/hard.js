// Kinds of fault that users of other GPU libraries have met, through JavaScript's own API.

import { fails, holds, near, noise, ok, range, same, total, weft } from "./check.js";

const { asarray } = weft;
const { functional } = weft.nn;
const isGpu = () => weft.status().device === "webgpu";

export default {
  async "functions at the edges of their range"() {
    await near(functional.gelu(asarray([-13.24, 20.625]), { approximate: "tanh" }), [0, 20.625]);
    await holds(asarray([1000, -1000]).tanh(), [1, -1]);
  },

  async "C's rules for pow"() {
    await near(asarray([-2, -3, -2, 0]).pow(asarray([2, 2, 3, 0])), [4, 9, -8, 1]);
  },

  async "more groups than one grid dimension holds"() {
    // With a loop that depends on the data, map is a kernel of its own, with a thread for each element.
    const ramp = new Int32Array(65_535 * 256 + 1);
    for (let i = 0; i < ramp.length; ++i) ramp[i] = i;
    const addOne = (x) => {
      const sum = new weft.kernel.Var(x);
      weft.kernel.loop_while(
        () => sum.less_equal(x),
        () => sum.set(sum.add(1)),
      );
      return sum;
    };
    using result = weft.tidy(() => weft.map(addOne, asarray(ramp)));
    if (isGpu()) ok(/grid \d+×2/.test(weft.explain(result).text), weft.explain(result).text);
    const got = await result.data();
    let right = 0;
    while (got[right] === right + 1) ++right;
    same(right, ramp.length);
  },

  async "an array larger than one binding"() {
    // Each run of 251 adds up to 0, so every partial sum is exact.
    const values = new Float32Array(33_792_000);
    for (let i = 0; i < values.length; i += 251)
      values.fill(1, i, i + 125).fill(-1, i + 125, i + 250);
    if (isGpu())
      ok(values.byteLength > weft.deviceReport().limits.maxStorageBufferBindingSize, "it fits");
    using sum = weft.tidy(() => asarray(values).mul(2).sum());
    same(await sum.item(), 2 * total(values.subarray(-(values.length % 251))));
  },

  async "more inputs than a kernel can bind"() {
    const sum = range(40, (i) => asarray(range(100, () => i + 1))).reduce((a, b) => a.add(b));
    if (isGpu()) ok(weft.explain(sum).dispatches > 1, "it was not split");
    await holds(
      sum,
      range(100, () => 820),
    );
  },

  async "a row with nothing to attend to"() {
    const rows = noise(2, 8);
    const x = asarray(rows).reshape([1, 1, 2, 8]);
    const attn_mask = asarray([
      [true, false],
      [false, false],
    ]);
    await near(functional.scaled_dot_product_attention(x, x, x, { attn_mask }), [
      rows[0],
      range(8, () => 0),
    ]);
  },

  async "16-bit sums"() {
    await holds(
      asarray(new Float32Array(256 * 256).fill(2), { shape: [256, 256], dtype: "float16" }).mean(),
      2,
    );
  },

  async cancellation() {
    const normed = functional.layer_norm(asarray([40000, 40001, 40002, 40003]), [4]);
    await near(normed, [-1.34164, -0.44721, 0.44721, 1.34164]);
  },

  async "empty arrays"() {
    const x = asarray([], { shape: [1, 8, 0, 128] });
    same(x.exp().sum({ axis: 3 }).shape, [1, 8, 0]);
    same(await x.exp().data(), new Float32Array(0));
    await near(x.sum({ axis: 2 }), new Float32Array(8 * 128), 0);
  },

  async "views with odd sizes"() {
    const x = asarray(range(25947), { shape: [27, 31, 31] });
    await near(
      x.permute_dims([1, 2, 0]),
      range(25947, (i) => (i % 27) * 961 + Math.floor(i / 27)),
      0,
    );
  },

  async "constants in fused kernels"() {
    const x = asarray([3, 6]);
    same(
      await x.mul(1 / 3).data(),
      Float32Array.of(3, 6).map((value) => value * Math.fround(1 / 3)),
    );
    await holds(weft.where(x.greater(4), NaN, x.mul(2).add(Infinity)), [Infinity, NaN]);
    await holds(weft.divide(1, x.mul(-0)), [-Infinity, -Infinity]);
  },

  async "64-bit integers where the device has none"() {
    const x = asarray([2n ** 32n + 5n]);
    same(await x.add(x).data(), BigInt64Array.of(2n ** 33n + 10n));
    await holds(x.equal(5), [false]);
  },

  async "uneven padding"() {
    const padded = functional.pad(asarray(range(16), { shape: [1, 1, 4, 4] }), [0, 1, 0, 1]);
    await holds(functional.conv2d(padded, weft.ones([1, 1, 3, 3]), { stride: 2 }), [
      [
        [
          [45, 39],
          [66, 50],
        ],
      ],
    ]);
  },

  async "grouped convolution"() {
    const [image, weight] = [noise(8, 49), noise(64, 9, 2)];
    const want = weight.map((taps, channel) =>
      range(9, (place) => {
        const pixel = (tap) =>
          7 * (Math.floor(place / 3) + 2 * Math.floor(tap / 3)) + (place % 3) + 2 * (tap % 3);
        return total(taps.map((value, tap) => value * image[channel >> 3][pixel(tap)]));
      }),
    );
    const [x, w] = [
      asarray(image, { shape: [1, 8, 7, 7] }),
      asarray(weight, { shape: [64, 1, 3, 3] }),
    ];
    await near(functional.conv2d(x, w, { groups: 8, dilation: 2 }), want);
  },

  async "a long queue"() {
    // Each product moves every row down by one, so the result counts the products that ran.
    const shift = asarray(
      range(16, (row) => range(16, (column) => Number((column + 1) % 16 === row))),
    );
    let x = asarray(range(16), { shape: [16, 1] });
    for (let step = 0; step < 1001; ++step) {
      using old = x;
      weft.eval((x = shift.matmul(old)));
    }
    await near(
      x,
      range(16, (row) => (row + 16 - (1001 % 16)) % 16),
      0,
    );
  },

  async "data that does not fit its shape"() {
    await fails(
      () => asarray([1, 2, 3, 4, 5], { shape: [2, 3] }),
      weft.ValueError,
      /5 values.*\(2, 3\)/,
    );
  },

  async "more memory than there is"() {
    await fails(
      () =>
        asarray([1, 2])
          .broadcast_to([2 ** 20, 2 ** 20, 2])
          .add(1)
          .data(),
      weft.WeftError,
      /./,
    );
    await holds(asarray([1, 2]).add(1), [2, 3]);
  },
};
