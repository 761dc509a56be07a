#include "core/format.h"
#include "diagnostics/cases/cases.h"
#include "weft/nn/functional.h"

namespace weft::testing {

Case matmul_case(const Product& row) {
  const std::string name = weft::format("matmul {}{} {} {} @ {} {}", row.dtype,
                                        row.out_dtype ? weft::format(" to {}", *row.out_dtype) : "",
                                        row.a, to_string(row.a_view), row.b, to_string(row.b_view));
  return {name, [=](Trial& t) {
            // A long sum gets whole numbers, so that it is exact and no lost term can hide.
            const Range range = !is_floating(row.dtype) ? Range{-128, 127}
                                : row.a.back() > 4096   ? Range{-3, 3, true}
                                                        : Range{-1, 1};
            const Input a = t.input(row.a, row.dtype, range, row.a_view);
            const Input b = t.input(row.b, row.dtype, range, row.b_view);
            t.expect(matmul(a.array, b.array, row.out_dtype),
                     matmul(a.host, b.host, row.out_dtype));
          }};
}

}  // namespace weft::testing
