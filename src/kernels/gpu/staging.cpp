#include "kernels/gpu/staging.h"

#include "kernels/gpu/expression.h"

namespace weft::kernels::gpu {

using namespace lang;

Staging::Staging(DType dtype, uint32_t lines, uint32_t line_length)
    : dtype_(dtype), lines_(lines), line_length_(line_length) {
  const int64_t pieces =
      divide_up(lines * line_length / elements_per_access(dtype), group_threads());
  for (int64_t i = 0; i < pieces; ++i) pieces_.emplace_back(Values(4, word_constant(0)));
}

void Staging::for_each_piece(
    const std::function<void(size_t piece, Value line, Value offset)>& body) const {
  const uint32_t piece_length = elements_per_access(dtype_);
  const uint32_t per_line = line_length_ / piece_length;
  for (uint32_t i = 0; i < pieces_.size(); ++i) {
    const uint32_t first = i * group_threads();
    // When every round starts a line, only a constant differs between a thread's pieces.
    const bool starts_line = first % per_line == 0;
    const Value number = starts_line ? local_index() : local_index() + first;
    const Value line = number / per_line + (starts_line ? first / per_line : 0);
    const bool all_inside = first + group_threads() <= lines_ * per_line;
    when(all_inside ? constant(Type::boolean, true) : line < lines_,
         [&] { body(i, line, number % per_line * piece_length); });
  }
}

void Staging::fetch(const Read& read) const {
  for_each_piece([&](size_t piece, Value line, Value offset) {
    Values elements;
    while (elements.size() < elements_per_access(dtype_)) {
      for (const Value element : read(line, offset + elements.size())) {
        elements.push_back(convert(element, compute_type(dtype_)));
      }
    }
    pieces_[piece].set(pack(elements, dtype_));
  });
}

void Staging::write(const Span& shared, uint32_t start, uint32_t stride) const {
  for_each_piece([&](size_t piece, Value line, Value offset) {
    shared.store(offset + line * stride + start, unpack(pieces_[piece].get(), dtype_));
  });
}

void Staging::write_transposed(const Span& shared, uint32_t start, uint32_t stride) const {
  for_each_piece([&](size_t piece, Value line, Value offset) {
    const Values elements = unpack(pieces_[piece].get(), dtype_);
    for (uint32_t i = 0; i < elements.size(); ++i) {
      shared.store(offset * stride + line + start + i * stride, elements[i]);
    }
  });
}

Values zero_unless(Value keep, const Values& values, DType dtype) {
  if (known_bits(keep) == 1) return values;
  if (values.size() * itemsize(dtype) < 4 || itemsize(dtype) >= 4) {
    return select_all(keep, values, Values(values.size(), constant(values[0].type, 0)));
  }
  const Values words = pack(values, dtype);
  return unpack(select_all(keep, words, Values(words.size(), word_constant(0))), dtype);
}

}  // namespace weft::kernels::gpu
