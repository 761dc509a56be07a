// Schedules: functions from the number of steps taken to a factor for the learning rate.

import { native } from "../bridge.js";
import { asarray } from "../creation.js";
import { DTypeError } from "../errors.js";
import { NDArray } from "../ndarray.js";
import { kindOf, withDefaults } from "../options.js";
import { tidy } from "../tidy.js";
import { numberOrOptions, synchronous } from "./arguments.js";

/** `step` is an int32 array on the device, so that a compiled step follows the schedule. */
export type Schedule = (step: NDArray) => NDArray;
/** One of Weft's schedules. It also takes numbers, for plotting. */
export type BuiltSchedule = (step: NDArray | number | readonly number[]) => NDArray;

/** A plain number cannot depend on the step, so as the factor it is a slip. */
export function checkedSchedule(operation: string, schedule: unknown): Schedule | undefined {
  if (schedule === undefined || schedule === null) return undefined;
  const call = synchronous(`${operation}'s schedule`, schedule);
  return (step) => {
    const factor = call(step);
    if (factor instanceof NDArray) return factor;
    throw new DTypeError(
      `${operation}: the schedule gave ${kindOf(factor)}. Its step is an array: compute an array ` +
        "from it with methods, such as step.add(1).pow(-0.5).",
    );
  };
}

function built(...description: unknown[]): BuiltSchedule {
  native("optim.schedule", description, null);
  return (step) =>
    tidy(() => native<NDArray>("optim.schedule", description, asarray(step, { dtype: "int32" })));
}

/** From `start` up to 1 in a straight line, and from there `then`, which counts from 0 again. */
export function warmup(steps: number, options?: { then?: Schedule; start?: number }): BuiltSchedule;
export function warmup(steps: number, then: Schedule, options?: { start?: number }): BuiltSchedule;
export function warmup(steps: number, second?: object, third?: object): BuiltSchedule {
  const given = typeof second === "function" ? { then: second, ...third } : second;
  const { then, start } = withDefaults("warmup", given, { then: null, start: 0 });
  return built("warmup", steps, checkedSchedule("warmup", then), start);
}

/** From 1 to `end`, by default 0, in a straight line, and then `end`. */
export function linear_decay(steps: number, end?: number | { end?: number }): BuiltSchedule {
  return built("linear_decay", steps, numberOrOptions("linear_decay", end, "end", 0));
}

/** From 1 to `end`, by default 0, along half a cosine. Like PyTorch's, it rises again after that. */
export function cosine_decay(steps: number, end?: number | { end?: number }): BuiltSchedule {
  return built("cosine_decay", steps, numberOrOptions("cosine_decay", end, "end", 0));
}

/** Multiplies by `gamma`, by default 0.1, after every `step_size` steps. */
export function step_decay(step_size: number, gamma?: number | { gamma?: number }): BuiltSchedule {
  return built("step_decay", step_size, numberOrOptions("step_decay", gamma, "gamma", 0.1));
}

/** Multiplies by `gamma` after every step. */
export function exponential_decay(gamma: number): BuiltSchedule {
  return built("exponential_decay", gamma);
}
