#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/lru_cache.h"
#include "kernels/opaque.h"

namespace weft::plan {

struct CachedKernel {
  lang::Kernel code;                          ///< Empty, but for its name, for a host kernel.
  std::shared_ptr<backend::Program> program;  ///< Null until a plan that uses it is run.
};

/// The launches for a step. Their kernels have moved into `kernels`, where equal ones are shared.
struct Recipe {
  kernels::Lowering lowering;
  std::vector<std::shared_ptr<CachedKernel>> kernels;
};

/// Traces each job once, and compiles each kernel once. Sizes and strides are parameters, so many
/// jobs share a kernel.
class KernelCache {
 public:
  std::shared_ptr<const Recipe> recipe(std::span<const kernels::Job> jobs,
                                       const backend::Capabilities& device);
  std::shared_ptr<const Recipe> recipe(const kernels::OpaqueCall& call);

  /// Compiles, together, those that have no program yet, and says how many that was.
  static size_t compile(std::span<const std::shared_ptr<CachedKernel>> kernels,
                        backend::Device& device);

  const kernels::Choices& choices() const { return choices_; }
  /// Also forgets the recipes, though not their kernels.
  void set_choices(kernels::Choices choices) {
    choices_ = std::move(choices);
    recipes_.clear();
  }

 private:
  std::shared_ptr<CachedKernel> share(kernels::Launch& launch);
  std::shared_ptr<const Recipe> keep(std::string key, kernels::Lowering lowering);

  kernels::Choices choices_;
  LruCache<std::shared_ptr<const Recipe>> recipes_{512};
  LruCache<std::shared_ptr<CachedKernel>> kernels_{1024};
};

}  // namespace weft::plan
