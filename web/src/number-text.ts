// Floats in C++'s messages, as fmt would write them. native/text/vformat.cpp asks for these.

const withWideExponent = (text: string) => text.replace(/(?<=e[+-])\d$/, "0$&");

/** The number with the fewest digits that float32 takes for this one. */
function shortestSingle(value: number): number {
  for (let digits = 1; ; ++digits) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
}

/** `style` is "f", "e", "g", or for the shortest form "d" of a double and "s" of a float. */
export function spellNumber(value: number, style: string, precision: number): string {
  if (Number.isNaN(value)) return "nan";
  if (value < 0 || Object.is(value, -0)) return `-${spellNumber(-value, style, precision)}`;
  if (value === Infinity) return "inf";
  if (style === "f") return value.toFixed(precision);
  if (style === "e") return withWideExponent(value.toExponential(precision));
  if (style === "g") value = Number(value.toPrecision(precision));
  if (style === "s") value = shortestSingle(value);
  const isPositional = value === 0 || (value >= 1e-4 && value < 1e16);
  return isPositional ? String(value) : withWideExponent(value.toExponential());
}
