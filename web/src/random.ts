import { native } from "./bridge.js";

export * from "./generated/random.js";

/** Where the sequence of keys stands, which calls without a key draw from. */
export function get_state(): [seed: bigint, drawn: bigint] {
  const [seed, drawn] = native<[number | bigint, number | bigint]>("random.state");
  return [BigInt.asUintN(64, BigInt(seed)), BigInt.asUintN(64, BigInt(drawn))];
}

/** Goes back to a result of `get_state`, so that the same keys come again. */
export function set_state([seed, drawn]: readonly [seed: bigint, drawn: bigint]): void {
  native("random.set_state", BigInt.asIntN(64, seed), BigInt.asIntN(64, drawn));
}
