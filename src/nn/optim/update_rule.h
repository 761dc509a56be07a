#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "weft/array.h"

namespace weft::optim {

/// What sets one optimizer apart from another.
struct UpdateRule {
  /// Each has an entry for every parameter.
  struct Progress {
    Array lr;
    Array weight_decay;
    Array updates;  ///< With this one.
  };

  std::string_view kind;
  /// The names of the arrays that it keeps for each parameter. They start as zeros.
  std::vector<std::string_view> moments;
  /// The numbers that all elements of a parameter share in a step.
  std::function<std::vector<Array>(const Progress&)> coefficients;
  /// Gives the new `state`: a parameter and then its moments. Row `row` of `table` holds whether to
  /// change them at all, and then the coefficients.
  std::function<std::vector<Array>(const std::vector<Array>& state, const Array& gradient,
                                   const Array& table, int row)>
      apply;
};

}  // namespace weft::optim
