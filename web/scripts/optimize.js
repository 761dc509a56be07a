// Makes weft.wasm small: binaryen's passes, and then an order of its functions that gzip likes.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const features = [
  "simd",
  "exception-handling",
  "bulk-memory",
  "sign-ext",
  "nontrapping-float-to-int",
  "mutable-globals",
  "reference-types",
  "multivalue",
];
const passes = [
  "-Oz",
  "--traps-never-happen",
  "--low-memory-unused",
  "--zero-filled-memory",
  // These make the file shorter but less repetitive, and so longer once it is gzipped.
  "--one-caller-inline-max-function-size=15",
  "--skip-pass=merge-similar-functions",
  "--skip-pass=local-cse",
  "--skip-pass=code-folding",
  "--skip-pass=rse",
  "-Oz", // A second round finds more.
  "--reorder-functions",
];
const codeSection = 10;
/** Calls to this many functions take one byte for the callee. */
const shortIndices = 128;
/** How far back gzip looks. */
const windowBytes = 30_000;
const phraseBytes = 6;

function wasmOpt(...args) {
  const flags = features.map((name) => `--enable-${name}`);
  execFileSync(join(process.env.EM_BINARYEN_ROOT, "bin", "wasm-opt"), [...flags, ...args], {
    stdio: "inherit",
  });
}

function functionBodies(module) {
  let at = 8;
  const number = () => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      value |= (module[at] & 127) << shift;
      if (module[at++] < 128) return value;
    }
  };
  const sized = () => {
    const size = number();
    return module.subarray(at, (at += size));
  };
  while (module[at++] !== codeSection) sized();
  number();
  return Array.from({ length: number() }, sized);
}

function phrasesOf(body) {
  const phrases = new Set();
  for (let at = phraseBytes; at <= body.length; ++at)
    phrases.add(body.readUIntLE(at - phraseBytes, phraseBytes));
  return [...phrases];
}

/** After the first `fixed`, always takes the function that has most in common with the last few. */
function similarNeighbours(bodies, fixed) {
  const byPhrase = new Map();
  const functions = bodies.map((body, index) => ({ index, size: body.length, shared: 0 }));
  for (const one of functions) {
    one.phrases = phrasesOf(bodies[one.index]).map((key) => {
      if (!byPhrase.has(key)) byPhrase.set(key, { users: [], inWindow: 0 });
      byPhrase.get(key).users.push(one);
      return byPhrase.get(key);
    });
  }
  const count = (one, change) => {
    for (const phrase of one.phrases) {
      phrase.inWindow += change;
      if (phrase.inWindow !== Math.max(change, 0)) continue;
      for (const user of phrase.users) user.shared += change / Math.sqrt(phrase.users.length);
    }
  };
  const likeness = (one) => one.shared / (one.phrases.length + 32);

  const [order, left] = [[], new Set(functions)];
  for (let oldest = 0, bytes = 0; left.size > 0;) {
    let next = functions[order.length];
    if (order.length >= fixed)
      next = left.values().reduce((a, b) => (likeness(b) > likeness(a) ? b : a));
    left.delete(next);
    order.push(next);
    count(next, 1);
    for (bytes += next.size; bytes > windowBytes; bytes -= order[oldest++].size)
      count(order[oldest], -1);
  }
  return order.map(({ index }) => index);
}

function encoded(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...encoded(number >> 7)];
}

/** A section that gives each function a name, by its index. */
function nameSection(names) {
  const sized = (bytes) => [...encoded(bytes.length), ...bytes];
  const text = (name) => sized(Buffer.from(name));
  const table = [
    ...encoded(names.length),
    ...names.flatMap((name, index) => [...encoded(index), ...text(name)]),
  ];
  return Buffer.from([0, ...sized([...text("name"), 1, ...sized(table)])]);
}

export function optimize(input, output) {
  const strip = ["--strip-debug", "--strip-producers", "--strip-target-features"];
  wasmOpt(...passes, ...strip, input, "-o", output);
  const module = readFileSync(output);
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(module)).length;
  const order = similarNeighbours(functionBodies(module), shortIndices - imports);
  // Binaryen can sort functions by name, so each is named after its place.
  const places = Array.from({ length: imports }, (_, index) => index);
  order.forEach((index, place) => (places[imports + index] = imports + place));
  const names = places.map((place) => `f${String(place).padStart(6, "0")}`);
  writeFileSync(output, Buffer.concat([module, nameSection(names)]));
  wasmOpt("--reorder-functions-by-name", ...strip, output, "-o", output);
}
