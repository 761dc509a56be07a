#include "models/loading.h"

#include <vector>

#include "core/convert.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "models/quantizing.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

void check_dtype(DType dtype, const Device& device) {
  if (dtype != f32 && dtype != f16 && dtype != bf16) {
    fail<TypeError>("A model cannot run in {}. Use f32, f16 or bf16.", dtype);
  }
  if (!device.supports(dtype)) {
    fail<TypeError>("{} does not support {}. Try --dtype f32.", device.id(), dtype);
  }
}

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

/// Converts on the host, so the device never holds both types.
Array upload(const io::StoredTensor& tensor, DType dtype, const Device& device) {
  if (tensor.dtype == dtype) return from_bytes(tensor.bytes, tensor.shape, dtype, device);
  std::vector<std::byte> converted(static_cast<size_t>(tensor.shape.elements()) * itemsize(dtype));
  convert_elements(tensor.bytes, tensor.dtype, converted.data(), dtype);
  return from_bytes(converted, tensor.shape, dtype, device);
}

Matrix plain_matrix(const Array& stored, const MatrixTraits& traits) {
  return Matrix(traits.is_transposed ? matrix_transpose(stored) : stored);
}

uint64_t stored_bytes(const StoredQuantized& stored) {
  return stored.codes.bytes.size() + stored.scales.bytes.size() + stored.offsets.bytes.size();
}

/// Counts the weights, and gives stand-ins that take no memory.
class Survey final : public Weights::Source {
 public:
  explicit Survey(const LoadOptions& options) : options_(options) {}

  Array load(const std::string&, const io::StoredTensor& tensor, std::optional<DType>) override {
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
    count_quantized(stored.bits, stored_bytes(stored));
    return Matrix(stand_in({stored.codes.shape[0], stored.codes.shape[1] * 8 / stored.bits}));
  }

  Array store(const Array& derived, std::optional<DType>) override { return derived; }

  Loaded result() const {
    const DType dtype = options_.dtype.value_or(dtype_);
    return {dtype, parameters_ * itemsize(dtype) + quantized_bytes_, quantization_};
  }

  bool can_quantize() const { return has_plain_matrices_; }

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
  bool has_plain_matrices_ = false;
  std::optional<Quantization> quantization_;
  uint64_t quantized_bytes_ = 0;
  uint64_t parameters_ = 0;
  int64_t largest_ = 0;
  DType dtype_ = f32;  // of the largest weight: small ones are sometimes stored wider
};

class Uploader final : public Weights::Source {
 public:
  Uploader(const io::Checkpoint& checkpoint, const Loaded& weights, const LoadOptions& options,
           NamedArrays* tensors)
      : checkpoint_(checkpoint),
        options_(options),
        tensors_(tensors),
        dtype_(weights.dtype),
        progress_{.stage = LoadProgress::Stage::loading, .total = weights.bytes} {}

  Array load(const std::string& name, const io::StoredTensor& tensor,
             std::optional<DType> dtype) override {
    Array weight = upload(tensor, dtype.value_or(dtype_), options_.device);
    eval(weight);
    checkpoint_.release(name);
    if (tensors_ != nullptr) tensors_->emplace_back(name, weight);
    advance(static_cast<uint64_t>(weight.size()) * itemsize(dtype_));
    return weight;
  }

  Matrix load_matrix(const std::string& name, const io::StoredTensor& tensor,
                     const MatrixTraits& traits) override {
    const auto form = choose_form(options_.quantize, tensor.shape, traits);
    if (!form) return plain_matrix(load(name, tensor, {}), traits);
    const auto parts = quantize_stored(tensor, *form, traits, [&](const io::StoredTensor& rows) {
      return upload(rows, dtype_, options_.device);
    });
    checkpoint_.release(name);
    if (!all(isfinite(parts.scales) & isfinite(parts.offsets)).item<bool>()) {
      fail<ValueError>(
          "quantize: the weight {} has values that are not finite in f16. Leave out quantize.",
          name);
    }
    return finish_quantized(name, form->bits, parts);
  }

  Matrix load_quantized(const std::string& name, const StoredQuantized& stored) override {
    const auto part = [&](const io::StoredTensor& tensor) {
      return upload(tensor, tensor.dtype, options_.device);
    };
    Matrix matrix = finish_quantized(
        name, stored.bits, {part(stored.codes), part(stored.scales), part(stored.offsets)});
    release_quantized(checkpoint_, name, stored.bits);
    return matrix;
  }

  Array store(const Array& derived, std::optional<DType> dtype) override {
    Array weight = astype(derived, dtype.value_or(dtype_));
    eval(weight);
    return weight;
  }

 private:
  Matrix finish_quantized(const std::string& name, int bits,
                          const ops::QuantizedMatrix::Parts& parts) {
    advance(parts.codes.nbytes() + parts.scales.nbytes() + parts.offsets.nbytes());
    if (tensors_ != nullptr) {
      for (auto& named : name_parts(name, bits, parts)) tensors_->push_back(std::move(named));
    }
    return {{parts, bits}, dtype_};
  }

  void advance(uint64_t bytes) {
    check_interrupt();
    progress_.done += bytes;
    if (options_.on_progress && !options_.on_progress(progress_)) {
      fail<Cancelled>("Loading the model was cancelled.");
    }
  }

  const io::Checkpoint& checkpoint_;
  const LoadOptions& options_;
  NamedArrays* tensors_;
  DType dtype_;
  LoadProgress progress_;
};

}  // namespace

hub::Repository open_repository(std::string_view model, const LoadOptions& options) {
  if (options.dtype) check_dtype(*options.dtype, options.device);
  hub::Options download{.revision = options.revision};
  if (options.on_progress) {
    download.on_progress = [&options](const hub::Progress& progress) {
      return options.on_progress(
          {LoadProgress::Stage::downloading, progress.file, progress.done, progress.total});
    };
  }
  return hub::Repository(model, std::move(download));
}

Loaded load_weights(const io::Checkpoint& checkpoint, const std::string& prefix,
                    const LoadOptions& options, const std::function<void(const Weights&)>& load,
                    NamedArrays* tensors) {
  check_quantized_version(checkpoint);
  Survey survey(options);
  load({checkpoint, prefix, survey});
  const Loaded weights = survey.result();
  check_dtype(weights.dtype, options.device);
  check_quantization(weights, options.quantize);
  check_fit(weights, options.device, survey.can_quantize());
  Uploader uploader(checkpoint, weights, options, tensors);
  load({checkpoint, prefix, uploader});
  return weights;
}

}  // namespace weft::models
