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

const { asarray, nn } = weft;

class Gated extends nn.Module {
  inner = new nn.Linear(4, 3);
  #offset = 1;

  constructor() {
    super();
    this.gain = new nn.Parameter(asarray([1, 2, 3]));
    this.register_buffer("calls", asarray(0));
    this.label = "not a member";
  }

  forward(x) {
    this.calls = this.calls.add(1);
    return this.inner.forward(x).mul(this.gain).add(this.#offset);
  }
}

class Times extends nn.Module {
  offset = 0;

  constructor(factor) {
    super();
    this.factor = new nn.Parameter(asarray([factor]));
  }

  forward(x) {
    this.lastInput = x;
    return x.mul(this.factor).add(this.offset);
  }
}

export default {
  async "compile traces again when a module that it uses changes"() {
    const model = new nn.ModuleDict({ body: new nn.Sequential(new Times(2)) });
    using inner = weft.compile((x) => (model.body ? model.body.forward(x) : x.negative()));
    using outer = weft.compile((x) => inner(x));
    const steps = [
      [() => {}, 2],
      [() => (model.body[0].factor = new nn.Parameter(asarray([3]))), 3],
      [() => (model.body[0] = new Times(4)), 4],
      [() => model.body.append(new Times(5)), 20],
      [() => (model.body = new Times(6)), 6],
      [() => (model.body.offset = 1), 7],
      [() => (model.body = null), -1],
      [() => (model.body = new Times(8)), 8],
      [() => delete model.body, -1],
    ];
    for (const [change, want] of steps) {
      change();
      for (const run of [inner, outer]) await holds(run(asarray([1])), [want]);
    }
  },

  async "compile keeps its trace through new values, and changes to other modules"() {
    const [model, other] = [new Times(2), new Times(3)];
    let traces = 0;
    using run = weft.compile((x) => (++traces, model.forward(x)));
    await holds(run(asarray([1])), [2]);
    Object.assign(model, { factor: asarray([4]), offset: 0 });
    Object.assign(other, { factor: new nn.Parameter(asarray([5])), offset: 1 });
    await holds(run(asarray([1])), [4]);
    same(traces, 1);
  },

  async "a Parameter follows loading, training and conversion"() {
    const [model, gain] = [new nn.Module(), new nn.Parameter(asarray([1, 2]))];
    model.gain = gain;
    const before = gain.add(0);
    using doubled = weft.compile(() => gain.mul(2));
    await holds(doubled(), [2, 4]);
    model.load_state_dict({ gain: asarray([8, 16]) });
    await holds(weft.stack([before, gain, doubled()]), [
      [1, 2],
      [8, 16],
      [16, 32],
    ]);

    // Each step halves it.
    using optimizer = new weft.optim.SGD([gain], { lr: 0.25 });
    const step = (given) => {
      optimizer.step([weft.grad((p) => p.mul(gain).sum())(given)]);
      return given;
    };
    await holds(step(gain), [4, 8]);
    using compiled = weft.compile(step);
    await holds(compiled(gain), [2, 4]);
    await holds(compiled(gain), [1, 2]);
    await holds(model.gain, [1, 2]);

    same(gain.dtype, "float32");
    model.to("float16");
    same(gain.dtype, "float16");
    gain.dispose();
    await fails(() => gain.add(1), weft.ValueError, /disposed/);
    await holds(model.gain, [1, 2]);
  },

  async "a Sequential loads PyTorch's keys"() {
    const [x, w0, [b0], w2] = [noise(5, 4), noise(6, 4, 2), noise(1, 6, 3), noise(2, 6, 4)];
    using model = new nn.Sequential(
      new nn.Linear(4, 6),
      new nn.ReLU(),
      new nn.Linear(6, 2, { bias: false }),
    );
    same(Object.keys(model.state_dict()), ["0.weight", "0.bias", "2.weight"]);
    model.load_state_dict({
      "0.weight": asarray(w0),
      "0.bias": asarray(b0),
      "2.weight": asarray(w2),
    });
    const hidden = linear(x, w0, b0).map((row) => row.map((value) => Math.max(value, 0)));
    await near(model.forward(asarray(x)), linear(hidden, w2));
    same(
      [model.length, model.parameter_count(), model[0].in_features, model.at(-1).bias],
      [3, 42, 4, null],
    );
    ok(String(model).includes("(1): ReLU()"), String(model));
    await fails(() => model.load_state_dict({}), weft.ValueError, /0\.weight/);
    await fails(() => model.forward(weft.ones([1, 5])), weft.ValueError, /5/);
  },

  async "a subclass registers what is assigned to it, and compile sees later changes"() {
    const model = new Gated();
    same(
      model
        .named_parameters()
        .map(([name]) => name)
        .sort(),
      ["gain", "inner.bias", "inner.weight"],
    );
    const x = noise(2, 4);
    const plain = linear(x, await model.inner.weight.tolist(), await model.inner.bias.tolist());
    const scaled = (gains) => plain.map((row) => row.map((value, j) => value * gains[j] + 1));
    const run = weft.compile((input) => model.forward(input));
    await near(run(asarray(x)), scaled([1, 2, 3]));
    model.gain = asarray([0, -1, 5]);
    await near(run(asarray(x)), scaled([0, -1, 5]));
    same([await model.calls.item(), model.label], [2, "not a member"]);
    await fails(() => (model.gain = 3), weft.DTypeError, /gain/);
    same(
      (await model.to("float16").to("cpu")).inner.weight.toString(),
      "NDArray(shape=[3, 4], dtype=float16, device=cpu)",
    );
    model.dispose();
    await fails(() => model.inner.forward(asarray(x)), weft.ValueError, /disposed/);
  },

  async "layers take PyTorch's arguments and modes"() {
    const convolution = new nn.Conv2d(3, 8, 3, 2, 1);
    same(convolution.forward(weft.zeros([1, 3, 8, 8])).shape, [1, 8, 4, 4]);
    const norm = new nn.BatchNorm1d(2, { momentum: 0.5 });
    await near(
      norm.forward(
        asarray([
          [1, 10],
          [3, 30],
        ]),
      ),
      [-1, -1, 1, 1],
      1e-4,
    );
    await near(norm.running_mean, [1, 10]);
    await holds(new nn.Dropout(0.9).eval().forward(asarray([1, 2])), [1, 2]);
    await fails(() => new nn.Linear(3), weft.DTypeError, /out_features/);
    await fails(() => new nn.Conv2d(3, 8, 3, { strides: 2 }), weft.DTypeError, /strides.*stride/);
  },

  async "attention gives its output and its weights"() {
    const x = noise(3, 4);
    const layer = new nn.MultiheadAttention(4, 1, { bias: false });
    const projections = await layer.in_proj_weight.tolist();
    const [q, k, v] = range(3, (i) => linear(x, projections.slice(4 * i, 4 * i + 4)));
    const weights = linear(q, k).map((row, i) =>
      softmax(row.map((score, j) => (j > i ? -Infinity : score / 2))),
    );
    const mixed = weights.map((row) =>
      range(4, (c) => total(row.map((weight, j) => weight * v[j][c]))),
    );
    const input = asarray(x);
    const [output, attended] = layer.forward(input, input, input, { is_causal: true });
    await near(attended, weights);
    await near(output, linear(mixed, await layer.out_proj.weight.tolist()));

    const encoder = new nn.TransformerEncoder(new nn.TransformerEncoderLayer(4, 2, 8), 2).eval();
    ok(
      "layers.1.self_attn.in_proj_weight" in encoder.state_dict(),
      "the blocks were not registered",
    );
    same(encoder.forward(input, { is_causal: true }).shape, [3, 4]);
  },

  async "an argument in the place of the options is refused, not passed over"() {
    const [input, mask] = [weft.ones([3, 4]), weft.zeros([3, 3])];
    const block = new nn.TransformerEncoderLayer(4, 2, 8);
    const misplaced = /got an NDArray. Options go in an object/;
    for (const call of [
      () => new nn.MultiheadAttention(4, 2).forward(input, input, input, mask),
      () => block.forward(input, mask),
      () => new nn.TransformerEncoder(block, 1).forward(input, mask),
    ]) {
      await fails(call, weft.DTypeError, misplaced);
    }
    const shader = weft.Shader.wgsl(`
      @group(0) @binding(0) var<storage, read_write> x: array<f32>;
      @compute @workgroup_size(1) fn main() { x[0] = 1.0; }`);
    await fails(() => shader.call([input], 64), weft.DTypeError, /{grid, groups, outputs}/);
    const { signal } = new AbortController();
    await fails(() => weft.loadExported(new Blob(), signal), weft.ValueError, /an AbortSignal/);
    await fails(() => block.to("cpu", "float16"), weft.DTypeError, /a device or a type/);
    await fails(() => input.to("cpu", "float16"), weft.DTypeError, /use astype/);
  },

  "classes keep their names in the bundle"() {
    for (const classes of [weft, nn, weft.optim, weft.kernel]) {
      const named = Object.entries(classes).filter(([name]) => /^[A-Z]/.test(name));
      for (const [name, kind] of named) same(kind.name, name);
    }
  },
};
