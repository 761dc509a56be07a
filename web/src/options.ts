import { ValueError } from "./errors.js";

/** The names of `T`'s options, each with the `typeof` that it needs, or "any". */
export type OptionTypes<T> = Record<keyof T, string>;

/** Refuses an option that is unknown or of the wrong type, which would otherwise do nothing. */
export function checkOptions(
  operation: string,
  options: unknown,
  types: Record<string, string>,
): void {
  if (typeof options !== "object" || options === null) {
    throw new ValueError(`${operation}: the options must be an object.`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(types, name)) {
      const known = Object.keys(types).join(", ");
      throw new ValueError(`${operation}: there is no option "${name}". Use one of ${known}.`);
    }
    const type = types[name];
    if (value === undefined || type === "any") continue;
    if (type === "integer" ? !Number.isSafeInteger(value) : typeof value !== type) {
      throw new ValueError(
        `${operation}: ${name} is ${String(value)}, but must be of type ${String(type)}.`,
      );
    }
  }
}

/** The options that `types` names. */
export function pickOptions<T extends object>(options: T, types: OptionTypes<T>): T {
  return Object.fromEntries(Object.entries(options).filter(([name]) => name in types)) as T;
}
