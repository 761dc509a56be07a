#pragma once

// Which form each matrix of a model is quantised to, and how it gets there.

#include <functional>
#include <optional>

#include "io/safetensors.h"
#include "models/matrix.h"
#include "weft/loading.h"

namespace weft::models {

struct QuantizedForm {
  int bits = 8;
  int64_t group_size = 0;

  uint64_t bytes(int64_t elements) const {
    return static_cast<uint64_t>(elements * bits / 8 + elements / group_size * 4);
  }
};

/// Nothing if none is `asked`, or if the matrix's rows cannot be cut into groups that save memory.
std::optional<QuantizedForm> choose_form(std::optional<Quantization> asked, const Shape& stored,
                                         const MatrixTraits& traits);

/// `upload` puts a tensor on the device. It gets a large matrix a few rows at a time.
ops::QuantizedMatrix::Parts quantize_stored(
    const io::StoredTensor& tensor, const QuantizedForm& form, const MatrixTraits& traits,
    const std::function<Array(const io::StoredTensor&)>& upload);

}  // namespace weft::models
