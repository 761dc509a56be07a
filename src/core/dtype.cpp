#include "weft/dtype.h"

#include <array>

#include "core/format.h"

namespace weft {
namespace {

struct Names {
  std::string_view own, numpy;
};

// In the order of DType.
constexpr std::array<Names, 10> names{{{"bool", "bool"},
                                       {"u8", "uint8"},
                                       {"i8", "int8"},
                                       {"u32", "uint32"},
                                       {"i32", "int32"},
                                       {"i64", "int64"},
                                       {"f16", "float16"},
                                       {"bf16", "bfloat16"},
                                       {"f32", "float32"},
                                       {"f64", "float64"}}};

}  // namespace

std::string_view to_string(DType dtype) { return names.at(static_cast<size_t>(dtype)).own; }

DType parse_dtype(std::string_view name) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (name == names[i].own || name == names[i].numpy) return static_cast<DType>(i);
  }
  fail<TypeError>("unknown type '{}'. Use f32, f16, bf16, f64, i32, i64, u32, u8, i8 or bool.",
                  name);
}

}  // namespace weft
