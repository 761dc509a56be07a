#include "custom/access.h"
#include "custom/code_tracer.h"
#include "custom/front_end.h"

namespace weft::kernel {
namespace {

using lang::Atomic;

/// A word of memory that is known to be in range.
class Cell {
 public:
  Cell(CodeTracer& tracer, Memory& memory, const Expr& position)
      : tracer_(tracer),
        words_(tracer.span(memory).as(u32)),
        position_(tracer.word(position)),
        dtype_(memory.dtype) {}

  /// Gives the old value, as does `update`.
  Expr apply(Atomic operation, const Expr& value, const Expr& expected) const {
    const lang::Value old =
        words_.atomic(operation, position_, tracer_.word(value), tracer_.word(expected));
    return tracer_.add({lang::bitcast(old, lang::compute_type(dtype_))}, dtype_);
  }

  /// For what devices have no instruction for: tries again until no other thread came between.
  Expr update(const std::function<Expr(const Expr&)>& change) const {
    const Expr zero = tracer_.constant(0, dtype_);
    Var seen = apply(Atomic::bit_or, zero, zero);
    begin_endless_loop();
    const Expr old = seen;
    const Expr wanted = change(old);
    when(differ(wanted, old), [&] { seen = apply(Atomic::compare_exchange, wanted, old); });
    when(!differ(seen, old), [] { break_loop(); });
    end_block();
    return seen;
  }

  /// Adds a float by taking the cell's sum out and putting it back, until that displaces nothing.
  /// Where a million threads meet, `update` would have nearly all of them fail in every round. But
  /// the cell is no sum of anything until all have finished, so there is no old value to give.
  void pour(const Expr& value) const {
    const Expr zero = tracer_.constant(0, dtype_);
    Var carried = value;
    begin_endless_loop();
    const Expr taken = apply(Atomic::exchange, zero, zero);
    carried = apply(Atomic::exchange, taken + carried, zero);
    when(!differ(carried, zero), [] { break_loop(); });
    end_block();
  }

 private:
  static Expr differ(const Expr& a, const Expr& b) {
    const Expr bits = bitcast(a, u32);
    return bits != bitcast(b, u32);
  }

  CodeTracer& tracer_;
  lang::Span words_;
  lang::Value position_;
  DType dtype_;
};

Expr perform(const Cell& cell, Atomic operation, const Expr& value, const Expr& expected) {
  const DType dtype = value.dtype();
  if (operation == Atomic::add && dtype == f32) {
    return cell.update([&](const Expr& old) { return old + value; });
  }
  if ((operation == Atomic::min || operation == Atomic::max) && dtype != u32) {
    return cell.update([&](const Expr& old) {
      return operation == Atomic::min ? min(old, value) : max(old, value);
    });
  }
  return cell.apply(operation, value, expected);
}

Expr atomic(Atomic operation, const Element& element, const Arg& value, const Arg& expected = 0) {
  const Tracer::Call call(value.place());
  CodeTracer& tracer = CodeTracer::of(call, "atomics");
  Memory& memory = writable(call, element.buffer());
  const DType dtype = memory.dtype;
  const bool is_bitwise =
      operation == Atomic::bit_and || operation == Atomic::bit_or || operation == Atomic::bit_xor;
  if (memory.kind == Memory::Kind::local) {
    tracer.reject("{} is one thread's own, and has no atomics. Assign to it.", memory.name);
  }
  if (itemsize(dtype) != 4 || (is_bitwise && dtype == f32)) {
    tracer.reject("{} is of {}, which has no such atomic. Use u32{}.", memory.name, dtype,
                  is_bitwise ? " or i32" : ", i32 or f32");
  }
  const Expr operand = tracer.convert_to_store(value, dtype, memory.name);
  const Expr compared = tracer.convert_to_store(expected, dtype, memory.name);
  const Location at = locate(call, element.buffer(), element.index(), Stray::reported);
  Var old(dtype, 0);
  when(at.inside, [&] {
    const Cell cell(tracer, memory, at.position);
    if (operation == Atomic::add && dtype == f32 && !tracer.hindsight().uses_old_floats) {
      return cell.pour(operand);
    }
    old = perform(cell, operation, operand, compared);
  });
  const Expr result = old;
  if (dtype == f32) tracer.cooperation().old_floats.push_back(result);
  return result;
}

}  // namespace

Expr atomic_add(const Element& element, const Arg& value) {
  return atomic(Atomic::add, element, value);
}
Expr atomic_min(const Element& element, const Arg& value) {
  return atomic(Atomic::min, element, value);
}
Expr atomic_max(const Element& element, const Arg& value) {
  return atomic(Atomic::max, element, value);
}
Expr atomic_and(const Element& element, const Arg& value) {
  return atomic(Atomic::bit_and, element, value);
}
Expr atomic_or(const Element& element, const Arg& value) {
  return atomic(Atomic::bit_or, element, value);
}
Expr atomic_xor(const Element& element, const Arg& value) {
  return atomic(Atomic::bit_xor, element, value);
}
Expr atomic_exchange(const Element& element, const Arg& value) {
  return atomic(Atomic::exchange, element, value);
}
Expr atomic_compare_exchange(const Element& element, const Arg& expected, const Arg& value) {
  return atomic(Atomic::compare_exchange, element, value, expected);
}

}  // namespace weft::kernel
