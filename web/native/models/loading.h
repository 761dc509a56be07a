#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "models/streaming.h"
#include "native/models/files.h"

namespace weft::web {

/// One checkpoint on its way to the device.
struct Transfer {
  io::Checkpoint checkpoint;
  models::TensorStream stream;
  std::function<void(const io::Checkpoint&, std::vector<Array>)> finish;
  /// Sees each piece's bytes, with the number of their tensor.
  std::function<void(size_t, std::span<const std::byte>)> inspect = {};
};

/// A model that is being loaded. JavaScript asks for each piece in turn, and fetches it.
class Loading {
 public:
  Loading(Value files, LoadOptions options);

  HostFiles& files() { return files_; }

  /// Reads all but the weights, which the pieces then bring.
  template <class Model>
  std::shared_ptr<Model> read() {
    auto model = std::make_shared<Model>(files_, options_);
    add_weight_sets(model->weight_sets(), model);
    return model;
  }

  /// `open` is called when its turn comes, and again if it has to wait for a file.
  void add_transfer(std::function<Transfer()> open) { waiting_.push_back(std::move(open)); }

  /// Where the next piece is; empty once the model is whole.
  Value next_piece();
  void write(std::span<const std::byte> bytes);

 private:
  void add_weight_sets(const std::vector<models::WeightSet>& sets, std::shared_ptr<void> owner);

  HostFiles files_;
  LoadOptions options_;
  std::shared_ptr<void> model_;  // which its weight sets point into
  std::vector<std::function<Transfer()>> waiting_;
  size_t finished_ = 0;
  std::optional<Transfer> current_;
};

}  // namespace weft::web
