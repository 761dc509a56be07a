#include "nn/dropout.h"

#include "core/format.h"
#include "nn/precision.h"
#include "weft/nn/functional.h"
#include "weft/random.h"

namespace weft::nn {

void check_probability(std::string_view operation, std::string_view argument, double p) {
  if (p >= 0 && p <= 1) return;
  fail<ValueError>("{}: {} is {}. Give a probability from 0 to 1.", operation, argument, p);
}

Array dropout_with_key(const Array& x, double p, random::Key key) {
  if (p == 0) return x;
  const Array kept = random::uniform(key, x.shape(), f32, x.device()) >= p;
  return narrow_like(x, widen(x) * kept * (p == 1 ? 0 : 1 / (1 - p)));
}

Array dropout(const Array& x, double p, bool training) {
  check_probability("dropout", "p", p);
  if (!training || p == 0) return x;
  if (!is_floating(x.dtype())) {
    fail<TypeError>("dropout: the input is {}, not floats. Convert it with astype.", x.dtype());
  }
  return dropout_with_key(x, p, random::next_key());
}

}  // namespace weft::nn
