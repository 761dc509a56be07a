// Only compiled, against the types that the package ships.

import * as weft from "weft";

export async function typical(file: File, output: HTMLElement): Promise<weft.Prediction[]> {
  const report: weft.DeviceReport = await weft.init({ device: "auto" });
  using x = weft.asarray(new Float32Array(4), { shape: [2, 2] });
  const layer = new weft.nn.Linear(2, 3);
  const y: weft.NDArray = weft.tidy(() => layer.forward(x.matmul(x.T)).sum({ axis: 1 }));
  const values: Float32Array = await y.data("float32");
  const buffer: GPUBuffer = await weft.toGPUBuffer(y);
  output.append(report.name, values.join(), String(buffer.size));
  for await (const piece of weft.generate("gpt2", "Hello", { maxTokens: 8 })) output.append(piece);
  return weft.classify("microsoft/resnet-50", file);
}

export async function mistakes(): Promise<void> {
  // @ts-expect-error: there is no such device
  await weft.init({ device: "cuda" });
  // @ts-expect-error: a text is no array
  weft.matmul(weft.ones([2]), "x");
  // @ts-expect-error: the option is misspelt
  weft.generate("gpt2", "Hello", { maxToken: 8 });
}

export function training(model: weft.nn.Sequential, x: weft.NDArray): weft.NDArray[] {
  const criterion = new weft.nn.MSELoss({ reduction: "sum" });
  const lossOf = (net: weft.nn.Sequential, { y }: { y: weft.NDArray }) =>
    criterion.forward(net.forward(x), y);
  const [loss, byName] = weft.value_and_grad(lossOf)(model, { y: x });
  new weft.optim.SGD(model, { lr: 0.1 }).step(weft.optim.clip_grad_norm(byName, 1)[0]);
  const [, { y }] = weft.grad(lossOf, { argnums: [0, 1] })(model, { y: x });
  const [slope, aux] = weft.grad((t: weft.NDArray) => [t.sum(), { t }], { has_aux: true })(x);
  const twice = weft.custom_vjp(
    (t: weft.NDArray) => t.mul(2),
    (_args, _result, gradient) => [gradient.mul(2)],
  );
  const [doubled, pullback] = weft.vjp(twice, weft.checkpoint(model)(x));
  const curvature = weft.grad(weft.grad((t: weft.NDArray) => t.sin()))(2);
  // @ts-expect-error: the function cannot be async
  weft.grad((t: weft.NDArray) => Promise.resolve(t.sum()));
  // @ts-expect-error: only Adam has betas
  new weft.optim.SGD(model, { betas: [0.9, 0.99] });
  return [loss, y, slope, aux.t, curvature, ...pullback(doubled)];
}
