#include "models/quantizing.h"

#include <algorithm>
#include <vector>

#include "core/format.h"
#include "core/interrupt.h"
#include "weft/ops.h"

namespace weft {

std::string_view to_string(Quantization quantization) {
  return quantization == Quantization::int8 ? "int8" : "int4";
}

Quantization parse_quantization(std::string_view name) {
  for (const Quantization each : {Quantization::int8, Quantization::int4}) {
    if (name == to_string(each)) return each;
  }
  fail<ValueError>("quantize: \"{}\" is not a quantisation. Use int8 or int4.", name);
}

namespace models {
namespace {

/// A group's scale and offset take four bytes, so smaller groups would save little or nothing.
constexpr int64_t least_group_size = 8;
/// The most weights that are on the device unquantised at once.
constexpr int64_t most_plain_weights = int64_t{1} << 22;

}  // namespace

std::optional<QuantizedForm> choose_form(std::optional<Quantization> asked, const Shape& stored,
                                         const MatrixTraits& traits) {
  if (!asked) return std::nullopt;
  const int bits = asked == Quantization::int8 || traits.is_sensitive ? 8 : 4;
  const int64_t columns = stored[traits.is_transposed ? 0 : 1];
  // The kernels are fastest with groups of 32 or 64.
  if (columns % 32 == 0) return QuantizedForm{bits, bits == 8 && columns % 64 == 0 ? 64 : 32};
  for (int64_t size = 30; size >= least_group_size; size -= 2) {
    if (columns % size == 0) return QuantizedForm{bits, size};
  }
  return std::nullopt;
}

ops::QuantizedMatrix::Parts quantize_stored(
    const io::StoredTensor& tensor, const QuantizedForm& form, const MatrixTraits& traits,
    const std::function<Array(const io::StoredTensor&)>& upload) {
  const Array& gain = traits.input_gain;
  const Array importance = gain.defined() ? square(astype(gain, f32)) : gain;
  if (importance.defined()) eval(importance);
  const auto quantize = [&](const Array& matrix) {
    return ops::quantize(matrix, form.bits, form.group_size, importance);
  };
  if (traits.is_transposed) return quantize(matrix_transpose(upload(tensor)));

  const auto [rows, columns] = std::pair(tensor.shape[0], tensor.shape[1]);
  const int64_t step = std::max<int64_t>(1, most_plain_weights / columns);
  const size_t row_bytes = tensor.bytes.size() / rows;
  std::vector<Array> codes;
  std::vector<Array> scales;
  std::vector<Array> offsets;
  for (int64_t first = 0; first < rows; first += step) {
    const int64_t count = std::min(step, rows - first);
    const auto parts =
        quantize(upload({tensor.dtype,
                         {count, columns},
                         tensor.bytes.subspan(first * row_bytes, count * row_bytes)}));
    codes.push_back(parts.codes);
    scales.push_back(parts.scales);
    offsets.push_back(parts.offsets);
    check_interrupt();
  }
  return {concat(codes), concat(scales), concat(offsets)};
}

}  // namespace models
}  // namespace weft
