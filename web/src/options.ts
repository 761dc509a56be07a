// Checks of the options that calls take.
import { DTypeError, ValueError } from "./errors.js";
import { isPlainObject } from "./trees.js";

/** For messages: "undefined", "a string", "a Promise". */
export function kindOf(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (Array.isArray(value)) return "a list";
  if (isPlainObject(value)) return "a plain object";
  const name = typeof value === "object" ? value.constructor.name : typeof value;
  return `${/^([AEIO]|ND)/.test(name) ? "an" : "a"} ${name}`;
}

/** The names of `T`'s options, each with the `typeof` that it needs, or "any". */
export type OptionTypes<T> = Record<keyof T, string>;

/** Refuses an option that is unknown or of the wrong type, which would otherwise do nothing. */
export function checkOptions(
  operation: string,
  options: unknown,
  types: Record<string, string>,
): void {
  const entries = typeof options === "object" ? Object.entries(options ?? {}) : [];
  // An array or a signal in their place has no fields to refuse.
  if (entries.length === 0 && !isPlainObject(options)) {
    throw new ValueError(`${operation}: the options must be an object, not ${kindOf(options)}.`);
  }
  for (const [name, value] of entries) {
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

/** The defaults, with the options that were given in their place. */
export function withDefaults<Options extends object>(
  operation: string,
  given: unknown,
  defaults: Options,
): Options {
  const known = Object.keys(defaults).join(", ");
  if (given !== undefined && !isPlainObject(given)) {
    throw new DTypeError(
      `${operation}: got ${kindOf(given)}. Options go in an object: {${known}}.`,
    );
  }
  const entries = Object.entries(given ?? {}).filter(([, value]) => value !== undefined);
  for (const [name] of entries) {
    if (Object.hasOwn(defaults, name)) continue;
    throw new DTypeError(`${operation}: there is no option '${name}'. It has ${known}.`);
  }
  return { ...defaults, ...Object.fromEntries(entries) };
}
