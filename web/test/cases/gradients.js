// Expected gradients are derived by hand, and computed in f64.

import { fails, holds, near, ok, same, softmax, total, weft } from "./check.js";

const { asarray, custom_vjp, grad, nn, value_and_grad, vjp } = weft;
const values = [0.5, -1, 2];
const caught = (work) => {
  try {
    return work();
  } catch (error) {
    return error;
  }
};

export default {
  async "gradients come in the form of their arguments"() {
    const lossOf = ({ w, more: [b] }, x, gain) => w.mul(x).add(b).sin().sum().mul(gain);
    const nest = { w: asarray(values), more: [new weft.Variable(asarray(0.25)), null] };
    const read = ({ w, more: [b] }, ...rest) => lossOf({ w, more: [b.get()] }, ...rest);
    const x = [1, 2, 3];
    const both = value_and_grad(read, { argnums: [-1, 0] });
    const [loss, [ofGain, ofNest]] = both(nest, asarray(x), 2);
    const angles = values.map((w, i) => w * x[i] + 0.25);
    await near(loss, [2 * total(angles.map(Math.sin))], 1e-3);
    await near(ofGain, [total(angles.map(Math.sin))], 1e-3);
    await near(
      ofNest.w,
      angles.map((angle, i) => 2 * x[i] * Math.cos(angle)),
      1e-3,
    );
    await near(ofNest.more[0], [2 * total(angles.map(Math.cos))], 1e-3);
    same(ofNest.more[1], null);
  },

  async "second derivatives, aux and stop_gradient"() {
    await holds(grad(grad((x) => x.mul(x).mul(x)))(2), 12);
    const withAux = (x) => [x.mul(weft.stop_gradient(x)).sum(), { twice: x.mul(2), note: "kept" }];
    const [gradient, aux] = grad(withAux, { has_aux: true })(asarray(values));
    await holds(gradient, values);
    await holds(aux.twice, [1, -2, 4]);
    same(aux.note, "kept");
  },

  async "a pullback outlives its result, and takes null for zeros"() {
    const body = (x, { y }) => [{ product: x.mul(y), sum: x.sum() }, "aux"];
    const primals = [asarray(values), { y: asarray([3, 4, 5]) }];
    const [result, pullback, aux] = vjp(body, ...primals, { has_aux: true });
    same(aux, "aux");
    weft.dispose(result, primals);
    const [ofX, { y: ofY }] = pullback({ product: asarray([1, 0, 2]), sum: 10 });
    await holds(ofX, [13, 10, 20]);
    await holds(ofY, [0.5, 0, 4]);
    await holds(pullback({ product: null, sum: 1 })[0], [1, 1, 1]);
    await fails(() => pullback([1, 1]), weft.ValueError, /do not have the form/);
    pullback.dispose();
    await fails(() => pullback(null), weft.ValueError, /disposed/);
  },

  async "custom_vjp replaces the gradient, and checkpoint keeps it"() {
    const rounded = custom_vjp(
      (x, gain) => ({ y: x.round().mul(gain) }),
      ([, gain], _result, { y }) => [y.mul(gain), null],
    );
    await holds(grad((x) => rounded(x, 3).y.sum())(asarray(values)), [3, 3, 3]);
    await fails(
      () => grad((x) => x.argmax().astype("f32"))(asarray(values)),
      weft.ValueError,
      /argmax/,
    );

    let calls = 0;
    const cube = weft.checkpoint((x) => (++calls, x.mul(x).mul(x)));
    await holds(grad((x) => cube(x).sum())(asarray(values)), [0.75, 3, 12]);
    same(calls, 1);
    const relu = weft.checkpoint(new nn.ReLU());
    await holds(grad((x) => relu(x).sum())(asarray(values)), [1, 0, 1]);
  },

  async "autocast computes in 16 bits, and gradients stay float32"() {
    const x = asarray([[1 + 2 ** -10, 2]]);
    const lossOf = (w) => {
      const product = weft.autocast("bfloat16", () => x.matmul(w));
      same(product.dtype, "bfloat16");
      return product.astype("float32").sum();
    };
    const gradient = grad(lossOf)(weft.ones([2, 1]));
    same([gradient.dtype, await gradient.tolist()], ["float32", [[1], [2]]]);
  },

  async "loss layers follow their formulas"() {
    const [x, target] = [asarray(values), asarray([1, 0, 1])];
    await near(new nn.MSELoss().forward(x, target), [(0.25 + 1 + 1) / 3]);
    await near(new nn.L1Loss({ reduction: "none" }).forward(x, target), [0.5, 1, 1]);
    const softplus = (value) => Math.log1p(Math.exp(value));
    const binary = new nn.BCEWithLogitsLoss({ pos_weight: asarray(2), reduction: "sum" });
    await near(binary.forward(x, target), [2 * softplus(-0.5) + softplus(-1) + 2 * softplus(-2)]);
    await near(new nn.BCELoss().forward(asarray([0.25]), asarray([0])), [-Math.log(0.75)]);

    const [rows, labels] = [asarray([values, values]), asarray(Int32Array.of(2, 0))];
    await near(new nn.NLLLoss({ ignore_index: 0 }).forward(rows, labels), [-2]);
    const weighted = new nn.CrossEntropyLoss({ weight: asarray([1, 5, 3]) });
    const chances = softmax(values);
    await near(weighted.forward(rows, labels), [
      -(3 * Math.log(chances[2]) + Math.log(chances[0])) / 4,
    ]);
    same(Object.keys(weighted.state_dict()), ["weight"]);
    await fails(() => new nn.MSELoss({ weight: x }), weft.DTypeError, /MSELoss.*'weight'/);
  },

  async "what a callback throws comes out unchanged, and ends the recording"() {
    const x = asarray(values);
    for (const thrown of [
      new RangeError("mine"),
      new weft.MemoryError("mine"),
      "text",
      undefined,
    ]) {
      const raise = () => {
        throw thrown;
      };
      const attempts = [
        () => grad(grad(raise))(1),
        () => vjp(weft.checkpoint(raise), x),
        () => weft.autocast("float16", raise),
        () => grad(custom_vjp(raise, raise))(1),
        () => weft.compile(grad(custom_vjp((y) => y.sum(), raise)))(x),
      ];
      for (const attempt of attempts) ok(caught(attempt) === thrown, `${attempt} changed it`);
    }
    same(x.matmul(x).dtype, "float32");
    await holds(grad((y) => y.sum())(x), [1, 1, 1]);
  },

  async "async functions and other slips are refused"() {
    const x = asarray(values);
    const sum = (y) => y.sum();
    for (const late of [async (y) => sum(y), (y) => Promise.resolve(y).then(sum)]) {
      const attempts = [
        () => grad(late)(x),
        () => vjp(late, x),
        () => weft.checkpoint(late)(x),
        () => weft.autocast("float16", late),
        () => grad(custom_vjp(sum, late))(x),
      ];
      for (const attempt of attempts) await fails(attempt, weft.DTypeError, /cannot be async/);
    }
    await fails(() => grad(x), weft.DTypeError, /an NDArray cannot be called/);
    await fails(() => grad(sum, 1), weft.DTypeError, /Options go in an object/);
    await fails(() => grad(sum, { hasAux: true }), weft.DTypeError, /no option 'hasAux'/);
    await fails(() => grad(sum, { argnums: 1 })(x), weft.ValueError, /argnums is 1/);
    await fails(() => grad(sum, { has_aux: true })(x), weft.DTypeError, /pair/);
    await fails(() => vjp(() => 3, x), weft.DTypeError, /no array/);
    const silent = custom_vjp(sum, () => {});
    await fails(() => grad(silent)(x), weft.ValueError, /undefined, do not have the form/);
    await fails(() => grad(() => 3)(x), weft.DTypeError, /gave a number/);
    await fails(() => grad((y) => y)(x), weft.ValueError, /not one element/);
    await fails(() => grad(sum)(weft.arange(3)), weft.DTypeError, /only floats/);
    await fails(
      () => grad(sum)(Float32Array.of(1)),
      weft.DTypeError,
      /Float32Array has no gradient/,
    );
    await fails(() => grad(sum)(new nn.ReLU()), weft.ValueError, /nothing to differentiate/);
  },
};
