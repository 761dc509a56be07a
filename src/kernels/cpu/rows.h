#pragma once

#include "kernels/cpu/evaluator.h"
#include "kernels/cpu/lanes.h"

namespace weft::kernels::cpu {

/// The rows of a sort or scan job, whose domain is (rows..., length) and whose term 0 is the input.
class Rows {
 public:
  explicit Rows(const Job& job)
      : along_(job, AxisSet{1} << (job.domain.size() - 1)),
        rows_(job, all_axes(job) & ~along_.set()),
        input_(job, std::array{0}, along_),
        terms_(job.terms.size()) {}

  int64_t length() const { return along_.extent(); }

  /// Calls `body(frame, row)` for each row, on several threads if there is enough work.
  template <class Body>
  void for_each(const Call& call, int64_t element_work, const Body& body) const {
    share_out(rows_.extent(), length() * element_work, [&](Range share) {
      Scratch scratch;
      Frame frame(call, terms_, scratch);
      for (int64_t row = share.first; row < share.end(); ++row) body(frame, row);
    });
  }

  /// Calls `body(lanes, positions)` for each strip of a row, in order.
  template <class Body>
  void read(Frame& frame, int64_t row, const Body& body) const {
    Point point{};
    rows_.place(row, point);
    along_.all().for_each_piece(strip_length, [&](Range strip) {
      input_.run(frame, point, strip);
      body(frame.strip(0), strip);
    });
  }

 private:
  Axes along_;
  Axes rows_;
  Evaluator input_;
  size_t terms_;
};

/// Writes a job's one store, which is dense: a strip's range counts elements from its start.
inline Accessor dense_output(const Job& job, DType dtype) {
  const Access& access = job.stores.front().access;
  return {job, Access{access.buffer, access.offset}, dtype, Axes()};
}

}  // namespace weft::kernels::cpu
