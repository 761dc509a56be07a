// Optimizers against their formulas in f64, on a linear classifier whose gradient is derived by hand.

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

const { asarray, nn, optim } = weft;
const [inputs, labels] = [noise(4, 2), [0, 2, 1, 2]];
const start = { weight: noise(3, 2, 2), bias: noise(1, 3, 3)[0] };

const batch = () => [asarray(inputs), asarray(Int32Array.from(labels))];
const lossOf = (model, x, y) => nn.functional.cross_entropy(model.forward(x), y);
const flatState = (model) => weft.concat(model.parameters().map((one) => one.get().reshape([-1])));

function makeModel() {
  const model = new nn.Linear(2, 3);
  weft.tidy(() =>
    model.load_state_dict({ weight: asarray(start.weight), bias: asarray(start.bias) }),
  );
  return model;
}

/** Of the six weights and the three biases. */
function gradientAt(flat) {
  const errors = linear(
    inputs,
    range(3, (c) => flat.slice(2 * c, 2 * c + 2)),
    flat.slice(6),
  ).map((logits, n) => softmax(logits).map((chance, c) => (chance - Number(c === labels[n])) / 4));
  return [
    ...range(6, (i) => total(errors.map((row, n) => row[i >> 1] * inputs[n][i % 2]))),
    ...range(3, (c) => total(errors.map((row) => row[c]))),
  ];
}

/** `update` gives an element's next value from its value, gradient and index, and the step. */
function trainInF64(steps, update, clip = (gradient) => gradient) {
  let flat = [...start.weight.flat(), ...start.bias];
  for (let step = 0; step < steps; ++step) {
    const gradient = clip(gradientAt(flat));
    flat = flat.map((value, i) => update(value, gradient[i], i, step));
  }
  return flat;
}

function makeStep(model, optimizer) {
  return (x, y) => {
    const [loss, gradients] = weft.value_and_grad(lossOf)(model, x, y);
    optimizer.step(gradients);
    weft.dispose(gradients);
    return loss;
  };
}

export default {
  async "a compiled step follows AdamW, with clipping and a schedule"() {
    using model = makeModel();
    const schedule = optim.warmup(2, optim.cosine_decay(8, { end: 0.1 }), { start: 0.5 });
    using optimizer = new optim.AdamW(model, {
      lr: 0.1,
      betas: [0.8, 0.9],
      weight_decay: 0.2,
      schedule,
    });
    let traces = 0;
    using step = weft.compile((x, y) => {
      ++traces;
      optimizer.step(optim.clip_grad_norm(weft.grad(lossOf)(model, x, y), 0.2)[0]);
    });
    for (let i = 0; i < 8; ++i) {
      if (i === 5) optimizer.lr = 0.03;
      step(...batch());
    }

    const [mean, square] = [range(9, () => 0), range(9, () => 0)];
    const factor = (t) => (t < 2 ? 0.5 + t / 4 : 0.55 + 0.45 * Math.cos((Math.PI * (t - 2)) / 8));
    const update = (value, gradient, i, t) => {
      const lr = (t < 5 ? 0.1 : 0.03) * factor(t);
      mean[i] = 0.8 * mean[i] + 0.2 * gradient;
      square[i] = 0.9 * square[i] + 0.1 * gradient ** 2;
      const spread = Math.sqrt(square[i] / (1 - 0.9 ** (t + 1))) + 1e-8;
      return value * (1 - 0.2 * lr) - (lr * mean[i]) / (1 - 0.8 ** (t + 1)) / spread;
    };
    const clip = (all) => all.map((one) => one * Math.min(1, 0.2 / (Math.hypot(...all) + 1e-6)));
    await near(flatState(model), trainInF64(8, update, clip), 1e-4);
    same([traces, optimizer.lr, await optimizer.step_count.item()], [1, 0.03, 8]);
  },

  async "SGD takes groups, and a loss scaler skips a step that overflowed"() {
    using model = makeModel();
    const [weight, bias] = model.parameters();
    const groups = [{ params: [bias], lr: 0.5 }, { params: [weight] }];
    using optimizer = new optim.SGD(groups, { lr: 0.1, momentum: 0.9 });
    optimizer.param_groups[1].weight_decay = 0.25;
    same(optimizer.param_groups, [
      { lr: 0.5, weight_decay: 0 },
      { lr: 0.1, weight_decay: 0.25 },
    ]);
    using scaler = new optim.LossScaler({ init_scale: 1024 });
    using step = weft.compile((x, y) => {
      const [, gradients] = scaler.value_and_grad(lossOf)(model, x, y);
      return scaler.step(optimizer, optim.clip_grad_value(gradients, 0.2));
    });
    const [x, y] = batch();
    for (const taken of [true, false, true, true]) {
      await holds(step(taken ? x : asarray(inputs.map(() => [NaN, 0])), y), taken);
    }
    await holds(scaler.scale, 512);

    const velocity = range(9, () => 0);
    const update = (value, gradient, i) => {
      const clipped = Math.min(Math.max(gradient, -0.2), 0.2);
      velocity[i] = 0.9 * velocity[i] + clipped + (i < 6 ? 0.25 * value : 0);
      return value - (i < 6 ? 0.1 : 0.5) * velocity[i];
    };
    await near(flatState(model), trainInF64(3, update), 1e-4);
  },

  async "a resumed run ends as one that was not stopped, and a bad file changes nothing"() {
    const makeRun = () => {
      const model = new nn.Sequential(new nn.Dropout(0.5), makeModel());
      const optimizer = new optim.AdamW(model.parameters(), { lr: 0.1 });
      const step = weft.compile(makeStep(model, optimizer));
      const train = () => range(3, () => step(...batch()));
      return { model, optimizer, train, weights: () => flatState(model).tolist() };
    };
    const [first, second] = [makeRun(), makeRun()];
    first.train();
    const saving = optim.save_checkpoint(first.model, first.optimizer, { metadata: { é: "3" } });
    first.train();
    const bytes = await saving;

    const untouched = await second.weights();
    const load = (data, optimizer = second.optimizer) =>
      optim.load_checkpoint(data, second.model, optimizer);
    const renamed = bytes.slice();
    renamed[String.fromCharCode(...bytes).indexOf("0.updates") + 2] = "x".charCodeAt(0);
    await fails(() => load(renamed), weft.ValueError, /updates/);
    await fails(() => load(bytes.subarray(0, -1)), weft.IoError, /the data/);
    await fails(() => load(bytes, new optim.SGD(second.model)), weft.ValueError, /AdamW.*SGD/);
    await fails(() => load("run.safetensors"), weft.DTypeError, /not bytes/);
    same(await second.weights(), untouched);

    same(load(bytes.buffer), { é: "3" });
    second.train();
    same(await second.weights(), await first.weights());
  },

  async "the random state can be put back"() {
    const before = weft.random.get_state();
    weft.random.set_state([2n ** 64n - 5n, 3n]);
    const state = weft.random.get_state();
    same(state, [2n ** 64n - 5n, 3n]);
    const drawn = await weft.random.uniform([4]).tolist();
    weft.random.set_state(state);
    await holds(weft.random.uniform([4]), drawn);
    weft.random.set_state(before);
  },

  async "training leaves memory flat"() {
    using model = makeModel();
    using optimizer = new optim.AdamW(model, { schedule: (step) => step.add(1).pow(-0.5) });
    const eager = makeStep(model, optimizer);
    using compiled = weft.compile(eager);
    const [x, y] = batch();
    const memoryAfter = async (step, count) => {
      for (let i = 0; i < count; ++i) step(x, y).dispose();
      using loss = step(x, y);
      await loss.item();
      await weft.synchronize();
      return weft.memory();
    };
    // A software GPU takes several milliseconds for a step.
    const isOnGpu = weft.status().device === "webgpu";
    const count = isOnGpu ? 100 : 1000;
    for (const step of [eager, compiled]) {
      const [before, after] = [await memoryAfter(step, 100), await memoryAfter(step, count)];
      ok(after.used <= before.used, `arrays grew from ${before.used} to ${after.used} bytes`);
      // There, pooled buffers pair up anew until the bounded cache of bind groups has seen all.
      if (isOnGpu && step === eager) continue;
      const growth = after.wasmUsed - before.wasmUsed;
      ok(growth < 8 * count, `the heap grew by ${growth} bytes`);
    }
  },

  async "gradients that do not fit are refused, and nothing changes"() {
    using model = makeModel();
    using optimizer = new optim.SGD(model, { lr: 1 });
    const [weight, bias] = [weft.ones([3, 2]), weft.ones([3])];
    await fails(() => optimizer.step(), weft.DTypeError, /gradients are undefined/);
    await fails(() => optimizer.step({ weight }), weft.ValueError, /no gradient for bias/);
    await fails(() => optimizer.step({ weight, bias, gain: bias }), weft.ValueError, /for gain/);
    await fails(() => optimizer.step([weight, weight]), weft.ValueError, /shape/);
    await fails(() => new optim.SGD(model, 0.1), weft.DTypeError, /Options go in an object/);
    await fails(() => new optim.SGD([weight]), weft.DTypeError, /NDArray cannot be trained/);
    await fails(() => new optim.AdamW(model, { lr: -1 }), weft.ValueError, /lr/);
    await fails(() => optim.cosine_decay(0), weft.ValueError, /cosine_decay/);
    using plain = new optim.SGD(model, { schedule: () => 0.9 });
    await fails(() => plain.step([weight, bias]), weft.DTypeError, /step is an array/);
    await holds(model.weight, start.weight);
  },
};
