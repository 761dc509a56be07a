#include "models/loading.h"

#include <vector>

#include "core/format.h"
#include "models/quantizing.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

std::string_view advice_to_fit(const Loaded& weights, uint64_t free, bool can_quantize) {
  if (weights.dtype == f32 && !weights.quantization && weights.bytes / 2 <= free)
    return "Try --dtype f16.";
  const bool can_shrink = can_quantize && weights.quantization != Quantization::int4;
  return can_shrink ? "Try --quantize int4, a smaller model or another device."
                    : "Try a smaller model or another device.";
}

void check_quantization(const Loaded& weights, std::optional<Quantization> asked) {
  if (!asked || weights.quantization == asked) return;
  if (!weights.quantization) {
    fail<ValueError>(
        "quantize: this model has no transformer layers whose rows split into even groups. Leave "
        "out quantize.");
  }
  fail<ValueError>("quantize: the model is stored in {} already. For {}, start from the original.",
                   to_string(*weights.quantization), to_string(*asked));
}

void check_fit(const Loaded& weights, const Device& device, bool can_quantize) {
  const MemoryUsage memory = device.memory();
  const std::optional<uint64_t> free = memory.most_free();
  if (!free || !memory.total || weights.bytes <= *free) return;
  fail<MemoryError>(
      "{} is out of memory: the weights need {} in {}, and {} of {} is free. {}", device.id(),
      format_bytes(weights.bytes),
      weights.quantization ? to_string(*weights.quantization) : to_string(weights.dtype),
      format_bytes(*free), format_bytes(*memory.total),
      advice_to_fit(weights, *free, can_quantize));
}

uint64_t stored_bytes(const StoredQuantized& stored) {
  return stored.codes.nbytes() + stored.scales.nbytes() + stored.offsets.nbytes();
}

/// Counts the weights, and gives stand-ins that take no memory.
class Survey final : public Weights::Source {
 public:
  explicit Survey(const LoadOptions& options) : options_(options) {}

  Array load(const std::string&, const io::StoredTensor& tensor,
             std::optional<DType> dtype) override {
    tensors_.push_back({tensor, dtype});
    parameters_ += static_cast<uint64_t>(tensor.shape.elements());
    note_type(tensor);
    return stand_in(tensor.shape);
  }

  Matrix load_matrix(const std::string& name, const io::StoredTensor& tensor,
                     const MatrixTraits& traits) override {
    has_plain_matrices_ = true;
    const auto form = choose_form(options_.quantize, tensor.shape, traits);
    if (!form) return plain_matrix(load(name, tensor, {}), traits);
    note_type(tensor);
    count_quantized(form->bits, form->bytes(tensor.shape.elements()));
    return plain_matrix(stand_in(tensor.shape), traits);
  }

  Matrix load_quantized(const std::string&, const StoredQuantized& stored) override {
    for (const auto& part : {stored.codes, stored.scales, stored.offsets}) {
      tensors_.push_back({part, part.dtype});
    }
    count_quantized(stored.bits, stored_bytes(stored));
    return Matrix(stand_in({stored.codes.shape[0], stored.codes.shape[1] * 8 / stored.bits}));
  }

  Array store(const Array& derived, std::optional<DType>) override { return derived; }

  Loaded result() const {
    const DType dtype = options_.dtype.value_or(dtype_);
    return {dtype, parameters_ * itemsize(dtype) + quantized_bytes_, quantization_};
  }

  bool can_quantize() const { return has_plain_matrices_; }
  const std::vector<WantedTensor>& tensors() const { return tensors_; }

 private:
  Array stand_in(const Shape& shape) const { return zeros(shape, f32, options_.device); }

  void note_type(const io::StoredTensor& tensor) {
    if (tensor.shape.elements() <= largest_) return;
    largest_ = tensor.shape.elements();
    dtype_ = tensor.dtype == f64 ? f32 : tensor.dtype;
  }

  void count_quantized(int bits, uint64_t bytes) {
    quantized_bytes_ += bytes;
    if (bits == 4 || !quantization_)
      quantization_ = bits == 4 ? Quantization::int4 : Quantization::int8;
  }

  const LoadOptions& options_;
  std::vector<WantedTensor> tensors_;
  bool has_plain_matrices_ = false;
  std::optional<Quantization> quantization_;
  uint64_t quantized_bytes_ = 0;
  uint64_t parameters_ = 0;
  int64_t largest_ = 0;
  DType dtype_ = f32;  // of the largest weight: small ones are sometimes stored wider
};

}  // namespace

void check_dtype(DType dtype, const Device& device) {
  if (dtype != f32 && dtype != f16 && dtype != bf16) {
    fail<TypeError>("A model cannot run in {}. Use f32, f16 or bf16.", dtype);
  }
  if (!device.supports(dtype)) {
    fail<TypeError>("{} does not support {}. Try --dtype f32.", device.id(), dtype);
  }
}

WeightSurvey survey_weights(const io::Checkpoint& checkpoint, const WeightSet& set,
                            const LoadOptions& options) {
  check_quantized_version(checkpoint);
  Survey survey(options);
  set.load({checkpoint, set.prefix, survey});
  const Loaded weights = survey.result();
  check_dtype(weights.dtype, options.device);
  check_quantization(weights, options.quantize);
  check_fit(weights, options.device, survey.can_quantize());
  return {weights, survey.tensors()};
}

io::Checkpoint WeightSet::open(io::ModelFiles& files) const {
  return file ? files.checkpoint(*file) : files.weights();
}

LoadOptions WeightSet::adjust(LoadOptions options) const {
  if (!file) return options;
  options.dtype = f32;
  options.quantize.reset();
  return options;
}

}  // namespace weft::models
