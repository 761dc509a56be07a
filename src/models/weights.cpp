#include "models/weights.h"

#include <cstring>
#include <vector>

#include "core/format.h"
#include "core/half.h"

namespace weft::models {
namespace {

/// Reads through memcpy, since a checkpoint's tensors may be unaligned.
template <class Stored, class Convert>
auto convert_each(std::span<const std::byte> bytes, Convert convert) {
  std::vector<decltype(convert(Stored{}))> values(bytes.size() / sizeof(Stored));
  for (size_t index = 0; index < values.size(); ++index) {
    Stored stored;
    std::memcpy(&stored, bytes.data() + index * sizeof(Stored), sizeof(Stored));
    values[index] = convert(stored);
  }
  return values;
}

template <class Narrow>
auto convert_tensor(const io::StoredTensor& tensor, Narrow narrow) {
  switch (tensor.dtype) {
    case f16:
      return convert_each<uint16_t>(tensor.bytes,
                                    [&](uint16_t x) { return narrow(f16_to_float(x)); });
    case bf16:
      return convert_each<uint16_t>(tensor.bytes,
                                    [&](uint16_t x) { return narrow(bf16_to_float(x)); });
    case f64:
      return convert_each<double>(tensor.bytes,
                                  [&](double x) { return narrow(static_cast<float>(x)); });
    default: return convert_each<float>(tensor.bytes, narrow);
  }
}

}  // namespace

Array Weights::get(const std::string& name, const Shape& shape) const {
  const std::string stored = stored_name(name);
  const io::StoredTensor tensor = checkpoint_.tensor(stored);
  if (!is_floating(tensor.dtype)) {
    fail<IoError>("The weight {} is stored as {}. Use a checkpoint in f32, f16 or bf16.", stored,
                  tensor.dtype);
  }
  if (tensor.shape != shape) {
    fail<IoError>(
        "The weight {} has shape {}, but config.json implies {}. Are both from the same model?",
        stored, tensor.shape, shape);
  }
  return source_(stored, tensor);
}

Embeddings Weights::embeddings(const std::string& name, const Shape& shape, bool tied) const {
  const std::string head = "lm_head.weight";
  const bool has_input = checkpoint_.contains(stored_name(name));
  const bool has_head = checkpoint_.contains(head);
  // As in transformers, two stored tables that differ are both used, whatever the config says.
  if (!tied || (has_input && has_head && !same_values(stored_name(name), head))) {
    return {get(name, shape), get(head, shape)};
  }
  const Array table = get(has_head ? head : name, shape);
  return {table, table};
}

std::string Weights::stored_name(const std::string& name) const {
  return checkpoint_.contains(name) || name.starts_with("lm_head.") ? name : prefix_ + name;
}

bool Weights::same_values(const std::string& first, const std::string& second) const {
  const io::StoredTensor a = checkpoint_.tensor(first);
  const io::StoredTensor b = checkpoint_.tensor(second);
  const bool same = a.dtype == b.dtype && a.shape == b.shape &&
                    std::memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0;
  checkpoint_.release(first);
  return same;
}

Array upload(const io::StoredTensor& tensor, DType dtype, const Device& device) {
  const auto send = [&](const auto& values) {
    return from_bytes(std::as_bytes(std::span(values)), tensor.shape, dtype, device);
  };
  if (tensor.dtype == dtype) return send(tensor.bytes);
  if (dtype == f16) return send(convert_tensor(tensor, [](float x) { return float_to_f16(x); }));
  if (dtype == bf16) return send(convert_tensor(tensor, [](float x) { return float_to_bf16(x); }));
  return send(convert_tensor(tensor, [](float x) { return x; }));
}

}  // namespace weft::models
