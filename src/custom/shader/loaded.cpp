#include "custom/shader/loaded.h"

#include <algorithm>
#include <mutex>

#include "core/checksum.h"
#include "core/format.h"
#include "core/lru_cache.h"
#include "core/rounding.h"

namespace weft::custom {
namespace {

using Language = lang::RawShader::Language;

constexpr size_t cached_code_bytes = 8 << 20;

shader::Interface read_interface(Language language, std::string_view code,
                                 std::string_view entry_point) {
  if (language == Language::wgsl) return shader::read_wgsl(code, entry_point);
#if WEFT_VULKAN
  return shader::read_spirv(code, entry_point);
#else
  fail<DeviceError>("SPIR-V needs the Vulkan back end, which this build lacks. Use WGSL.");
#endif
}

void check_interface(const shader::Interface& interface) {
  if (std::ranges::count(interface.bindings, shader::Kind::read_write, &shader::Binding::kind) ==
      0) {
    fail<ValueError>("it has no result. Give it a storage buffer that it may write.");
  }
  if (interface.group_size && std::ranges::count(*interface.group_size, 0U) > 0) {
    fail<ValueError>("its group has no threads. Give it a size of 1 or more on each axis.");
  }
  uint64_t uniform_bytes = 0;
  for (const shader::Binding& binding : interface.bindings) {
    if (lang::RawBinding{binding.kind}.is_storage()) continue;
    if (binding.kind == shader::Kind::uniform) {
      uniform_bytes += round_up(binding.layout.bytes, 4 * lang::uniform_alignment_words);
    }
    if (!binding.layout.is_listed() || binding.layout.bytes == 0 ||
        uniform_bytes > shader::max_block_bytes) {
      fail<ValueError>(
          "'{}' cannot be passed as numbers: uniforms have 1 byte to {} in all, a fixed size, and "
          "no 16-bit integers. Make it a storage buffer.",
          binding.name, format_bytes(shader::max_block_bytes));
    }
  }
}

/// Gives each binding its place among the params, where the uniforms come first.
uint32_t place_params(std::span<lang::RawBinding> bindings) {
  uint32_t count = 0;
  for (const bool uniforms : {true, false}) {
    for (lang::RawBinding& binding : bindings) {
      if ((binding.kind == shader::Kind::uniform) != uniforms) continue;
      binding.param = uniforms ? round_up(count, lang::uniform_alignment_words) : count;
      count = binding.param + (binding.is_storage() ? 1 : binding.words);
    }
  }
  return count;
}

lang::Kernel kernel_of(Language language, shader::Interface& interface) {
  lang::Kernel kernel{.name = interface.entry_point};
  lang::RawShader raw{language, std::move(interface.code), interface.entry_point};
  for (const shader::Binding& binding : interface.bindings) {
    lang::RawBinding& bound = raw.bindings.emplace_back(
        lang::RawBinding{binding.kind, interface.flat_number(binding.group, binding.number)});
    if (bound.is_storage()) {
      kernel.memories.push_back({.binding = static_cast<int>(kernel.buffer_count++),
                                 .read = true,
                                 .written = binding.kind == shader::Kind::read_write});
    } else {
      const uint32_t unit = binding.kind == shader::Kind::uniform ? 16 : 4;
      bound.words = static_cast<uint32_t>(round_up(binding.layout.bytes, unit) / 4);
    }
  }
  kernel.param_count = place_params(raw.bindings);
  kernel.raw = std::make_shared<const lang::RawShader>(std::move(raw));
  return kernel;
}

LoadedShader read_shader(Language language, std::string_view code, std::string_view entry_point) {
  LoadedShader loaded{read_interface(language, code, entry_point)};
  check_interface(loaded.interface);
  loaded.code = std::make_shared<const kernels::OpaqueCode>(kernel_of(language, loaded.interface));
  const std::string whole = loaded.raw().entry_point + '\0' + loaded.raw().code;
  loaded.hash = weft::format("{:016x}", checksum(std::as_bytes(std::span(whole))));
  return loaded;
}

}  // namespace

std::shared_ptr<const LoadedShader> load_shader(Language language, std::string_view code,
                                                const std::string& entry_point) {
  static std::mutex mutex;
  static LruCache<std::shared_ptr<const LoadedShader>> recent(cached_code_bytes);
  Key key;
  key.add(language, entry_point, std::string(code));
  const std::scoped_lock lock(mutex);
  if (const auto* known = recent.find(key.view())) return *known;
  auto loaded = std::make_shared<const LoadedShader>(read_shader(language, code, entry_point));
  size_t weight = code.size();
  for (const shader::Binding& binding : loaded->interface.bindings) {
    weight += std::span(binding.layout.fields).size_bytes();
  }
  recent.insert(key.take(), loaded, weight);
  return loaded;
}

}  // namespace weft::custom
