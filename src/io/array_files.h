#pragma once

// Arrays and training runs to and from safetensors, with no disk: a browser uses these too.

#include <string>

#include "io/safetensors.h"
#include "weft/training_checkpoint.h"

namespace weft::io {

/// A file is `header`, and then the bytes of each array in turn.
struct FileLayout {
  std::string header;
  NamedArrays arrays;
};

FileLayout safetensors_layout(const NamedArrays& arrays, const Metadata& metadata);
NamedArrays upload_all(const Checkpoint& checkpoint, const Device& device);

/// What `save_checkpoint` writes.
FileLayout training_layout(const optim::Training& training, const Metadata& metadata);
/// `load_checkpoint`, from a file that errors call `source`.
Metadata resume_training(const optim::Training& training, const Checkpoint& file,
                         const std::string& source);

}  // namespace weft::io
