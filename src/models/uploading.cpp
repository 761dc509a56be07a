#include "models/uploading.h"

#include <vector>

#include "core/convert.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "models/quantizing.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

/// Converts on the host, so the device never holds both types.
Array upload(const io::StoredTensor& tensor, DType dtype, const Device& device) {
  if (tensor.dtype == dtype) return from_bytes(tensor.bytes, tensor.shape, dtype, device);
  return from_bytes(converted_elements(tensor.bytes, tensor.dtype, dtype), tensor.shape, dtype,
                    device);
}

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
    return evaluated_as(derived, dtype.value_or(dtype_));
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

io::RepositoryFiles open_repository(std::string_view model, const LoadOptions& options) {
  if (options.dtype) check_dtype(*options.dtype, options.device);
  hub::Options download{.revision = options.revision};
  if (options.on_progress) {
    download.on_progress = [&options](const hub::Progress& progress) {
      return options.on_progress(
          {LoadProgress::Stage::downloading, progress.file, progress.done, progress.total});
    };
  }
  return io::RepositoryFiles(hub::Repository(model, std::move(download)));
}

void upload_weights(io::ModelFiles& files, std::span<const WeightSet> sets,
                    const LoadOptions& options, NamedArrays* tensors) {
  for (const WeightSet& set : sets) {
    const io::Checkpoint checkpoint = set.open(files);
    const LoadOptions own = set.adjust(options);
    const Loaded weights = survey_weights(checkpoint, set, own).weights;
    Uploader uploader(checkpoint, weights, own, tensors);
    set.load({checkpoint, set.prefix, uploader});
    set.on_loaded(weights);
  }
}

}  // namespace weft::models
