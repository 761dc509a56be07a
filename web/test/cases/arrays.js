import {
  fails,
  holds,
  linear,
  near,
  noise,
  ok,
  range,
  same,
  softmax,
  total,
  weft,
} from "./check.js";

const { asarray, DTypeError, IndexError, OverflowError, ValueError } = weft;

export default {
  async "typed arrays come back as they went"() {
    const samples = [
      Uint8Array.of(0, 7, 255),
      Int8Array.of(-128, 5, 127),
      Uint32Array.of(0, 2 ** 32 - 1),
      Int32Array.of(-(2 ** 31), 9),
      BigInt64Array.of(-(2n ** 63n), 2n ** 53n + 1n),
      Float32Array.of(0.1, NaN, -Infinity),
      new Float32Array(0),
      Float32Array.of(1, 2, 3, 4).subarray(1, 3),
    ];
    for (const sample of samples) same(await asarray(sample).data(), sample);
    same(await asarray(Int16Array.of(-300)).data(), Int32Array.of(-300));
    same(await asarray(Float64Array.of(0.1), { dtype: "float32" }).data(), Float32Array.of(0.1));
  },

  async "16-bit floats are read as float32, or as their bits"() {
    const half = weft.fromBytes(Uint16Array.of(0x3c00, 0xc100), [2], "float16");
    same(await half.data(), Float32Array.of(1, -2.5));
    same(await half.negative().bytes(), Uint8Array.of(0, 0xbc, 0, 0x41));
    same(await asarray([1.5], { dtype: "bfloat16" }).bytes(), Uint8Array.of(0xc0, 0x3f));
    same(asarray(Float16Array.of(1)).dtype, "float16");
  },

  async "nested lists give the shape and the type"() {
    const x = asarray([[1, 2, 3], Float32Array.of(4, 5, 6)]);
    same([x.shape, x.dtype, x.ndim, x.size, x.nbytes], [[2, 3], "float32", 2, 6, 24]);
    await holds(x.T, [
      [1, 4],
      [2, 5],
      [3, 6],
    ]);
    await holds(asarray([true, false]), [true, false]);
    await holds(asarray([1n, 2n ** 60n]), [1, 2n ** 60n]);
    same(asarray([[], []]).shape, [2, 0]);
    same(await asarray(2.5).item(), 2.5);
    same([weft.full([2], 1).dtype, weft.full([2], 1, "int8").dtype], ["float32", "int8"]);
  },

  async "bad data is refused"() {
    await fails(() => asarray([[1, 2], [3]]), ValueError, /ragged/);
    await fails(() => asarray([1, "2"]), DTypeError, /String/);
    await fails(() => asarray([300], { dtype: "uint8" }), OverflowError, /300.*u8/);
    await fails(() => asarray([NaN], { dtype: "int32" }), OverflowError, /nan/);
    await fails(() => asarray([1, 2], [2]), DTypeError, /shape, dtype/);
    await fails(() => asarray([1], { dtype: "complex" }), weft.WeftError, /complex/);
    await fails(() => asarray([1], { device: "cuda" }), weft.DeviceError, /cuda/);
    await fails(() => asarray([1, 2]).item(), ValueError, /\(2\)/);
    await fails(() => new weft.NDArray([1]), ValueError, /asarray/);
    const circle = [];
    circle.push(circle);
    await fails(() => asarray(circle), ValueError, /nest/);
    await fails(() => weft.zeros(circle), Error, /./);
    await holds(weft.ones([2]), [1, 1]);
  },

  async "a number just past int64 is refused"() {
    await fails(() => asarray([1, 2 ** 63], { dtype: "int64" }), OverflowError, /i64/);
    await fails(() => asarray(2 ** 63, { dtype: "i64" }), OverflowError, /i64/);
    const ends = asarray([-(2 ** 63), 2 ** 63 - 1024], { dtype: "int64" });
    await holds(ends, [-(2n ** 63n), 2n ** 63n - 1024n]);
    await holds(asarray([2n ** 63n - 1n], { dtype: "int64" }), [2n ** 63n - 1n]);
    await holds(asarray([2 ** 63]), [2 ** 63]);
  },

  async "the standard's constants"() {
    same([weft.pi, weft.e, weft.inf, weft.nan], [Math.PI, Math.E, Infinity, NaN]);
    await holds(asarray([1, 2]).get(":", weft.newaxis), [[1], [2]]);
  },

  async "generate takes its ids as they are at the call"() {
    for (const ids of [[0.5], Float32Array.of(0.5)]) {
      // The prompt is checked before the model's files, so this needs none.
      const stream = weft.generate([], ids);
      ids[0] = 1;
      await fails(() => stream.finish(), ValueError, /token ids/);
    }
  },

  async "rows that are typed arrays keep their type"() {
    const ids = asarray([[Int32Array.of(2 ** 24 + 1)], [Int32Array.of(-3)]]);
    same([ids.shape, await ids.data()], [[2, 1, 1], Int32Array.of(2 ** 24 + 1, -3)]);
    await holds(asarray([Int32Array.of(1), [0.5]]), [[1], [0.5]]);
  },

  async "no argument is ignored"() {
    const x = asarray([1, 2]);
    await fails(() => x.sub(x, { alpha: 2 }), DTypeError, /alpha/);
    await fails(() => x.data("int16"), DTypeError, /int16/);
    const bytes = new Uint8Array(4);
    await fails(() => weft.fromBytes(bytes, [1], "int32", { offset: 4 }), ValueError, /offset/);
    await fails(() => weft.Shader.wgsl("", { entryPoint: "main" }), ValueError, /entry_point/);
    const pixel = { data: [1, 2, 3, 4], width: 1, height: 1 };
    await fails(() => weft.fromImage(pixel), DTypeError, /bytes/);
  },

  async "JavaScript's operators refuse an array"() {
    const loss = asarray(0);
    await fails(() => loss < 0.1, DTypeError, /item\(\)/);
    same([`${loss}`, "" + loss], [loss.toString(), loss.toString()]);
  },

  async "compile refuses arrays that it would not see again"() {
    class Batch {
      x = asarray([1]);
    }
    using run = weft.compile(() => asarray(0));
    await fails(() => run(new Batch()), DTypeError, /Batch.*only once/);
    await fails(() => run(new Map([["x", asarray([1])]])), DTypeError, /Map.*only once/);
    await holds(run(new weft.nn.Linear(1, 1), new weft.Variable(asarray(1)), new Date()), 0);
  },

  async "assigning to a Parameter's elements reaches its module"() {
    const [module, gain] = [new weft.nn.Module(), new weft.nn.Parameter(asarray([1, 2]))];
    module.gain = gain.set([0], 3);
    await holds(gain.set([1], 4), [3, 4]);
    await holds(module.gain, [3, 4]);
  },

  async "layers ignore no argument"() {
    const { nn } = weft;
    const [x, mask] = [weft.ones([2, 4]), weft.zeros([2, 2])];
    const block = new nn.TransformerEncoderLayer(4, 1, { dim_feedforward: 4 });
    const encoder = new nn.TransformerEncoder(block, 1);
    await fails(() => encoder.forward(x, { src_mask: mask }), DTypeError, /It has mask/);
    await fails(() => new nn.TransformerEncoder(block, 1, new nn.LayerNorm(4)), DTypeError, /norm/);
    const masked = [x, undefined, undefined, { attn_mask: mask }];
    await fails(() => block.self_attn.forward(...masked), DTypeError, /key/);
    await fails(() => new nn.Sequential(block).forward(x, mask), DTypeError, /one array/);
    await fails(() => block.load_state_dict({}, false), ValueError, /options/);
  },

  async "functions take Python's arguments, with keywords last"() {
    const rows = noise(5, 7);
    const x = asarray(rows);
    await near(weft.sum(x, { axis: 1 }), rows.map(total));
    same(x.mean({ axis: [0], keepdims: true }).shape, [1, 7]);
    await near(x.sum({ axis: undefined }), [total(rows.flat())]);
    await near(weft.nn.functional.softmax(x, -1), rows.map(softmax));
    await near(weft.einsum("ik,jk->ij", x, x), linear(rows, rows));
    await near(weft.var(x), [
      total(rows.flat().map((v) => (v - total(rows.flat()) / 35) ** 2)) / 35,
    ]);
    await holds(weft.concat([weft.arange(2), weft.arange(5, 9, 2)]), [0, 1, 5, 7]);
    const { values, indices } = asarray([3, 9, 4]).top_k(2);
    await holds(values, [9, 4]);
    await holds(indices, [1, 2]);
    same(weft.iinfo("int8").min, -128);
    same(weft.result_type(x, "int32"), "float32");
  },

  async "a shape mismatch throws, and work goes on"() {
    await fails(
      () => weft.ones([2, 3]).matmul(weft.ones([4, 5])),
      ValueError,
      /matmul.*\(2, 3\).*\(4, 5\)/,
    );
    await fails(() => weft.ones([2]).add(weft.ones([3])), ValueError, /add.*\(2,\).*\(3,\)/);
    await fails(() => weft.ones([2]).sum({ axes: 0 }), DTypeError, /axes.*axis/);
    await fails(() => weft.ones([2]).sum({ axis: 3 }), weft.AxisError, /3/);
    await fails(() => weft.exp(new Date()), DTypeError, /exp: x is an object/);
    await holds(weft.ones([2]).add(1), [2, 2]);
  },

  async "a chain after a product is one dispatch"() {
    const [a, w] = [noise(33, 20), noise(17, 20, 2)];
    const y = asarray(a).matmul(asarray(w).T).mul(0.5).tanh().sub(1);
    same(weft.explain(y).dispatches, 1);
    await near(
      y,
      linear(a, w)
        .flat()
        .map((v) => Math.tanh(v / 2) - 1),
    );
  },

  async "indexing follows NumPy"() {
    const x = weft.arange(12).reshape([3, 4]);
    await holds(x.get(-1, "::-2"), [11, 9]);
    await holds(x.get("...", { start: 3 }, null), [[[3]], [[7]], [[11]]]);
    await holds(x.get([0, 2], asarray([1, 3], { dtype: "int32" })), [1, 11]);
    await holds(x.get([false, true, false], "1:3"), [[5, 6]]);
    const firstRow = x.get(0);
    await holds(x.set([":", "1:"], 0).get(":", ":2"), [
      [0, 0],
      [4, 0],
      [8, 0],
    ]);
    await holds(firstRow, [0, 1, 2, 3]);
    await holds(x.set([x.greater(5)], -1).get(":", 0), [0, 4, -1]);
    await fails(() => x.get(3), IndexError, /3/);
    await fails(() => x.get("1;2"), IndexError, /slice/);
    await fails(() => x.set([9], 1), IndexError, /9/);
    same(x.shape, [3, 4]);
  },

  async "an index that only the device sees rejects the read"() {
    const x = asarray([1, 2, 3]);
    await fails(
      () =>
        x
          .take(asarray([1, 7], { dtype: "int32" }))
          .add(1)
          .data(),
      IndexError,
      /index 7/,
    );
    await holds(x, [1, 2, 3]);
  },

  async "shapes that depend on data are promises"() {
    const x = asarray([3, 0, 3, 1, 0], { dtype: "int32" });
    const [[positions], unique] = await Promise.all([weft.nonzero(x), x.unique_counts()]);
    await holds(positions, [0, 2, 3]);
    await holds(unique.values, [0, 1, 3]);
    await holds(unique.counts, [2, 1, 2]);
    await holds(await x.getAsync(x.greater(0)), [3, 3, 1]);
    await holds(await weft.arange(5).repeat(x), [0, 0, 0, 2, 2, 2, 3]);
    same(x.repeat(2).shape, [10]);
    same((await weft.nn.functional.one_hot(x)).shape, [5, 4]);
    same(weft.nn.functional.one_hot(x, 6).shape, [5, 6]);
    await fails(() => x.get(x.greater(0)), ValueError, /getAsync/);
  },

  async "functions that assign change the array given"() {
    const x = asarray([-1, 2]);
    const before = x.mul(1);
    weft.nn.functional.relu(x, { inplace: true });
    await holds(x, [0, 2]);
    await holds(before, [-1, 2]);
    weft.copy_into(x, 5);
    await holds(x, [5, 5]);
  },

  async "random numbers follow their key on every device"() {
    const key = weft.random.key(7);
    const here = weft.random.uniform([4000], { key });
    await near(here, await weft.random.uniform([4000], { key, device: "cpu" }).data(), 0);
    await near(here.mean(), [0.5], 0.02);
    const moved = await here.to("cpu");
    same(moved.device, "cpu");
    await near(moved, await here.data(), 0);
  },

  async "a compiled function is traced once for each shape and constant"() {
    let traces = 0;
    const count = new weft.Variable(asarray(0));
    using step = weft.compile(({ x }, scale) => {
      ++traces;
      count.set(count.get().add(1));
      return { scaled: x.mul(scale), parts: [x.sum(), "text"] };
    });
    for (const first of [1, 2, 3])
      await holds(step({ x: asarray([first, 5]) }, 2).scaled, [2 * first, 10]);
    same(traces, 1);
    const { scaled, parts } = step({ x: asarray([1, 2, 3]) }, 3);
    await holds(scaled, [3, 6, 9]);
    same([await parts[0].item(), parts[1], traces, await count.get().item()], [6, "text", 2, 4]);
    await fails(() => weft.compile((x) => x.missing())(asarray(1)), TypeError, /missing/);
  },

  async "a disposed array throws, and its results live on"() {
    const x = asarray([1, 2]);
    const [y, read] = [x.add(1), x.data()];
    x.dispose();
    x.dispose();
    await fails(() => x.add(1), ValueError, /disposed/);
    await fails(() => weft.concat([y, x]), ValueError, /disposed/);
    await fails(() => x.data(), ValueError, /disposed/);
    same(await read, Float32Array.of(1, 2));
    await holds(y, [2, 3]);
  },

  async "tidy and using free what is not returned or kept"() {
    let lost, kept, scoped;
    const { result } = weft.tidy(() => {
      lost = weft.tidy(() => asarray([1]));
      kept = weft.keep(lost.add(1));
      return { result: [lost.add(2)] };
    });
    {
      using array = asarray([1]);
      scoped = array;
    }
    same([lost.disposed, scoped.disposed, kept.disposed], [true, true, false]);
    await holds(result[0], [3]);
    await fails(() => weft.tidy(() => (lost = asarray([1])).reshape([2])), ValueError, /reshape/);
    ok(lost.disposed, "an error left an array behind");
    await fails(() => weft.tidy(async () => kept.data()), ValueError, /async/);
    weft.dispose({ result }, kept, null);
    same([result[0].disposed, kept.disposed], [true, true]);
  },

  async "a thousand calls leave memory flat"() {
    using layer = new weft.nn.Linear(16, 4);
    const after = async (calls) => {
      for (const call of range(calls)) {
        const rows = 20 + ((call * 7) % 11);
        using sum = weft.tidy(() =>
          layer
            .forward(asarray(new Float32Array(rows * 16), { shape: [rows, 16] }))
            .mul(0)
            .add(1)
            .sum(),
        );
        same(await sum.item(), rows * 4);
      }
      return weft.memory();
    };
    const [early, late] = [await after(100), await after(1000)];
    ok(
      late.used + late.pooled <= early.used + early.pooled,
      `the device grew: ${JSON.stringify([early, late])}`,
    );
    ok(late.wasmUsed <= early.wasmUsed + 16384, `the heap grew: ${JSON.stringify([early, late])}`);
  },
};
