// The tracer's values and variables.

#include "custom/tracer.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/integer_range.h"

namespace weft::kernel {
namespace {

using kernels::ScalarOp;

constexpr size_t most_values = size_t{1} << 18;

thread_local Tracer* active_tracer = nullptr;

Tracer& tracer_for(Place place) {
  if (active_tracer != nullptr) return *active_tracer;
  fail<TypeError>(
      "{}:{}: the kernel language is used outside a kernel. Use it in the function of a Kernel or "
      "of map.",
      place.file(), place.line());
}

}  // namespace

DType default_type(const Scalar& number) {
  const int64_t* integer = std::get_if<int64_t>(&number.value());
  return integer && integer_range(i32).holds(*integer) ? i32 : result_type(boolean, number);
}

Tracer::Call::Call(Place place) : tracer_(tracer_for(place)) {
  if (tracer_.depth_++ > 0) return;
  tracer_.place_ = place;
  tracer_.on_place(place);
}

uint64_t Tracer::next_block_number() {
  static std::atomic<uint64_t> begun = 0;
  return ++begun;
}

Tracer::Tracer(std::string title) : title_(std::move(title)), outer_(active_tracer) {
  blocks_.push_back({.number = next_block_number()});
  active_tracer = this;
}

Tracer::~Tracer() { active_tracer = outer_; }

Place Tracer::latest_place() { return active_tracer ? active_tracer->place_ : Place("unknown", 0); }

uint64_t Tracer::current_block() {
  return active_tracer ? active_tracer->blocks_.back().number : 0;
}

void Tracer::check_assignment(uint64_t home) {
  if (active_tracer == nullptr || active_tracer->depth_ > 0) return;
  if (active_tracer->blocks_.size() == 1 || home >= current_block()) return;
  active_tracer->reject(
      "an Expr from outside this branch or loop is assigned in it. Make it a Var, or give the new "
      "value a name of its own.");
}

std::string Tracer::position() const {
  return weft::format("{}: {}:{}", title_, place_.file(), place_.line());
}

void Tracer::require_own(uint64_t trace) const {
  if (trace == 0) reject("an Expr is used before it has a value. Assign one first.");
  if (trace == this->trace()) return;
  reject("a value or array from another trace is used. Pass it to this kernel as an argument.");
}

const Tracer::Entry& Tracer::entry(const Expr& value) const {
  require_own(value.trace_);
  const Entry& found = entries_[value.number_];
  found.is_used = true;
  if (std::ranges::binary_search(blocks_, found.block, {}, &Block::number)) return found;
  reject("a value is used after the branch or loop that made it. Carry it out in a Var.");
}

Held& Tracer::slot(const Expr& variable) {
  entry(variable);
  return entries_[variable.number_].held;
}

Expr Tracer::add(Held held, DType dtype, std::optional<Range> range) {
  if (entries_.size() == most_values) {
    reject<ValueError>(
        "it unrolls to more than {} values, which a device would compile for minutes. Use loop in "
        "place of the host's longest loop.",
        most_values);
  }
  Expr value;
  value.trace_ = trace();
  value.number_ = static_cast<int32_t>(entries_.size());
  value.dtype_ = dtype;
  entries_.push_back({std::move(held), range.value_or(Range::any(dtype)), current_block()});
  return value;
}

Buffer Tracer::add(Memory memory) {
  Buffer buffer;
  buffer.trace_ = trace();
  buffer.number_ = static_cast<int32_t>(memories_.size());
  buffer.ndim_ = static_cast<int>(memory.shape.size());
  buffer.dtype_ = memory.dtype;
  memories_.push_back(std::move(memory));
  return buffer;
}

Memory& Tracer::memory(const Buffer& buffer) {
  require_own(buffer.trace_);
  return memories_[buffer.number_];
}

Expr Tracer::constant(const Scalar& number, DType dtype, ops::Precision precision) {
  if (is_floating(dtype)) return add(emit_constant(number, dtype, precision), dtype);
  const uint64_t bits = ops::constant_bits(position(), number, dtype, precision);
  const bool is_signed = dtype == i8 || dtype == i32;
  const int64_t value = is_signed ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
  return add(emit_constant(number, dtype, precision), dtype,
             Range::follows(dtype) ? Range::exactly(value) : Range::any(dtype));
}

Expr Tracer::typed(const Arg& x) {
  return convert(x, x.expr() ? x.expr()->dtype() : default_type(*x.number()));
}

Expr Tracer::convert(const Arg& x, DType dtype, ops::Precision precision) {
  if (x.number()) return constant(*x.number(), dtype, precision);
  entry(*x.expr());
  return x.expr()->dtype() == dtype ? *x.expr() : apply(ScalarOp::cast, {*x.expr()}, dtype);
}

Expr Tracer::convert_to_store(const Arg& x, DType dtype, std::string_view target) {
  const DType given = x.expr() ? x.expr()->dtype() : default_type(*x.number());
  if (kind_of(given) <= kind_of(dtype)) return convert(x, dtype);
  reject("{} holds {}, and the value is {}. Convert it with cast, or use another type there.",
         target, dtype, given);
}

bool Tracer::is_same(const Expr& a, const Expr& b) const {
  const lang::Value code = held(a).code;
  return a.number_ == b.number_ || (code.defined() && code.id == held(b).code.id);
}

bool Tracer::is_known_less(const Expr& a, const Expr& b) const {
  return std::ranges::any_of(blocks_, [&](const Block& block) {
    return std::ranges::any_of(block.facts, [&](const Fact& fact) {
      return is_same(fact.low, a) &&
             (is_same(fact.high, b) || range(fact.high).highest <= range(b).lowest);
    });
  });
}

std::optional<Expr> Tracer::simplified(ScalarOp op, const std::vector<Expr>& arguments) {
  const Expr& a = arguments.front();
  const Expr& b = arguments.back();
  if (op == ScalarOp::where && range(a).known()) return is_true(a) ? arguments[1] : b;
  if (!Range::follows(b.dtype())) return std::nullopt;
  if (op == ScalarOp::bitwise_and && a.dtype() == boolean && (is_true(a) || is_true(b))) {
    return is_true(a) ? b : a;
  }
  if (op == ScalarOp::less && is_known_less(a, b)) return constant(true, boolean);

  const int64_t divisor = range(b).known().value_or(0);
  if (divisor <= 0 || !std::has_single_bit(static_cast<uint64_t>(divisor))) return std::nullopt;
  if (op == ScalarOp::remainder) return a & (divisor - 1);
  if (op == ScalarOp::floor_divide) return a >> std::countr_zero(static_cast<uint64_t>(divisor));
  return std::nullopt;
}

Expr Tracer::apply(ScalarOp op, const std::vector<Expr>& arguments, DType dtype) {
  if (const std::optional<Expr> simpler = simplified(op, arguments)) return *simpler;
  std::vector<Range> ranges;
  ranges.reserve(arguments.size());
  for (const Expr& argument : arguments) ranges.push_back(range(argument));
  const bool is_followed = Range::follows(dtype) && Range::follows(arguments.back().dtype());
  const Range bounds = is_followed ? result_range(op, ranges, dtype) : Range::any(dtype);
  if (bounds.known()) return constant(bounds.lowest, dtype);

  const Expr result = add(emit_apply(op, arguments, dtype), dtype, bounds);
  std::vector<Fact>& facts = entries_.back().facts;
  if (op == ScalarOp::less && is_followed) facts.push_back({arguments[0], arguments[1]});
  if (op != ScalarOp::bitwise_and) return result;
  for (const Expr& argument : arguments) {
    for (const Fact& fact : entry(argument).facts) facts.push_back(fact);
  }
  return result;
}

void Tracer::set(const Expr& variable, const Expr& value) {
  const std::optional<Expr> predicate = blocks_.back().predicate;
  emit_set(variable, predicate ? where(*predicate, value, get(variable)) : value);
}

void Tracer::check(const Expr& holds, const Expr& index, const Expr& bound,
                   kernels::FaultSite site) {
  const auto has_checked = [&](const Block& block) {
    return std::ranges::any_of(block.checked, [&](const Expr& old) { return is_same(old, holds); });
  };
  if (is_true(holds) || std::ranges::any_of(blocks_, has_checked)) return;
  blocks_.back().checked.push_back(holds);
  when(!holds, [&] { emit_fault(index, bound, std::move(site)); });
}

}  // namespace weft::kernel
