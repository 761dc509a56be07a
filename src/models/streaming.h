#pragma once

// Loading where files cannot be mapped and a call cannot wait: the caller fetches each piece.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/loading.h"

namespace weft::models {

/// Puts tensors on a device a piece at a time, so that the host holds one piece and no more.
class TensorStream {
 public:
  struct Piece {
    size_t tensor = 0;  ///< Its tensor's place among those given.
    const io::TensorFile* file = nullptr;
    uint64_t offset = 0;
    size_t size = 0;
  };

  /// 4 MiB of f32.
  static constexpr int64_t piece_elements = int64_t{1} << 20;

  /// Tensors that name no type get `dtype`. Their checkpoint must outlive the stream.
  TensorStream(std::vector<WantedTensor> tensors, DType dtype, Device device);

  /// As stored.
  uint64_t total_bytes() const { return total_bytes_; }
  uint64_t written_bytes() const { return written_bytes_; }

  /// The piece that `write` takes next; nothing once all have been written.
  std::optional<Piece> next();
  void write(std::span<const std::byte> bytes);

  /// Gives up the arrays, in the order of the tensors.
  std::vector<Array> finish() { return std::move(arrays_); }

 private:
  const io::StoredTensor& current() const { return tensors_[arrays_.size() - 1].stored; }

  std::vector<WantedTensor> tensors_;
  DType dtype_;
  Device device_;
  std::vector<Array> arrays_;
  int64_t written_ = 0;  // elements of the last array
  uint64_t written_bytes_ = 0;
  uint64_t total_bytes_ = 0;
};

/// Hands a model the arrays of a stream of the survey's tensors.
void load_streamed(const io::Checkpoint& checkpoint, const WeightSet& set, const Loaded& weights,
                   std::vector<Array> arrays);

}  // namespace weft::models
