#include "plan/kernel_cache.h"

#include <algorithm>

namespace weft::plan {

std::shared_ptr<CachedKernel> KernelCache::share(kernels::Launch& launch) {
  auto kernel = std::make_shared<CachedKernel>(CachedKernel{std::move(launch.kernel)});
  if (launch.host) {
    kernel->program = std::make_shared<backend::HostProgram>(std::move(launch.host));
    return kernel;
  }
  std::string key = lang::identity(kernel->code);
  if (const auto* known = kernels_.find(key)) return *known;
  kernels_.insert(std::move(key), kernel);
  return kernel;
}

std::shared_ptr<const Recipe> KernelCache::recipe(std::span<const kernels::Job> jobs,
                                                  const backend::Capabilities& device) {
  std::string key;
  for (const kernels::Job& job : jobs) key += kernels::identity(job);
  if (const auto* known = recipes_.find(key)) return *known;
  return keep(std::move(key), kernels::lower(jobs, device, choices_));
}

std::shared_ptr<const Recipe> KernelCache::recipe(const kernels::OpaqueCall& call) {
  Key key;
  key.add(uint8_t{UINT8_MAX});  // no job's identity starts so
  call.describe(key);
  if (const auto* known = recipes_.find(key.view())) return *known;
  return keep(key.take(), call.lowering());
}

std::shared_ptr<const Recipe> KernelCache::keep(std::string key, kernels::Lowering lowering) {
  auto made = std::make_shared<Recipe>(Recipe{std::move(lowering)});
  for (kernels::Launch& launch : made->lowering.launches) made->kernels.push_back(share(launch));
  recipes_.insert(std::move(key), made);
  return made;
}

size_t KernelCache::compile(std::span<const std::shared_ptr<CachedKernel>> kernels,
                            backend::Device& device) {
  std::vector<CachedKernel*> missing;
  std::vector<const lang::Kernel*> code;
  for (const auto& kernel : kernels) {
    if (kernel->program || std::ranges::count(missing, kernel.get()) > 0) continue;
    missing.push_back(kernel.get());
    code.push_back(&kernel->code);
  }
  if (missing.empty()) return 0;
  auto programs = device.compile(code);
  for (size_t i = 0; i < missing.size(); ++i) missing[i]->program = std::move(programs[i]);
  return missing.size();
}

}  // namespace weft::plan
