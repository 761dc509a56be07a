// New arrays, random arrays, and facts about types.

#include "core/format.h"
#include "ops/picking.h"
#include "registry/builtin/table.h"

namespace weft::registry {
namespace {

using MaybeKey = std::optional<random::Key>;

template <auto make>
Array filled(const Shape& shape, MaybeType dtype, const Device& device) {
  return make(shape, dtype.value_or(f32), device);
}

DType type_of(const Value& value) {
  return value.get_if<Array>() ? value.array().dtype() : value.as<DType>();
}

DType common_type(const Value& arguments) {
  MaybeType common;
  std::vector<Scalar> numbers;
  for (const Value& argument : std::get<Values>(arguments.variant())) {
    if (argument.get_if<Array>() || argument.get_if<DType>()) {
      common = result_type(common.value_or(boolean), type_of(argument));
    } else {
      numbers.push_back(argument.as<Scalar>());
    }
  }
  if (!common) fail<ValueError>("give at least one array or element type.");
  for (const Scalar& number : numbers) common = result_type(*common, number);
  return *common;
}

bool is_of_kind(DType dtype, const Value& kind) {
  if (const auto* name = kind.get_if<std::string>()) return isdtype(dtype, *name);
  const auto* kinds = kind.get_if<Values>();
  if (kinds == nullptr) return dtype == kind.as<DType>();
  bool matches = false;
  for (const Value& each : *kinds) matches |= is_of_kind(dtype, each);
  return matches;
}

NamedValues float_limits(const Value& type) {
  const FloatInfo info = finfo(type_of(type));
  return {{"dtype", info.dtype}, {"bits", info.bits}, {"eps", info.eps},
          {"max", info.max},     {"min", info.min},   {"smallest_normal", info.smallest_normal}};
}

NamedValues integer_limits(const Value& type) {
  const IntegerInfo info = iinfo(type_of(type));
  return {{"dtype", info.dtype}, {"bits", info.bits}, {"max", info.max}, {"min", info.min}};
}

random::Key given_or_next(MaybeKey key) { return key ? *key : random::next_key(); }

using Draw = Array (*)(random::Key, const Shape&, DType, const Device&);

template <Draw draw>
Array drawn(const Shape& shape, MaybeType dtype, const Device& device, MaybeKey key) {
  return draw(given_or_next(key), shape, dtype.value_or(f32), device);
}

uint64_t unsigned_seed(int64_t seed) {
  if (seed < 0) fail<ValueError>("{} is negative. Give a number from 0 up.", seed);
  return static_cast<uint64_t>(seed);
}

}  // namespace

void add_creation(Table& table) {
  const std::string placed = ", dtype: DType | None = None, *, device: Device | None = None";
  const std::string keywords = ", *, dtype: DType | None = None, device: Device | None = None";
  table.row("zeros", "shape: Ints" + placed, filled<zeros>);
  table.row("ones", "shape: Ints" + placed, filled<ones>);
  table.row("empty", "shape: Ints" + placed, filled<empty>);
  table.row(
      "full", "shape: Ints, fill_value: float" + placed,
      +[](const Shape& shape, Scalar value, MaybeType dtype, const Device& device) {
        return full(shape, value, dtype.value_or(result_type(boolean, value)), device);
      });
  table.row("zeros_like", "x: Array" + placed, zeros_like);
  table.row("ones_like", "x: Array" + placed, ones_like);
  table.row("empty_like", "x: Array" + placed, empty_like);
  table.row("full_like", "x: Array, fill_value: float" + placed, full_like);
  table.row(
      "arange", "start: float, stop: float | None = None, step: float = 1" + keywords,
      +[](Scalar start, std::optional<Scalar> stop, Scalar step, MaybeType dtype,
          const Device& device) {
        return arange(stop ? start : Scalar(0), stop.value_or(start), step, dtype, device);
      });
  table.row(
      "linspace", "start: float, stop: float, num: int = 50" + keywords + ", endpoint: bool = True",
      +[](double start, double stop, int64_t num, MaybeType dtype, const Device& device,
          bool endpoint) {
        return linspace(start, stop, num, endpoint, dtype.value_or(f32), device);
      });
  table.row("meshgrid", "*arrays: Array, indexing: str = 'xy' -> list[Array]", meshgrid);
  table.row(
      "eye", "n_rows: int, n_cols: int | None = None, k: int = 0" + keywords,
      +[](int64_t rows, std::optional<int64_t> columns, int64_t k, MaybeType dtype,
          const Device& device) { return eye(rows, columns, k, dtype.value_or(f32), device); });
  table.row("tril", "x: Array, k: int = 0", tril);
  table.row("triu", "x: Array, k: int = 0", triu);
}

void add_types(Table& table) {
  table.row(
      "astype", "x: Array, dtype: DType, *, copy: bool = True, device: Device | None = None",
      +[](const Array& x, DType dtype, bool copy, MaybeDevice device) {
        const Array result = astype(x, dtype, device ? *device : x.device());
        return copy && result.is(x) ? ops::unshared("copy", x) : result;
      });
  table.row("result_type", "*arrays_and_dtypes: Array | DType | float -> DType", common_type);
  table.row(
      "can_cast", "from_: DType | Array, to: DType -> bool",
      +[](const Value& from, DType to) { return can_cast(type_of(from), to); });
  table.row("isdtype", "dtype: DType, kind: DType | str | list -> bool", is_of_kind);
  table.row("finfo", "type: DType | Array -> dict", float_limits);
  table.row("iinfo", "type: DType | Array -> dict", integer_limits);
}

void add_random(Table& table) {
  const std::string drawing =
      "shape: Ints = (), dtype: DType | None = None, device: Device | None = None, *, "
      "key: Key | None = None";
  table.row(
      "key", "seed: int -> Key", +[](int64_t seed) { return random::key(unsigned_seed(seed)); });
  table.row(
      "fold_in", "key: Key, index: int -> Key",
      +[](random::Key key, int64_t index) { return random::fold_in(key, unsigned_seed(index)); });
  table
      .row(
          "seed", "seed: int -> None",
          +[](int64_t seed) {
            random::seed(unsigned_seed(seed));
            return Value();
          })
      .untraceable();
  table.row("uniform", drawing, drawn<random::uniform>);
  table.row("normal", drawing, drawn<random::normal>);
  table.row(
      "integers", "low: int, high: int, " + drawing,
      +[](int64_t low, int64_t high, const Shape& shape, MaybeType dtype, const Device& device,
          MaybeKey key) {
        return random::integers(given_or_next(key), low, high, shape, dtype.value_or(i64), device);
      });
  table.row(
      "categorical", "logits: Array, *, key: Key | None = None",
      +[](const Array& logits, MaybeKey key) {
        return random::categorical(given_or_next(key), logits);
      });
}

}  // namespace weft::registry
