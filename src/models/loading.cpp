#include "models/loading.h"

#include <vector>

#include "core/convert.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "weft/ops/creation.h"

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

void check_fit(const Loaded& weights, const Device& device) {
  const MemoryUsage memory = device.memory();
  const std::optional<uint64_t> free = memory.most_free();
  if (!free || !memory.total || weights.bytes <= *free) return;
  const bool half_would_fit = weights.dtype == f32 && weights.bytes / 2 <= *free;
  fail<MemoryError>("{} is out of memory: the weights need {} in {}, and {} of {} is free. {}",
                    device.id(), format_bytes(weights.bytes), weights.dtype, format_bytes(*free),
                    format_bytes(*memory.total),
                    half_would_fit ? "Try --dtype f16." : "Try a smaller model or another device.");
}

/// Converts on the host, so the device never holds both types.
Array upload(const io::StoredTensor& tensor, DType dtype, const Device& device) {
  if (tensor.dtype == dtype) return from_bytes(tensor.bytes, tensor.shape, dtype, device);
  std::vector<std::byte> converted(static_cast<size_t>(tensor.shape.elements()) * itemsize(dtype));
  convert_elements(tensor.bytes, tensor.dtype, converted.data(), dtype);
  return from_bytes(converted, tensor.shape, dtype, device);
}

/// Counts the weights, and gives stand-ins that take no memory.
class Survey final : public Weights::Source {
 public:
  explicit Survey(Device device) : device_(std::move(device)) {}

  Array load(const std::string&, const io::StoredTensor& tensor, std::optional<DType>) override {
    parameters_ += static_cast<uint64_t>(tensor.shape.elements());
    if (tensor.shape.elements() > largest_) {
      largest_ = tensor.shape.elements();
      dtype_ = tensor.dtype == f64 ? f32 : tensor.dtype;
    }
    return zeros(tensor.shape, f32, device_);
  }

  Array store(const Array& derived, std::optional<DType>) override { return derived; }

  Loaded result(std::optional<DType> asked) const {
    const DType dtype = asked.value_or(dtype_);
    return {dtype, parameters_ * itemsize(dtype)};
  }

 private:
  Device device_;
  uint64_t parameters_ = 0;
  int64_t largest_ = 0;
  DType dtype_ = f32;  // of the largest weight: small ones are sometimes stored wider
};

class Uploader final : public Weights::Source {
 public:
  Uploader(const io::Checkpoint& checkpoint, const Loaded& weights, const LoadOptions& options)
      : checkpoint_(checkpoint),
        options_(options),
        dtype_(weights.dtype),
        progress_{.stage = LoadProgress::Stage::loading, .total = weights.bytes} {}

  Array load(const std::string& name, const io::StoredTensor& tensor,
             std::optional<DType> dtype) override {
    Array weight = upload(tensor, dtype.value_or(dtype_), options_.device);
    eval(weight);
    checkpoint_.release(name);
    check_interrupt();
    progress_.done += static_cast<uint64_t>(weight.size()) * itemsize(dtype_);
    if (options_.on_progress && !options_.on_progress(progress_)) {
      fail<Cancelled>("Loading the model was cancelled.");
    }
    return weight;
  }

  Array store(const Array& derived, std::optional<DType> dtype) override {
    Array weight = astype(derived, dtype.value_or(dtype_));
    eval(weight);
    return weight;
  }

 private:
  const io::Checkpoint& checkpoint_;
  const LoadOptions& options_;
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
                    const LoadOptions& options, const std::function<void(const Weights&)>& load) {
  Survey survey(options.device);
  load({checkpoint, prefix, survey});
  const Loaded weights = survey.result(options.dtype);
  check_dtype(weights.dtype, options.device);
  check_fit(weights, options.device);
  Uploader uploader(checkpoint, weights, options);
  load({checkpoint, prefix, uploader});
  return weights;
}

}  // namespace weft::models
