// Nests of arrays and plain objects.

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Object.prototype, also that of another frame.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** The same nest, with `change` applied to each leaf in order. */
export function mapLeaves(tree: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(tree)) return tree.map((item) => mapLeaves(item, change));
  if (!isPlainObject(tree)) return change(tree);
  return Object.fromEntries(
    Object.entries(tree).map(([name, item]) => [name, mapLeaves(item, change)]),
  );
}

/** Python's keywords are a last plain object. An argument that is undefined is left out. */
export function splitKeywords(all: readonly unknown[]): [unknown[], Record<string, unknown>] {
  const positional = [...all];
  const dropUndefined = () => {
    while (positional.length > 0 && positional.at(-1) === undefined) positional.pop();
  };
  dropUndefined();
  const last = positional.at(-1);
  if (!isPlainObject(last)) return [positional, {}];
  positional.pop();
  dropUndefined();
  const given = Object.entries(last).filter(([, value]) => value !== undefined);
  return [positional, Object.fromEntries(given)];
}
