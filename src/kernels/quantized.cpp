#include "kernels/quantized.h"

#include <bit>

namespace weft::kernels {
namespace {

bool applies(const Term& term, ScalarOp op) {
  return term.kind == Term::Kind::apply && term.op == op;
}

bool is_strided_load(const Term& term) {
  return term.kind == Term::Kind::load && term.access.index < 0 && term.access.guards.empty();
}

/// Whether `term` is the coordinate along `axis`.
bool counts_along(const Term& term, int axis) {
  return term.kind == Term::Kind::position && term.varies == 1U << axis &&
         term.access.offset == 0 && term.access.strides[axis] == 1;
}

}  // namespace

std::optional<QuantizedWeights> find_quantized(const Job& job, int term) {
  const Term& weights = job.terms[term];
  if (!applies(weights, ScalarOp::dequantize)) return std::nullopt;
  QuantizedWeights found{.codes = weights.args[0], .scales = weights.args[1]};
  const int last = static_cast<int>(std::bit_width(job.inner)) - 1;
  AxisSet group = 1U << last;
  if (const Term& nibble = job.terms[found.codes]; applies(nibble, ScalarOp::nibble)) {
    const int half = last - 1;
    if (half < 0 || !contains(job.inner, half) || job.domain[half] != 2) return std::nullopt;
    found.codes = nibble.args[0];
    if (!counts_along(job.terms[nibble.args[1]], half)) return std::nullopt;
    if (contains(job.terms[found.codes].varies, half)) return std::nullopt;
    found.half_axis = half;
    group |= 1U << half;
  }
  const Term& codes = job.terms[found.codes];
  const Term& scales = job.terms[found.scales];
  const bool is_grouped = is_strided_load(codes) && is_strided_load(scales) &&
                          codes.access.strides[last] == 1 && (scales.varies & group) == 0;
  return is_grouped ? std::optional(found) : std::nullopt;
}

}  // namespace weft::kernels
