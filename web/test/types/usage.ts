// Compiled against the built package's declarations, and never run.

import * as weft from "../../dist/index.js";

class Scaled extends weft.nn.Module {
  inner = new weft.nn.Conv2d(3, 8, 3, { padding: "same", bias: false });
  gain = new weft.nn.Parameter(weft.ones([1]));

  override forward(x: weft.NDArray): weft.NDArray {
    return weft.nn.functional.relu(this.inner.forward(x)).mul(this.gain);
  }
}

export async function typesFollowTheArguments(): Promise<unknown[]> {
  const report: weft.DeviceReport = await weft.init({ device: "auto" });
  using x = weft.asarray([[1, 2]], { dtype: weft.float16 });
  const run = weft.compile((input: weft.NDArray) => ({ output: new Scaled().forward(input) }));
  const floats: Float32Array = await run(x)
    .output.sum({ axis: [0], keepdims: true })
    .data("float32");
  const best: weft.NDArray = weft.tidy(() => x.top_k(1).indices);
  const positions: weft.NDArray[] = await weft.nonzero(x);
  const repeated: [weft.NDArray, Promise<weft.NDArray>] = [x.repeat(2), x.repeat(best)];
  const mapped: weft.NDArray = weft.map((a, b) => weft.where(a.less(0), b.exp(), 1), x, best);
  const buffer: GPUBuffer = await weft.toGPUBuffer(
    weft.random.normal([2], { key: weft.random.key(1) }),
  );

  // @ts-expect-error: the keyword is `axis`.
  x.sum({ dim: 0 });
  // @ts-expect-error: there is no such type.
  weft.zeros([1], { dtype: "float128" });
  // @ts-expect-error: a setting is missing.
  new weft.nn.Linear(3);
  return [report, floats, positions, repeated, mapped, buffer];
}
