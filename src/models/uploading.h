#pragma once

// Loading from a disk or the hub, where weights are mapped and a call may wait.

#include <span>
#include <string_view>

#include "io/repository_files.h"
#include "models/loading.h"

namespace weft::models {

/// Checks the options, and sends the downloads' progress to them. They must outlive the result.
io::RepositoryFiles open_repository(std::string_view model, const LoadOptions& options);

/// `tensors`, if given, gets what a file of the model would hold.
void upload_weights(io::ModelFiles& files, std::span<const WeightSet> sets,
                    const LoadOptions& options, NamedArrays* tensors = nullptr);

}  // namespace weft::models
