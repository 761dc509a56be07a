#include "backend/harness.h"

#include <random>

#include "backend/cpu/device.h"

#ifdef WEFT_VULKAN
#include "backend/vulkan/device.h"
#endif
#ifdef WEFT_WEBGPU
#include "backend/webgpu/webgpu.h"
#endif

namespace weft::backend::testing {

Compiled Target::compile(uint32_t threads, const Body& body) const {
  Compiled compiled{.traced = lang::trace("test", features(), threads, body)};
  if (inspect) inspect(compiled.traced.kernel);
  compiled.program = device->compile(std::array{&std::as_const(compiled.traced.kernel)}).at(0);
  return compiled;
}

void Target::run(uint32_t threads, Grid groups, const std::vector<std::shared_ptr<Buffer>>& buffers,
                 const Body& body) const {
  std::vector<Buffer*> bindings;
  bindings.reserve(buffers.size());
  for (const auto& buffer : buffers) bindings.push_back(buffer.get());
  const Compiled compiled = compile(threads, body);
  device->submit(std::array{compiled.dispatch(bindings, groups)});
}

Target simulated_large_gpu() {
  return {"simulated GPU",
          cpu::open_simulated_gpu(
              {.max_threads = 1024,
               .max_shared_bytes = 49152,
               .max_buffers = 28,
               .subgroup_size = 32,
               .narrow_storage = true,
               .half_packing = true,
               .int64 = true,
               .float64 = true,
               .tiles = {{f16, 16, 16, 16}, {f16, 16, 8, 16}, {bf16, 16, 16, 16}, {i8, 16, 16, 32}},
               .quad_tiles = true})};
}

std::vector<Target> vulkan_targets() {
#ifdef WEFT_VULKAN
  const vulkan::AdapterList found = vulkan::find_adapters();
  REQUIRE_MESSAGE(!found.adapters.empty(), "these tests need a Vulkan device");
  vulkan::Adapter least = found.adapters[0];
  least.capabilities.features = {.max_buffers = least.capabilities.features.max_buffers};
  least.target.push_words = 32;
  least.shares_memory = false;
  return {{"vulkan", vulkan::open(found.adapters[0])}, {"least vulkan", vulkan::open(least)}};
#else
  return {};
#endif
}

std::vector<Target> webgpu_targets() {
#ifdef WEFT_WEBGPU
  return {{"webgpu", webgpu::open(0, {})},
          {"portable webgpu", webgpu::open(0, {.restrictions = "portable"})}};
#else
  return {};
#endif
}

std::vector<Target> all_targets() {
  std::vector<Target> targets = vulkan_targets();
  for (Target& target : webgpu_targets()) targets.push_back(std::move(target));
  targets.push_back({"cpu", cpu::open()});
  targets.push_back(simulated_large_gpu());
  return targets;
}

std::vector<uint32_t> random_words(size_t count, uint32_t seed) {
  std::mt19937 generator(seed);
  std::vector<uint32_t> words(count);
  for (uint32_t& word : words) word = static_cast<uint32_t>(generator());
  return words;
}

}  // namespace weft::backend::testing
