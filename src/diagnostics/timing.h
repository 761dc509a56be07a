#pragma once

#include <functional>
#include <vector>

namespace weft::diagnostics {

/// By the host's clock.
double seconds_of(const std::function<void()>& action);

/// Of at least one sample.
double median(std::vector<double> samples);

}  // namespace weft::diagnostics
