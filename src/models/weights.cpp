#include "models/weights.h"

#include "core/format.h"
#include "ops/lost_device.h"

namespace weft::models {

io::StoredTensor Weights::checked(const std::string& stored, const Shape& shape) const {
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
  return tensor;
}

Array Weights::get(const std::string& name, const Shape& shape, std::optional<DType> dtype) const {
  const std::string stored = stored_name(name);
  return source_.load(stored, checked(stored, shape), dtype);
}

Matrix Weights::matrix(const std::string& name, const Shape& shape,
                       const MatrixTraits& traits) const {
  const std::string stored = stored_name(name);
  if (holds_quantized(checkpoint_, stored)) {
    return source_.load_quantized(stored, read_quantized(checkpoint_, stored, shape));
  }
  return source_.load_matrix(
      stored, checked(stored, traits.is_transposed ? Shape{shape[1], shape[0]} : shape), traits);
}

Affine Weights::affine(const std::string& name, const Shape& shape, size_t bias_axis) const {
  // Checkpoints that came from TensorFlow keep its names for a norm's parameters.
  const bool old_names = contains(name + ".gamma");
  return {get(name + (old_names ? ".gamma" : ".weight"), shape),
          get(name + (old_names ? ".beta" : ".bias"), {shape[bias_axis]})};
}

Embeddings Weights::embeddings(const std::string& name, const Shape& shape, bool tied,
                               const Array& gain) const {
  const std::string head = "lm_head.weight";
  const bool has_input = contains(name);
  const bool has_head = holds(head);
  const MatrixTraits output{.input_gain = gain, .is_sensitive = true};
  // As in transformers, two stored tables that differ are both used, whatever the config says.
  if (!tied || (has_input && has_head && !same_values(stored_name(name), head))) {
    return {matrix(name, shape, {}), matrix(head, shape, output)};
  }
  const Matrix table = matrix(has_head ? head : name, shape, output);
  return {table, table};
}

bool Weights::holds(const std::string& stored) const {
  return checkpoint_.contains(stored) || holds_quantized(checkpoint_, stored);
}

std::string Weights::stored_name(const std::string& name) const {
  return holds(name) || name.starts_with("lm_head.") ? name : prefix_ + name;
}

bool Weights::same_values(const std::string& first, const std::string& second) const {
  if (!checkpoint_.contains(first) || !checkpoint_.contains(second)) return false;
  const io::StoredTensor a = checkpoint_.tensor(first);
  const io::StoredTensor b = checkpoint_.tensor(second);
  return a.dtype == b.dtype && a.shape == b.shape && a.file->same_bytes(a, b);
}

Array evaluated_as(const Array& derived, DType dtype) {
  Array weight = astype(derived, dtype);
  eval(weight);
  return weight;
}

void require_device(std::string_view operation, std::string_view name, const Array& argument,
                    const Device& device) {
  if (argument.device() == device) return;
  fail<ValueError>("{}: {} are on {} and the model is on {}. Move them with `to`.", operation, name,
                   ops::id_unless_lost(argument.device()), ops::id_unless_lost(device));
}

}  // namespace weft::models
