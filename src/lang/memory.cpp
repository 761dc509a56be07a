#include "lang/memory.h"

#include <algorithm>
#include <bit>

#include "lang/recorder.h"

namespace weft::lang {
namespace {

constexpr uint32_t widest_access = 16;

/// The byte position of element `index`, in units of `unit_bytes`, of which it is a multiple.
/// A constant term stays outside the shift, where a driver can fold it into the instruction.
Value to_units(const Arg& index, DType dtype, uint32_t unit_bytes) {
  const Value elements = constant(Type::u32, index);
  const int shift = std::countr_zero(unit_bytes / itemsize(dtype));
  if (shift == 0 || known_bits(elements)) return elements >> shift;
  const Recorder& recorder = Recorder::current();
  const Instruction sum = recorder[elements.id];
  const auto term = sum.op == Op::add ? known_bits(recorder.value(sum.args[1])) : std::nullopt;
  if (!term || *term % (1U << shift) != 0 || *term > INT32_MAX) return elements >> shift;
  // The rest may be negative. If the term were too, their sum could wrap, but not once shifted.
  const Value rest = bitcast(recorder.value(sum.args[0]), Type::i32) >> shift;
  return bitcast(rest, Type::u32) + (*term >> shift);
}

Type access_type(uint32_t bytes) {
  if (bytes <= 4) return Type::u32;
  return bytes == 8 ? Type::words2 : Type::words4;
}

std::vector<Value> split_words(Value value) {
  if (value.type != Type::words2 && value.type != Type::words4) return {value};
  std::vector<Value> words(value.type == Type::words2 ? 2 : 4);
  for (size_t i = 0; i < words.size(); ++i) words[i] = word(value, static_cast<int>(i));
  return words;
}

Value join_words(std::span<const Value> words) {
  if (words.size() == 1) return words[0];
  const size_t half = words.size() / 2;
  const Value low = join_words(words.first(half));
  return join(half == 1 ? Type::words2 : Type::words4, low, join_words(words.last(half)));
}

}  // namespace

Span Span::buffer(int binding, DType dtype) { return {{declare({.binding = binding})}, dtype}; }

Span Span::paged(std::span<const int> bindings, uint32_t first_page, uint64_t page_bytes,
                 DType dtype) {
  Span span({}, dtype);
  for (const int binding : bindings) span.memories_.push_back(declare({.binding = binding}));
  span.first_page_ = first_page;
  if (first_page > 0 || bindings.size() > 1) span.page_bytes_ = page_bytes;
  return span;
}

Span Span::shared(DType dtype, uint32_t elements) {
  const uint32_t units = (elements * itemsize(dtype) + widest_access - 1) / widest_access;
  Span span({declare({.shared_bytes = units * widest_access})}, dtype);
  span.shared_ = true;
  return span;
}

Span Span::as(DType dtype) const {
  Span span = *this;
  span.dtype_ = dtype;
  return span;
}

Value Span::on_page(Instruction instruction, Value unit, uint32_t bytes, Source source) const {
  const auto emit_on = [&](size_t page) {
    instruction.memory = memories_[page];
    return emit(instruction, source);
  };
  const uint64_t per_page = page_bytes_ / bytes;
  instruction.args[0] = (page_bytes_ == 0 ? unit : unit & (per_page - 1)).id;
  if (memories_.size() == 1) return emit_on(0);

  const Value page = (unit >> std::countr_zero(per_page)) - param(first_page_);
  const size_t word_count = instruction.type == Type::none ? 0 : std::max(1U, bytes / 4);
  std::vector<Variable> result;
  while (result.size() < word_count) result.emplace_back(constant(Type::u32, 0));
  for (size_t i = 0; i < memories_.size(); ++i) {
    when(page == i, [&] {
      const std::vector<Value> words = split_words(emit_on(i));
      for (size_t k = 0; k < word_count; ++k) result[k].set(words[k]);
    });
  }
  std::vector<Value> words(word_count);
  for (size_t k = 0; k < word_count; ++k) words[k] = result[k].get();
  return words.empty() ? Value() : join_words(words);
}

Value Span::access(Op op, Type type, Value unit, uint32_t bytes, Value value, Source source) const {
  return on_page({op, type, -1, {no_id, value.id, no_id}, bytes}, unit, bytes, source);
}

Value Span::load_narrow(Value unit, uint32_t bytes, Source source) const {
  if (!shared_ && features().narrow_storage) {
    return access(Op::load, Type::u32, unit, bytes, {}, source);
  }
  const uint32_t per_word = 4 / bytes;
  return access(Op::load, Type::u32, unit / per_word, 4, {}, source) >>
         (unit % per_word * (8 * bytes));
}

void Span::store_narrow(Value unit, uint32_t bytes, Value bits, Source source) const {
  if (!shared_ && features().narrow_storage) {
    access(Op::store, Type::none, unit, bytes, bits, source);
    return;
  }
  // Other threads may own the rest of the word.
  const uint32_t per_word = 4 / bytes;
  const Value shift = unit % per_word * (8 * bytes);
  const Span words = as(u32);
  words.atomic(Atomic::bit_and, {unit / per_word, source}, ~(((1U << (8 * bytes)) - 1) << shift));
  words.atomic(Atomic::bit_or, {unit / per_word, source}, bits << shift);
}

Value Span::load(const Arg& index) const { return load(index, 1)[0]; }

void Span::store(const Arg& index, const Arg& value) const {
  const Value element = constant(compute_type(dtype_), value);
  store(index, std::span(&element, 1));
}

std::vector<Value> Span::load(const Arg& index, uint32_t count) const {
  const uint32_t total = count * itemsize(dtype_);
  const uint32_t bytes = std::min(total, widest_access);
  const Value unit = to_units(index, dtype_, bytes);
  std::vector<Value> words;
  if (bytes < 4) words.push_back(load_narrow(unit, bytes, index.source));
  for (uint32_t part = 0; bytes >= 4 && part < total / bytes; ++part) {
    const Value loaded = access(Op::load, access_type(bytes), unit + part, bytes, {}, index.source);
    for (const Value each : split_words(loaded)) words.push_back(each);
  }
  std::vector<Value> elements = unpack(words, dtype_);
  elements.resize(count);
  return elements;
}

void Span::store(const Arg& index, std::span<const Value> values) const {
  const auto total = static_cast<uint32_t>(values.size() * itemsize(dtype_));
  const uint32_t bytes = std::min(total, widest_access);
  const Value unit = to_units(index, dtype_, bytes);
  const std::vector<Value> words = pack(values, dtype_);
  if (bytes < 4) store_narrow(unit, bytes, words[0], index.source);
  for (uint32_t part = 0; bytes >= 4 && part < total / bytes; ++part) {
    const Value joined = join_words(std::span(words).subspan(part * bytes / 4, bytes / 4));
    access(Op::store, Type::none, unit + part, bytes, joined, index.source);
  }
}

Value Span::atomic(Atomic operation, const Arg& index, const Arg& value,
                   const Arg& expected) const {
  Recorder::current().require(dtype_ == u32, index.source, "atomics work on u32. Use as(u32).");
  const Id third = operation == Atomic::compare_exchange ? constant(Type::u32, expected).id : no_id;
  const Instruction instruction{Op::atomic,
                                Type::u32,
                                -1,
                                {no_id, constant(Type::u32, value).id, third},
                                static_cast<uint64_t>(operation)};
  return on_page(instruction, constant(Type::u32, index), 4, index.source);
}

Instruction Span::tile_access(Op op, const Arg& index, uint32_t stride) const {
  Recorder& recorder = Recorder::current();
  recorder.require(recorder.kernel().tile.m > 0, index.source, "call use_tiles first.");
  recorder.require(shared_ && stride * itemsize(dtype_) % widest_access == 0, index.source,
                   "tiles live in shared memory, in rows of a multiple of 16 bytes.");
  return {op,
          Type::none,
          memories_[0],
          {to_units(index, dtype_, widest_access).id,
           constant(Type::u32, stride * itemsize(dtype_) / widest_access).id, no_id}};
}

Value Span::load_tile(Type type, const Arg& index, uint32_t stride, bool by_columns) const {
  Instruction instruction = tile_access(Op::tile_load, index, stride);
  instruction.type = type;
  instruction.literal = by_columns;
  return emit(instruction, index.source);
}

void Span::store_tile(const Arg& index, uint32_t stride, Value tile) const {
  Instruction instruction = tile_access(Op::tile_store, index, stride);
  instruction.args[2] = constant(Type::tile_sum, {tile, index.source}).id;
  emit(instruction, index.source);
}

Value tile_zero(Source source) { return emit({Op::tile_zero, Type::tile_sum}, source); }

Value tile_mul_add(const Arg& a, const Arg& b, const Arg& sum) {
  return emit({Op::tile_mul_add,
               Type::tile_sum,
               -1,
               {constant(Type::tile_a, a).id, constant(Type::tile_b, b).id,
                constant(Type::tile_sum, sum).id}},
              a.source);
}

}  // namespace weft::lang
