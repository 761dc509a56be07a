#pragma once

// Language models for a host that cannot wait, such as a browser.

#include <memory>
#include <utility>

#include "weft/generate.h"

namespace weft::models {

struct Access {
  static LanguageModel model(std::shared_ptr<const LoadedLanguageModel> loaded) {
    return LanguageModel(std::move(loaded));
  }

  /// Queues some of the work of the next `step`, and never waits. Once the read that it returns is
  /// ready, call it again. When it returns null, `step` has nothing to wait for.
  static const PendingRead* prepare_step(Generator& generator);
};

}  // namespace weft::models
