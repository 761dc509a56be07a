// Writes src/generated: a function or a class for each row of C++'s tables, with its types.

const positionalRole = 0;
const morePositionalRole = 2;

const kindTypes = {
  None: "null",
  bool: "boolean",
  int: "number | bigint",
  float: "number | bigint | boolean",
  str: "string",
  DType: "DTypeLike",
  Device: "DeviceName",
  Key: "Key",
  Array: "NDArray",
  "list[int]": "readonly number[]",
  "list[float]": "readonly number[]",
  "list[Array]": "readonly NDArray[]",
  list: "readonly unknown[]",
  dict: "Record<string, unknown>",
};
const resultTypes = {
  ...kindTypes,
  None: "void",
  int: "number",
  float: "number",
  DType: "DType",
  "list[int]": "number[]",
  "list[Array]": "NDArray[]",
  dict: "{ dtype: DType; bits: number } & Record<'min' | 'max' | 'eps' | 'smallest_normal', number>",
};
const settingType = "number | string | null | readonly (number | null)[]";

/** They change the host's state, but read nothing from the device. */
const neverWait = ["seed", "copy_into"];
/** The types of the arguments with which a function gives a promise, and those with which not. */
const waitsOnlyWith = {
  repeat: { waits: { repeats: ["Array"] }, returns: { repeats: ["int", "list[int]"] } },
  one_hot: { waits: { num_classes: null }, returns: { num_classes: ["int"] } },
};
const layerBases = {
  MultiheadAttention: "AttentionLayer",
  TransformerEncoderLayer: "TransformerBlock",
};

const header = `// Written by scripts/generate.js.
import type { DeviceName, DType, DTypeLike } from "../dtypes.js";
import { define, defineOnElements, type Key } from "../functions.js";
import type { Expr, Value } from "../kernel.js";
import type { NDArray } from "../ndarray.js";
import { AttentionLayer, TransformerBlock } from "../nn/attention.js";
import { defineLayer, type Layer } from "../nn/module.js";
`;

function union(kinds, types, anything = "unknown") {
  const members = kinds.flatMap((kind) =>
    types[kind].includes("{") ? types[kind] : types[kind].split(" | "),
  );
  return [...new Set(members)].join(" | ") || anything;
}

/** One parameter list for each point at which the options object may take over. */
function parameterLists(parameters, anything) {
  const spell = ({ name, kinds }, mark = "") =>
    `${name}${mark}: ${union(kinds, kindTypes, anything)}`;
  const optionsOf = (rest) =>
    `{ ${rest.map((one) => (one.optional ? `${spell(one, "?")} | undefined` : spell(one))).join("; ")} }`;
  const positional = parameters.filter(({ role }) => role === positionalRole);
  const variadic = parameters.find(({ role }) => role === morePositionalRole);
  if (variadic) {
    const items = `(${union(variadic.kinds, kindTypes)})[]`;
    const keywords = parameters.slice(positional.length + 1);
    const rests = keywords.length > 0 ? [items, `[...${items}, ${optionsOf(keywords)}]`] : [items];
    return rests.map((rest) => [
      ...positional.map((one) => spell(one)),
      `...${variadic.name}: ${rest}`,
    ]);
  }
  const lists = [];
  for (
    let count = positional.filter((one) => !one.optional).length;
    count <= positional.length;
    ++count
  ) {
    const rest = parameters.slice(count);
    const mark = rest.every((one) => one.optional) ? "?" : "";
    const options = rest.length > 0 ? [`options${mark}: ${optionsOf(rest)}`] : [];
    lists.push([...parameters.slice(0, count).map((one) => spell(one)), ...options]);
  }
  return lists;
}

/** `changes` gives some parameters other kinds, or with null takes them out. */
function narrowed(parameters, changes) {
  return parameters
    .filter(({ name }) => changes[name] !== null)
    .map((one) =>
      changes[one.name] ? { ...one, kinds: changes[one.name], optional: false } : one,
    );
}

/** Pairs of a parameter list and a result. */
function overloads({ name, parameters, result, fields, isAsync }) {
  const value =
    fields.length > 0
      ? `{ ${fields.map((field) => `${field}: NDArray`).join("; ")} }`
      : union(result, resultTypes);
  const giving = (type, changes = {}) =>
    parameterLists(narrowed(parameters, changes)).map((list) => [list, type]);
  const rule = waitsOnlyWith[name];
  if (rule) return [...giving(value, rule.returns), ...giving(`Promise<${value}>`, rule.waits)];
  return giving(isAsync ? `Promise<${value}>` : value);
}

function elementParameters(arity) {
  return Array.from({ length: arity }, (_, index) => `x${index + 1}: Value`);
}

function functionSource(row, arity) {
  const { name, number, parameters, isMethod, isAsync, text } = row;
  const assigned = parameters.flatMap((one, position) =>
    one.assigned ? [[position, one.name]] : [],
  );
  const options = {
    ...(isMethod && { isMethod }),
    ...(isAsync && { isAsync }),
    ...(assigned.length && { assigned }),
  };
  const signatures = overloads(row).map(([list, result]) => `(${list.join(", ")}): ${result};`);
  if (arity) signatures.push(`(${elementParameters(arity).join(", ")}): Expr;`);
  return `/** \`${name}${text}\` */
const ${name}_ = define(${number}, "${name}", ${JSON.stringify(options)}) as {
  ${signatures.join("\n  ")}
};
export { ${name}_ as ${name} };
`;
}

function methodsSource(rows, arities) {
  const onArrays = rows
    .filter((row) => row.isMethod)
    .flatMap((row) =>
      overloads(row).map(
        ([list, result]) => `${row.name}(${list.slice(1).join(", ")}): ${result};`,
      ),
    );
  const onElements = Object.entries(arities).map(
    ([name, arity]) => `${name}(${elementParameters(arity).slice(1).join(", ")}): Expr;`,
  );
  return `export interface ArrayMethods {\n  ${onArrays.join("\n  ")}\n}
export interface ExprMethods {\n  ${onElements.join("\n  ")}\n}
defineOnElements(${JSON.stringify(Object.keys(arities))});
`;
}

function layerSource({ path, parameters, text }) {
  const base = layerBases[path] ?? "Layer";
  const settings = parameters
    .filter(({ role }) => role === positionalRole)
    .filter(({ name }) => name !== "bias")
    .map(
      ({ name, kinds }) =>
        `${name}: ${union(kinds, { ...resultTypes, None: "null" }, settingType)}`,
    );
  const hasWeights = /Linear|Conv|Norm|Embedding/.test(path);
  const members = [...(hasWeights ? ["weight: NDArray", "bias: NDArray | null"] : []), ...settings];
  const lists = parameterLists(parameters, settingType);
  return `export type ${path} = ${base} & { ${members.join("; ")} };
/** \`${path}${text}\` */
export const ${path} = defineLayer("${path}"${base === "Layer" ? "" : `, ${base}`}) as {
  ${lists.map((list) => `new (${list.join(", ")}): ${path};`).join("\n  ")}
};
`;
}

/** Gives each file's text by its name. `native` calls into weft.wasm. */
export function generate(native) {
  const arities = native("kernel.describe");
  const rows = native("function.describe").map((row, number) => {
    const [, module = "", name] = /^(?:(.*)\.)?(\w+)$/.exec(row.path);
    const [first] = row.parameters;
    const takesArray =
      first?.role === positionalRole && !first.optional && first.kinds.includes("Array");
    const isAsync = row.readsValues && !neverWait.includes(name);
    return { ...row, number, module, name, isAsync, isMethod: module === "" && takesArray };
  });
  const moduleSource = (module) =>
    rows
      .filter((row) => row.module === module)
      .map((row) => functionSource(row, arities[row.name]))
      .join("");
  return {
    "functions.ts": header + moduleSource("") + methodsSource(rows, arities),
    "random.ts": header + moduleSource("random"),
    "functional.ts": header + moduleSource("nn.functional"),
    "layers.ts": header + native("layer.describe").map(layerSource).join(""),
  };
}
