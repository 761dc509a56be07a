#pragma once

#include <span>
#include <vector>

#include "lang/element.h"

namespace weft::lang {

/// A buffer or a shared array, seen as elements of one type. Indices count elements.
class Span {
 public:
  /// The dispatch's buffer number `binding`.
  static Span buffer(int binding, DType dtype);
  static Span shared(DType dtype, uint32_t elements);
  /// The same memory as another type.
  Span as(DType dtype) const { return {memory_, dtype, shared_}; }
  DType dtype() const { return dtype_; }

  Value load(const Arg& index) const;
  void store(const Arg& index, const Arg& value) const;

  /// `count` neighbours in as few accesses as can be. `count` is a power of two, and `index` is a
  /// multiple of it (or of 16 bytes, if that is less).
  std::vector<Value> load(const Arg& index, uint32_t count) const;
  void store(const Arg& index, std::span<const Value> values) const;

  /// On the u32 at `index`; gives the old value.
  Value atomic(Atomic operation, const Arg& index, const Arg& value, const Arg& expected = 0) const;

  /// A matrix tile of shared memory. `index` and `stride` are multiples of 16 bytes.
  Value load_tile(Type type, const Arg& index, uint32_t stride, bool by_columns = false) const;
  void store_tile(const Arg& index, uint32_t stride, Value tile) const;

 private:
  Span(int16_t memory, DType dtype, bool shared)
      : memory_(memory), dtype_(dtype), shared_(shared) {}
  Value access(Op op, Type type, Value unit, uint32_t bytes, Value value, Source source) const;
  Instruction tile_access(Op op, const Arg& index, uint32_t stride) const;
  Value load_narrow(Value unit, uint32_t bytes, Source source) const;
  void store_narrow(Value unit, uint32_t bytes, Value bits, Source source) const;

  int16_t memory_;
  DType dtype_;
  bool shared_;
};

Value tile_zero(Source source = Source::current());
Value tile_mul_add(const Arg& a, const Arg& b, const Arg& sum);

}  // namespace weft::lang
