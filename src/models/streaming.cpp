#include "models/streaming.h"

#include <algorithm>
#include <utility>

#include "core/convert.h"
#include "core/format.h"
#include "ops/piecewise.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

/// A model asks for its weights in the same order as in the survey. Each is given up as it is
/// taken, so one that the model rearranges is soon freed.
class Streamed final : public Weights::Source {
 public:
  Streamed(std::vector<Array> arrays, DType dtype) : arrays_(std::move(arrays)), dtype_(dtype) {}

  Array load(const std::string&, const io::StoredTensor&, std::optional<DType>) override {
    return take();
  }

  Matrix load_matrix(const std::string&, const io::StoredTensor&,
                     const MatrixTraits& traits) override {
    return plain_matrix(take(), traits);
  }

  Matrix load_quantized(const std::string&, const StoredQuantized& stored) override {
    return {{{take(), take(), take()}, stored.bits}, dtype_};
  }

  Array store(const Array& derived, std::optional<DType> dtype) override {
    return evaluated_as(derived, dtype.value_or(dtype_));
  }

 private:
  Array take() { return std::exchange(arrays_.at(taken_++), {}); }

  std::vector<Array> arrays_;
  DType dtype_;
  size_t taken_ = 0;
};

}  // namespace

TensorStream::TensorStream(std::vector<WantedTensor> tensors, DType dtype, Device device)
    : tensors_(std::move(tensors)), dtype_(dtype), device_(std::move(device)) {
  for (const WantedTensor& tensor : tensors_) total_bytes_ += tensor.stored.nbytes();
}

std::optional<TensorStream::Piece> TensorStream::next() {
  while (arrays_.empty() || written_ == arrays_.back().size()) {
    if (arrays_.size() == tensors_.size()) return std::nullopt;
    const WantedTensor& tensor = tensors_[arrays_.size()];
    arrays_.push_back(ops::allocate(tensor.stored.shape, tensor.dtype.value_or(dtype_), device_));
    written_ = 0;
  }
  const io::StoredTensor& stored = current();
  const int64_t count = std::min(piece_elements, stored.shape.elements() - written_);
  return Piece{arrays_.size() - 1, stored.file,
               stored.offset + static_cast<uint64_t>(written_) * itemsize(stored.dtype),
               static_cast<size_t>(count) * itemsize(stored.dtype)};
}

void TensorStream::write(std::span<const std::byte> bytes) {
  const std::optional<Piece> piece = next();
  if (!piece || piece->size != bytes.size()) {
    fail<IoError>("The weights changed while they were being read. Load the model again.");
  }
  const Array& array = arrays_.back();
  const size_t count = bytes.size() / itemsize(current().dtype);
  std::vector<std::byte> converted;
  if (array.dtype() != current().dtype) {
    converted = converted_elements(bytes, current().dtype, array.dtype());
    bytes = converted;
  }
  ops::write_piece(array, static_cast<uint64_t>(written_) * itemsize(array.dtype()), bytes);
  written_ += static_cast<int64_t>(count);
  written_bytes_ += piece->size;
}

void load_streamed(const io::Checkpoint& checkpoint, const WeightSet& set, const Loaded& weights,
                   std::vector<Array> arrays) {
  Streamed source(std::move(arrays), weights.dtype);
  set.load({checkpoint, set.prefix, source});
  set.on_loaded(weights);
}

}  // namespace weft::models
