import { fails, holds, near, noise, same, weft } from "./check.js";

const { asarray, kernel, map } = weft;

function collatzSteps(start) {
  let steps = 0;
  for (let n = start; n !== 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

export default {
  async "map broadcasts and fuses"() {
    const [rows, [gains]] = [noise(4, 9), noise(1, 9, 2)];
    const y = map(
      (x, gain) => weft.where(x.greater(0), x.mul(gain).exp(), 0.5),
      asarray(rows),
      asarray(gains),
    ).add(1);
    same(weft.explain(y).dispatches, 1);
    await near(
      y,
      rows.map((row) => row.map((x, j) => (x > 0 ? Math.exp(x * gains[j]) : 0.5) + 1)),
    );
    const [whole, rest] = map((x) => [x.astype("int32"), x.sub(x.floor())], asarray([2.25, 7.5]));
    same(await whole.data(), Int32Array.of(2, 7));
    await holds(rest, [0.25, 0.5]);
  },

  async "map runs branches and loops on the device"() {
    const starts = [1, 6, 27, 97];
    const steps = (start) => {
      const [n, count] = [new kernel.Var(start), new kernel.Var(0, "int32")];
      kernel.loop_while(
        () => n.not_equal(1),
        () => {
          kernel.when(
            n.remainder(2).equal(1),
            () => n.set(n.mul(3).add(1)),
            () => n.set(n.floor_divide(2)),
          );
          count.set(count.add(1));
        },
      );
      return count;
    };
    await holds(map(steps, asarray(starts, { dtype: "int32" })), starts.map(collatzSteps));
    const triangle = (limit) => {
      const sum = new kernel.Var(0);
      kernel.loop(0, limit, (i) => sum.set(sum.add(i)));
      return sum;
    };
    await holds(map(triangle, asarray([0, 5], { dtype: "int32" })), [0, 10]);
  },

  async "mistakes in map are explained"() {
    const x = asarray([1, 2]);
    let escaped;
    await fails(() => map((value) => value * 2, x), weft.DTypeError, /x\.mul\(2\)/);
    await fails(() => map((value) => value.add(x), x), weft.DTypeError, /argument/);
    await fails(() => map((value) => void (escaped = value), x), weft.DTypeError, /return/);
    await fails(() => map(() => escaped, x), weft.DTypeError, /after/);
    await fails(() => map((value) => value.missing(), x), TypeError, /missing/);
    await holds(
      map((value) => value.negative(), x),
      [-1, -2],
    );
  },
};
