#include "custom/shader/device_fit.h"

#include <algorithm>

#include "core/format.h"
#include "kernels/pages.h"

namespace weft::custom::shader {
namespace {

struct Limiter {
  void check(std::string_view what, uint64_t needed, uint64_t most) const {
    if (needed <= most) return;
    fail<ValueError>("{}: it needs {} {}, and {} allows {}. Use fewer.", operation, needed, what,
                     device.info().id, most);
  }
  uint64_t limit(const char* name) const { return device.info().limits.at(name); }

  std::string_view operation;
  const backend::Device& device;
};

void check_group(const Limiter& limiter, std::array<uint32_t, 3> size) {
  limiter.check("threads along x", size[0], limiter.limit(limit::max_compute_workgroup_size_x));
  limiter.check("threads along y", size[1], limiter.limit(limit::max_compute_workgroup_size_y));
  limiter.check("threads along z", size[2], limiter.limit(limit::max_compute_workgroup_size_z));
  limiter.check("threads in a group", uint64_t{size[0]} * size[1] * size[2],
                limiter.device.capabilities().features.max_threads);
}

}  // namespace

void check_language(std::string_view operation, lang::RawShader::Language language,
                    const DeviceInfo& device) {
  const bool is_wgsl = language == lang::RawShader::Language::wgsl;
  const std::string_view backend = is_wgsl ? "webgpu" : "vulkan";
  if (device.backend == backend) return;
  fail<DeviceError>(
      "{}: {} does not run {}. Move the arrays to the device '{}', or write it as a kernel, which "
      "runs on every device.",
      operation, device.id, is_wgsl ? "WGSL" : "SPIR-V", backend);
}

void check_limits(std::string_view operation, const Interface& interface,
                  const backend::Device& device) {
  const Limiter limiter{operation, device};
  const lang::Features& features = device.capabilities().features;
  if (interface.group_size) check_group(limiter, *interface.group_size);
  limiter.check("bytes of shared memory", interface.shared_bytes, features.max_shared_bytes);
  const auto count = [&](Kind kind) {
    return static_cast<uint64_t>(std::ranges::count(interface.bindings, kind, &Binding::kind));
  };
  limiter.check("storage buffers", count(Kind::read) + count(Kind::read_write),
                std::min<uint64_t>(features.max_buffers,
                                   limiter.limit(limit::max_storage_buffers_per_shader_stage)));
  // The back end may need one for itself.
  limiter.check("uniform buffers", count(Kind::uniform),
                limiter.limit(limit::max_uniform_buffers_per_shader_stage) - 1);
  for (const Binding& binding : interface.bindings) {
    if (lang::RawBinding{binding.kind}.is_storage()) continue;
    limiter.check(
        weft::format("bytes in '{}'", binding.name), binding.layout.bytes,
        limiter.limit(binding.kind == Kind::uniform ? limit::max_uniform_buffer_binding_size
                                                    : limit::max_push_constant_size));
  }
}

void check_binding_size(std::string_view operation, const Binding& binding, uint64_t bytes,
                        const backend::Device& device) {
  const Limiter limiter{operation, device};
  const uint64_t most = std::min(kernels::page_bytes(device.capabilities()),
                                 limiter.limit(limit::max_storage_buffer_binding_size));
  if (bytes > most) limiter.check(weft::format("bytes in '{}'", binding.name), bytes, most);
}

void check_groups(std::string_view operation, std::array<uint32_t, 3> groups,
                  const backend::Device& device) {
  Limiter{operation, device}.check("groups along one axis", std::ranges::max(groups),
                                   device.capabilities().features.max_groups);
}

}  // namespace weft::custom::shader
