// Arrays to and from the host, and indexing.

#include <cstring>

#include "core/convert.h"
#include "core/format.h"
#include "core/integer_range.h"
#include "native/bridge.h"
#include "weft/ops.h"

namespace weft::web {
namespace {

/// Takes the bytes, their type, the shape, the array's type and the device.
Value from_elements(Values& a) {
  const std::span<const std::byte> bytes = bytes_of(a[0]);
  const auto given = a[1].as<DType>();
  const auto shape = a[2].as<Shape>();
  const auto dtype = a[3].as<DType>();
  const auto device = a[4].as<Device>();
  if (given == dtype) return from_bytes(bytes, shape, dtype, device);
  return from_bytes(converted_elements(bytes, given, dtype), shape, dtype, device);
}

bool fits(int64_t number, IntegerRange range) { return range.holds(number); }
bool fits(double number, IntegerRange range) {
  return number >= -0x1p63 && number < 0x1p63 && range.holds(static_cast<int64_t>(number));
}

template <class Number>
void check_each_fits(std::span<const std::byte> bytes, DType dtype) {
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(Number)) {
    Number number = 0;
    std::memcpy(&number, &bytes[offset], sizeof number);
    if (fits(number, integer_range(dtype))) continue;
    fail<OverflowError>("asarray: {} does not fit {}. Choose a wider type.", number, dtype);
  }
}

/// As in NumPy, the numbers of a list must fit an integer type, where those of an array are cast.
/// Takes their bytes, whether they are i64 or f64, and the array's type.
Value check_numbers_fit(Values& a) {
  const auto dtype = a[2].as<DType>();
  const auto check = a[1].as<DType>() == i64 ? check_each_fits<int64_t> : check_each_fits<double>;
  if (is_integer(dtype)) check(bytes_of(a[0]), dtype);
  return {};
}

/// Takes a pending read, its type, and the type to give it as.
Value finish_read(Values& a) {
  const std::span<const std::byte> bytes = unwrap<PendingRead>(a[0]).bytes();
  const auto stored = a[1].as<DType>();
  const auto wanted = a[2].as<DType>();
  if (stored == wanted) return typed_array(bytes, wanted);
  return typed_array(converted_elements(bytes, stored, wanted), wanted);
}

Slice slice_of(const NamedValues& fields) {
  Slice slice;
  for (const auto& [name, value] : fields) {
    const auto number = value.as<std::optional<int64_t>>();
    if (name == "start") {
      slice.start = number;
    } else if (name == "stop") {
      slice.stop = number;
    } else if (name == "step") {
      slice.step = number.value_or(1);
    } else {
      fail<TypeError>("index: a slice has start, stop and step, but no '{}'.", name);
    }
  }
  return slice;
}

Index index_of(const Value& entry) {
  if (entry.empty()) return newaxis;
  if (entry.get_if<Array>() != nullptr) return entry.array();
  if (entry.get_if<std::string>() != nullptr) return ellipsis;
  if (const auto* flag = entry.get_if<bool>()) return *flag;
  if (const auto* fields = entry.get_if<NamedValues>()) return slice_of(*fields);
  const auto* list = entry.get_if<Values>();
  if (list == nullptr) return entry.as<int64_t>();
  if (list->empty() || list->front().get_if<bool>() == nullptr) {
    return entry.as<std::vector<int64_t>>();
  }
  std::vector<bool> mask;
  for (const Value& flag : *list) mask.push_back(flag.as<bool>());
  return mask;
}

std::vector<Index> indices_of(const Value& entries) {
  std::vector<Index> indices;
  for (const Value& entry : list_of(entries)) indices.push_back(index_of(entry));
  return indices;
}

/// The handle lets go of the array meanwhile, so that the write can be done in place.
Value set_held_item(Values& a) {
  struct Loan {
    Value& held;
    Array array = std::exchange(held, {}).array();
    ~Loan() { held = array; }
  };
  Loan loan{held_at(a[0])};
  set_item(loan.array, indices_of(a[1]), a[2].as<Operand>());
  return {};
}

Value explain_arrays(Values& a) {
  const Explanation plan = explain(a[0].arrays());
  return NamedValues{{"dispatches", plan.dispatches},
                     {"barriers", plan.barriers},
                     {"temporary_bytes", plan.temporary_bytes},
                     {"text", plan.text},
                     {"code", plan.code}};
}

const Natives array_natives{
    {"array.from_elements", from_elements},
    {"array.check_numbers_fit", check_numbers_fit},
    {"array.describe",
     [](Values& a) -> Value {
       const Array x = a[0].array();
       return Values{x.shape(), x.dtype(), x.device(), Value(x.nbytes())};
     }},
    {"array.start_read",
     [](Values& a) { return handle(std::make_shared<PendingRead>(a[0].array().read_async())); }},
    {"array.finish_read", finish_read},
    {"array.to", [](Values& a) -> Value { return a[0].array().to(a[1].as<Device>()); }},
    {"array.get", [](Values& a) -> Value { return get_item(a[0].array(), indices_of(a[1])); }},
    {"array.set", set_held_item},
    {"array.explain", explain_arrays},
    {"array.eval",
     [](Values& a) {
       eval(a[0].arrays());
       return Value();
     }},
};

}  // namespace
}  // namespace weft::web
