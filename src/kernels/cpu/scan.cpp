#include <array>

#include "kernels/cpu/rows.h"

namespace weft::kernels::cpu {
namespace {

constexpr int64_t element_work = 4;

template <class T, ReduceOp op>
void scan_row(const Rows& rows, const Accessor& output, Frame& frame, int64_t row) {
  SumOf<T> total = op == ReduceOp::prod ? 1 : 0;
  rows.read(frame, row, [&](const void* lanes, Range strip) {
    std::array<T, strip_length> totals;
    for (int64_t i = 0; i < strip.count; ++i) {
      const auto element = static_cast<SumOf<T>>(static_cast<const T*>(lanes)[i]);
      total = op == ReduceOp::prod ? total * element : total + element;
      totals[i] = static_cast<T>(total);
    }
    output.store(frame, Point{}, {row * rows.length() + strip.first, strip.count}, totals.data());
  });
}

}  // namespace

Kernel scan_kernel(const Job& job) {
  const DType dtype = job.terms.front().dtype;
  const auto scan = with_lane_type(dtype, [&]<class T>(T) {
    return job.scanned == ReduceOp::prod ? &scan_row<T, ReduceOp::prod>
                                         : &scan_row<T, ReduceOp::sum>;
  });
  return [rows = Rows(job), output = dense_output(job, dtype), scan](const Call& call) {
    rows.for_each(call, element_work,
                  [&](Frame& frame, int64_t row) { scan(rows, output, frame, row); });
  };
}

}  // namespace weft::kernels::cpu
