#include "kernels/cpu/coded_operand.h"

#include <bit>

namespace weft::kernels::cpu {

std::optional<CodedOperand> CodedOperand::find(const Job& job, int term, const Axes& across,
                                               const Axes& along) {
  if (along.set() != job.inner || job.terms[term].dtype == f64) return std::nullopt;
  const std::optional<QuantizedWeights> weights = find_quantized(job, term);
  if (!weights) return std::nullopt;
  const CodedOperand found(job, *weights, across);

  const auto is_dense = [&](const Access& access, AxisSet axes) {
    const Walk walk(access, Axes(job, axes));
    return walk.is_one_run() && walk.step() == 1;
  };
  const AxisSet bytes = job.inner & ~(weights->half_axis ? AxisSet{1} << *weights->half_axis : 0);
  const bool suits = found.routines_ != nullptr && is_dense(found.codes_, bytes) &&
                     is_dense(found.scales_, bytes & ~std::bit_floor(job.inner));
  return suits ? std::optional(found) : std::nullopt;
}

CodedOperand::CodedOperand(const Job& job, const QuantizedWeights& weights, const Axes& across)
    : codes_(job.terms[weights.codes].access),
      scales_(job.terms[weights.scales].access),
      across_(across),
      code_lines_(codes_, across),
      scale_lines_(scales_, across),
      group_bytes_(extent(job, std::bit_floor(job.inner))),
      group_size_(weights.half_axis ? 2 * group_bytes_ : group_bytes_),
      routines_(code_routines(weights.half_axis ? 4 : 8, group_size_)) {}

CodeLines CodedOperand::first_piece(const Call& call, Point point, Range lines, Range span) const {
  across_.place(lines.first, point);
  const auto start = [&](const Access& access) {
    return element_at(access.offset, access.strides, point);
  };
  const int64_t run = std::min(code_lines_.run_length(), scale_lines_.run_length());
  const int64_t group = span.first / group_size_;
  return {.codes = reinterpret_cast<const uint8_t*>(call.buffers[codes_.buffer]) + start(codes_) +
                   group * group_bytes_,
          .scales = reinterpret_cast<const uint32_t*>(call.buffers[scales_.buffer]) +
                    start(scales_) + group,
          .count = std::min(lines.count, run - lines.first % run),
          .groups = span.count / group_size_,
          .code_stride = code_lines_.step(),
          .scale_stride = scale_lines_.step()};
}

}  // namespace weft::kernels::cpu
