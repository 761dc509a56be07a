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
  /// One array in several buffers of `page_bytes` each, a power of two. `bindings` hold its pages
  /// from `first_page` on, and no access may fall outside those.
  static Span paged(std::span<const int> bindings, uint32_t first_page, uint64_t page_bytes,
                    DType dtype);
  static Span shared(DType dtype, uint32_t elements);
  /// The same memory as another type.
  Span as(DType dtype) const;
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
  Span(std::vector<int16_t> memories, DType dtype)
      : memories_(std::move(memories)), dtype_(dtype) {}
  Value access(Op op, Type type, Value unit, uint32_t bytes, Value value, Source source) const;
  /// Emits `instruction` on the page that holds `unit`, which counts accesses of `bytes`.
  Value on_page(Instruction instruction, Value unit, uint32_t bytes, Source source) const;
  Instruction tile_access(Op op, const Arg& index, uint32_t stride) const;
  Value load_narrow(Value unit, uint32_t bytes, Source source) const;
  void store_narrow(Value unit, uint32_t bytes, Value bits, Source source) const;

  std::vector<int16_t> memories_;
  DType dtype_;
  bool shared_ = false;
  uint32_t first_page_ = 0;
  uint64_t page_bytes_ = 0;  ///< 0 if it is not paged.
};

Value tile_zero(Source source = Source::current());
Value tile_mul_add(const Arg& a, const Arg& b, const Arg& sum);

}  // namespace weft::lang
