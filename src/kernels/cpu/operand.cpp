#include "kernels/cpu/operand.h"

#include <cstring>

#include "kernels/cpu/lanes.h"

namespace weft::kernels::cpu {
namespace {

/// Shorter runs are better gathered into one line.
constexpr int64_t least_run = 32;

/// Looks through a cast that only widens a 16-bit float, as a load does anyway.
const Term& skip_widening(const Job& job, int number) {
  const Term& term = job.terms[number];
  if (term.kind != Term::Kind::apply || term.op != ScalarOp::cast || term.dtype != f32) return term;
  const Term& source = job.terms[term.args[0]];
  return source.dtype == f16 || source.dtype == bf16 ? source : term;
}

}  // namespace

Operand::Operand(const Job& job, int term, const Axes& across, const Axes& along)
    : term_(term),
      dtype_(lane_dtype(job.terms[term].dtype)),
      across_(across),
      evaluator_(job, std::span(&term, 1), along, across) {
  const Term& load = skip_widening(job, term);
  if (load.kind != Term::Kind::load || load.access.index >= 0 || itemsize(load.dtype) == 1) return;
  if (!load.access.guards.empty()) return;
  const Walk line(load.access, along);
  if (line.step() != 1 || (!line.is_one_run() && line.run_length() < least_run)) return;
  Access start = load.access;
  for (const int64_t axis : along.order()) start.strides[axis] = 0;
  stored_ = Stored{load.access.buffer, load.dtype, Walk(start, across), line};
}

Lines Operand::copy(Frame& frame, Point point, Range lines, Range span, void* room,
                    int64_t stride) const {
  const int64_t size = itemsize(dtype_);
  for (int64_t line = 0; line < lines.count; ++line) {
    across_.place(lines.first + line, point);
    span.for_each_piece(strip_length, [&](Range strip) {
      evaluator_.run(frame, point, strip);
      const int64_t lane = line * stride + strip.first - span.first;
      std::memcpy(static_cast<std::byte*>(room) + lane * size, frame.strip(term_),
                  strip.count * size);
    });
  }
  return {room, dtype_, lines.count, span.count, stride};
}

Lines Operand::view(Frame& frame, const Point& point, Range lines, Range span, void* room) const {
  if (!stored_ || !stored_->across.is_one_run() || !stored_->along.is_one_run()) {
    return copy(frame, point, lines, span, room, span.count);
  }
  const int64_t first =
      stored_->across.origin(point) + lines.first * stored_->across.step() + span.first;
  return stored_lines(frame, first, lines.count, span.count);
}

Lines Operand::stored_lines(const Frame& frame, int64_t first, int64_t count,
                            int64_t length) const {
  return {frame.call().buffers[stored_->buffer] + first * itemsize(stored_->dtype), stored_->dtype,
          count, length, stored_->across.step()};
}

Factor::Factor(const Job& job, int term, const Axes& outer, const Axes& inner)
    : along_inner(!walks_faster(job, std::span(&term, 1), outer, inner)),
      operand(job, term, along_inner ? outer : inner, along_inner ? inner : outer) {}

}  // namespace weft::kernels::cpu
