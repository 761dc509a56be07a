#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/array.h"

namespace weft::ops {

/// An array with a character for each axis. Where one repeats, the diagonal is meant.
struct Factor {
  Array array;
  std::string labels;
};

/// The product of the factors, with axes of one label aligned, summed over the labels that are not
/// in `output`. The sizes of a label must be equal or 1, and within one factor equal.
Array contract(std::string_view operation, std::vector<Factor> factors, const std::string& output);

inline bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

}  // namespace weft::ops
