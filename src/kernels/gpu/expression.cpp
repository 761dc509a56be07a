#include "kernels/gpu/expression.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kernels/gpu/staging.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

// What a shared parameter means, beside its axis.
constexpr int size_param = 0;
constexpr int stride_param = Shape::capacity;
constexpr int offset_param = 2 * Shape::capacity;
constexpr int index_stride_param = offset_param + 1;
constexpr int index_bound_param = offset_param + 2;

}  // namespace

int last_axis(AxisSet axes) { return static_cast<int>(std::bit_width(axes)) - 1; }

uint32_t run_width(const Job& job, AxisSet axes, uint32_t limit) {
  if (axes == 0) return 1;
  return std::min(limit,
                  1U << std::countr_zero(static_cast<uint32_t>(job.domain[last_axis(axes)])));
}

uint32_t elements_per_access(DType dtype) { return 16 / itemsize(dtype); }

uint32_t widest_load(const Job& job, int term) {
  const Term* load = main_load(job, term);
  return load == nullptr ? 1 : std::min(8U, elements_per_access(load->dtype));
}

bool is_closer_along(const Job& job, int term, AxisSet axes, AxisSet others) {
  const Term* load = main_load(job, term);
  if (axes == 0 || load == nullptr) return false;
  const int64_t step = std::abs(load->access.strides[last_axis(axes)]);
  const int64_t other_step = others == 0 ? 0 : std::abs(load->access.strides[last_axis(others)]);
  return step != 0 && (other_step == 0 || step < other_step);
}

Value Expression::size(int axis) const {
  if (contains(fixed_, axis) || job_.domain[axis] == 1) return word_constant(job_.domain[axis]);
  return launcher_.shared_param(size_param + axis, job_.domain[axis]);
}

Value Expression::extent(AxisSet axes) const {
  Value product = word_constant(1);
  for (int axis = 0; axis <= last_axis(axes); ++axis) {
    if (contains(axes, axis)) product = product * size(axis);
  }
  return product;
}

Point Expression::point(AxisSet along, uint32_t width) const {
  Point at{.axis = std::max(0, last_axis(along)), .width = width};
  at.coordinates.fill(word_constant(0));
  return at;
}

void Expression::place(Point& at, AxisSet axes, Value position) const {
  for (int axis = last_axis(axes); axis >= 0; axis = last_axis(axes)) {
    axes &= ~(1U << axis);
    const Value rest = axes == 0 ? word_constant(0) : position / size(axis);
    at.coordinates.at(axis) = position - rest * size(axis);
    position = rest;
  }
}

/// A stride that follows from the sizes is computed from them, which saves a parameter, and makes
/// it a constant when they are.
Value Expression::stride(const Access& access, int axis) const {
  const int64_t step = access.strides[axis];
  if (step == 0 || step == 1) return word_constant(step);
  for (int other = 0; other < static_cast<int>(job_.domain.size()); ++other) {
    if (job_.domain[other] > 1 && access.strides[other] * job_.domain[other] == step) {
      return stride(access, other) * size(other);
    }
  }
  return launcher_.shared_param(stride_param + axis, step);
}

Value Expression::offset(int64_t elements) const {
  return elements == 0 ? word_constant(0) : launcher_.shared_param(offset_param, elements);
}

Value Expression::position(const Access& access, const Point& at) const {
  Value sum = offset(access.offset);
  for (int axis = 0; axis < static_cast<int>(job_.domain.size()); ++axis) {
    sum = sum + at.coordinates.at(axis) * stride(access, axis);
  }
  return sum;
}

/// Whether the run is one aligned piece of memory, wherever it is in the domain.
bool Expression::is_contiguous(const Access& access, DType dtype, const Point& at) const {
  if (access.index >= 0 && contains(job_.terms[access.index].varies, at.axis)) return false;
  for (const Guard& guard : access.guards) {
    if (contains(job_.terms[guard.position].varies, at.axis) && at.width > 1) return false;
  }
  const int64_t alignment = std::min(at.width, elements_per_access(dtype));
  bool aligned = access.offset % alignment == 0 && access.index_stride % alignment == 0;
  for (int axis = 0; axis < static_cast<int>(job_.domain.size()); ++axis) {
    aligned &= axis == at.axis ? access.strides[axis] == 1 : access.strides[axis] % alignment == 0;
  }
  return aligned;
}

void Expression::report(Fault::Kind kind, Value index, Value bound) const {
  const Span record = launcher_.buffer(job_.fault_buffer, u32);
  const Value low = index.type == Type::i64 ? word(index, 0) : bitcast(index, Type::u32);
  const Value high = index.type == Type::i64   ? word(index, 1)
                     : index.type == Type::i32 ? bitcast(index >> 31, Type::u32)
                                               : word_constant(0);
  const Value before = record.atomic(Atomic::compare_exchange, 0, static_cast<uint32_t>(kind), 0);
  when(before == 0, [&] {
    record.atomic(Atomic::exchange, 1, bound);
    record.atomic(Atomic::exchange, 2, low);
    record.atomic(Atomic::exchange, 3, high);
  });
}

/// For each element of the run, what its index adds to its position, and whether it may be
/// accessed.
std::vector<Expression::Index> Expression::checked_indices(const Access& access, Point& at,
                                                           Fault::Kind kind,
                                                           const Values& mask) const {
  std::vector<Index> checked(at.width, {word_constant(0), constant(Type::boolean, true)});
  for (size_t i = 0; i < mask.size(); ++i) checked[i].valid = mask[i];
  if (access.index < 0) return checked;

  const Values indices = evaluate(access.index, at);
  const Value bound = launcher_.shared_param(index_bound_param, access.index_bound);
  const Value step = launcher_.shared_param(index_stride_param, access.index_stride);
  for (size_t i = 0; i < indices.size(); ++i) {
    Value index = indices[i];
    const Value limit = convert(bound, index.type);
    if (access.index_wraps && index.type != Type::u32)
      index = select(index < 0, index + limit, index);
    const Value inside = (index >= 0) & (index < limit);
    if (i == 0 || !mask.empty() || indices[i].id != indices[0].id) {
      when(checked[i].valid & !inside, [&] { report(kind, indices[i], bound); });
    }
    checked[i] = {select(inside, convert(index, Type::u32), 0) * step, checked[i].valid & inside};
  }
  return checked;
}

Values Expression::load(const Term& term, Point& at) const {
  const Access& access = term.access;
  const Span memory = launcher_.buffer(access.buffer, term.dtype);
  const std::vector<Index> indices = checked_indices(access, at, Fault::load, {});
  const Value first = position(access, at);
  Values values;
  if (is_contiguous(access, term.dtype, at))
    values = memory.load(first + indices[0].offset, at.width);
  for (auto i = static_cast<uint32_t>(values.size()); i < at.width; ++i) {
    const bool repeats = i > 0 && !contains(term.varies, at.axis);
    values.push_back(
        repeats ? values[0] : memory.load(first + indices[i].offset + stride(access, at.axis) * i));
  }
  for (uint32_t i = 0; i < at.width; ++i) values[i] = select(indices[i].valid, values[i], 0);
  return values;
}

/// Where a guard fails, the load goes to an element that is surely bound, which saves a branch.
Values Expression::load_guarded(const Term& term, Point& at) const {
  const Access& access = term.access;
  Values inside(at.width, constant(Type::boolean, true));
  for (const Guard& guard : access.guards) {
    const Values coordinates = evaluate(guard.position, at);
    const Value bound = launcher_.shared_param(index_bound_param, guard.bound);
    for (uint32_t i = 0; i < at.width; ++i) {
      inside[i] = inside[i] & (bitcast(coordinates[i], Type::u32) < bound);
    }
  }
  const int64_t aligned = elements_per_access(term.dtype);
  const Value safe = offset(element_range(access, job_.domain).lowest / aligned * aligned);
  const Span memory = launcher_.buffer(access.buffer, term.dtype);
  const Value first = position(access, at);
  if (is_contiguous(access, term.dtype, at)) {
    return zero_unless(inside[0], memory.load(select(inside[0], first, safe), at.width),
                       term.dtype);
  }
  Values values;
  for (uint32_t i = 0; i < at.width; ++i) {
    const Value element = select(inside[i], first + stride(access, at.axis) * i, safe);
    values.push_back(select(inside[i], memory.load(element), 0));
  }
  return values;
}

Values Expression::apply(const Term& term, Point& at) const {
  std::vector<Values> arguments;
  DType input = term.dtype;
  for (const int arg : term.args) {
    if (arg < 0) break;
    arguments.push_back(evaluate(arg, at));
    input = job_.terms[arg].dtype;
  }
  if (term.op == ScalarOp::cast && input == term.dtype) return arguments[0];
  Values values;
  for (uint32_t i = 0; i < at.width; ++i) {
    Values lane;
    for (const Values& argument : arguments) lane.push_back(argument[i]);
    const bool repeats = i > 0 && !contains(term.varies, at.axis);
    values.push_back(repeats ? values[0] : kernels::apply(term.op, lane, input, term.dtype));
  }
  return values;
}

Values Expression::evaluate(int term, Point& at) const {
  if (const auto found = at.known.find(term); found != at.known.end()) return found->second;
  const Term& wanted = job_.terms[term];
  Values values;
  switch (wanted.kind) {
    case Term::Kind::load:
      values = wanted.access.guards.empty() ? load(wanted, at) : load_guarded(wanted, at);
      break;
    case Term::Kind::apply: values = apply(wanted, at); break;
    case Term::Kind::scalar:
      values.assign(at.width, launcher_.scalar(wanted.scalar, wanted.dtype));
      break;
    case Term::Kind::position:
      for (uint32_t i = 0; i < at.width; ++i) {
        const Value number = position(wanted.access, at) + stride(wanted.access, at.axis) * i;
        values.push_back(bitcast(number, Type::i32));
      }
      break;
    case Term::Kind::reduce:
    case Term::Kind::dot: return at.known.at(term);
  }
  return at.known[term] = values;
}

void Expression::store_masked(const Access& access, DType dtype, Point& at, const Values& values,
                              const Values& mask) const {
  const Span memory = launcher_.buffer(access.buffer, dtype);
  const std::vector<Index> indices = checked_indices(access, at, Fault::store, mask);
  const Value first = position(access, at);
  if (mask.empty() && is_contiguous(access, dtype, at)) {
    when(indices[0].valid, [&] { memory.store(first + indices[0].offset, values); });
    return;
  }
  for (uint32_t i = 0; i < at.width; ++i) {
    when(indices[i].valid,
         [&] { memory.store(first + indices[i].offset + stride(access, at.axis) * i, values[i]); });
  }
}

void Expression::store(const Access& access, DType dtype, Point& at, const Values& values) const {
  store_masked(access, dtype, at, values, {});
}

void Expression::store(Point at) const {
  for (const Store& each : job_.stores) {
    const Values values = evaluate(each.value, at);
    const Values mask = each.mask < 0 ? Values() : evaluate(each.mask, at);
    store_masked(each.access, job_.terms[each.value].dtype, at, values, mask);
  }
}

}  // namespace weft::kernels::gpu
