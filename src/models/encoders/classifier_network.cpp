#include "models/encoders/classifier_network.h"

#include "core/format.h"
#include "weft/ops/creation.h"

namespace weft::models {

Array conform_pixels(const Array& pixels, const Array& weight) {
  if (!is_floating(pixels.dtype())) {
    fail<TypeError>("forward: pixels are {}, not floats. `preprocess` makes them from an image.",
                    pixels.dtype());
  }
  if (pixels.ndim() != 4 || pixels.shape(1) != weight.shape(1)) {
    fail<ValueError>("forward: pixels have shape {}. They must be (batch, {}, height, width).",
                     pixels.shape(), weight.shape(1));
  }
  require_device("forward", "pixels", pixels, weight.device());
  return astype(pixels, weight.dtype());
}

}  // namespace weft::models
