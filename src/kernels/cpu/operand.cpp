#include "kernels/cpu/operand.h"

#include <cstring>

#include "kernels/cpu/lanes.h"

namespace weft::kernels::cpu {
namespace {

/// Shorter runs are better gathered into one line.
constexpr int64_t least_run = 32;

/// Looks through a cast that only widens a 16-bit float, as a load does anyway.
int skip_widening(const Job& job, int number) {
  const Term& term = job.terms[number];
  if (term.kind != Term::Kind::apply || term.op != ScalarOp::cast || term.dtype != f32)
    return number;
  const DType source = job.terms[term.args[0]].dtype;
  return source == f16 || source == bf16 ? term.args[0] : number;
}

}  // namespace

Operand::Operand(const Job& job, int term, const Axes& across, const Axes& along)
    : term_(term),
      dtype_(lane_dtype(job.terms[term].dtype)),
      across_(across),
      evaluator_(job, std::span(&term, 1), along, across),
      coded_(CodedOperand::find(job, skip_widening(job, term), across, along)) {
  const Term& load = job.terms[skip_widening(job, term)];
  if (load.kind != Term::Kind::load || load.access.index >= 0 || itemsize(load.dtype) == 1) return;
  if (load.dtype == dtype_) lanes_.emplace(job, load.access, dtype_, along, across);
  if (!load.access.guards.empty()) return;
  const Walk line(load.access, along);
  if (line.step() != 1 || (!line.is_one_run() && line.run_length() < least_run)) return;
  Access start = load.access;
  for (const int64_t axis : along.order()) start.strides[axis] = 0;
  stored_ = Stored{load.access.buffer, load.dtype, Walk(start, across), line};
}

Lines Operand::copy(Frame& frame, Point point, Range lines, Range span, void* room,
                    int64_t stride) const {
  if (const CodedOperand* weights = coded(span)) {
    weights->for_each_piece(
        frame.call(), point, lines, span, [&](const CodeLines& piece, int64_t line) {
          weights->routines().expand(piece, {static_cast<float*>(room) + line * stride, stride});
        });
    return {room, dtype_, lines.count, span.count, stride};
  }
  const int64_t size = itemsize(dtype_);
  for (int64_t line = 0; line < lines.count; ++line) {
    across_.place(lines.first + line, point);
    std::byte* to = static_cast<std::byte*>(room) + line * stride * size;
    if (lanes_) {
      const void* from = lanes_->load(frame, point, span, to);
      if (from != to) std::memcpy(to, from, span.count * size);
      continue;
    }
    span.for_each_piece(strip_length, [&](Range strip) {
      evaluator_.run(frame, point, strip);
      std::memcpy(to + (strip.first - span.first) * size, frame.strip(term_), strip.count * size);
    });
  }
  return {room, dtype_, lines.count, span.count, stride};
}

Lines Operand::view(Frame& frame, const Point& point, Range lines, Range span, void* room) const {
  const std::optional<Lines> stored = in_place(frame, point, lines, span);
  return stored ? *stored : copy(frame, point, lines, span, room, span.count);
}

std::optional<Lines> Operand::in_place(const Frame& frame, const Point& point, Range lines,
                                       Range span) const {
  if (!stored_ || !stored_->across.is_one_run() || !stored_->along.is_one_run()) return {};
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
    : along_inner(find_quantized(job, skip_widening(job, term)) ||
                  !walks_faster(job, std::span(&term, 1), outer, inner)),
      operand(job, term, along_inner ? outer : inner, along_inner ? inner : outer) {}

}  // namespace weft::kernels::cpu
