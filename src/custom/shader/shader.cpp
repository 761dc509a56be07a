#include "weft/shader.h"

#include <algorithm>

#include "core/format.h"
#include "core/rounding.h"
#include "custom/grid.h"
#include "custom/shader/arguments.h"
#include "custom/shader/device_fit.h"
#include "custom/shader/loaded.h"
#include "ops/internals.h"
#include "ops/nodes.h"
#include "ops/opaque.h"
#include "ops/picking.h"
#include "plan/engine.h"

namespace weft {
namespace custom::shader {
namespace {

/// Up to this many words of a block are given at run time, so that new values need no new plan.
constexpr size_t max_run_time_words = 64;

std::shared_ptr<const LoadedShader> load_named(lang::RawShader::Language language,
                                               std::string_view code,
                                               const ShaderOptions& options) {
  try {
    return load_shader(language, code, options.entry_point);
  } catch (const ValueError& error) {
    fail<ValueError>("shader{}{}: {}", options.name.empty() ? "" : " ", options.name, error.what());
  }
}

/// One call, as it is put together.
class ShaderCall {
 public:
  ShaderCall(std::string operation, const LoadedShader& shader, Device device)
      : operation_(std::move(operation)), shader_(shader), device_(std::move(device)) {}

  /// Before the arguments are looked at, since a fault in the code is the first thing to mend.
  void compile() const {
    check_language(operation_, shader_.raw().language, device_.info());
    check_limits(operation_, shader_.interface, backend());
    try {
      Internals::engine(device_).compile({.code = shader_.code});
    } catch (const ValueError& error) {
      fail<ValueError>("{}: {}", operation_, error.what());
    } catch (const DeviceError& error) {
      fail<DeviceError>("{}: {}", operation_, error.what());
    }
  }

  std::vector<Array> run(const kernel::Arguments& arguments, const kernel::Launch& launch) {
    const std::vector<Binding>& bindings = shader_.interface.bindings;
    const auto filled =
        fill_bindings(operation_, shader_.interface, arguments, launch.outputs, device_);
    call_.groups = groups_of(launch, filled);
    const bool has_threads = std::ranges::count(call_.groups, 0U) == 0;
    reads_ = static_cast<int>(std::ranges::count(bindings, Kind::read, &Binding::kind));
    for (size_t i = 0; i < bindings.size(); ++i) {
      const lang::RawBinding& raw = shader_.raw().bindings[i];
      if (raw.is_storage()) {
        if (has_threads) check_size(operation_, bindings[i], filled[i].array);
        add_array(bindings[i], raw.param, filled[i].array);
      } else {
        add_words(raw.param, filled[i].words);
      }
    }
    if (has_threads) return ops::call_opaque(operation_, std::move(call_), inputs_, device_);
    for (Array& seed : inputs_.seeds) seed = ops::unshared(operation_, seed);
    return inputs_.seeds;
  }

 private:
  const backend::Device& backend() const { return Internals::engine(device_).device(); }

  std::array<uint32_t, 3> groups_of(kernel::Launch launch, std::span<const Filled> filled) const {
    if (!launch.group.empty() || launch.debug) {
      fail<ValueError>("{}: only a kernel takes '{}'; a raw shader runs as it is written.",
                       operation_, launch.debug ? "debug" : "group");
    }
    if (const auto& size = shader_.interface.group_size) {
      launch.group = {(*size)[0], (*size)[1], (*size)[2]};
    } else if (launch.groups.empty()) {
      fail<ValueError>("{}: its workgroup size cannot be worked out. Give groups.", operation_);
    }
    int64_t elements = 0;
    for (const Filled& part : filled) {
      if (part.words.empty()) elements = std::max(elements, part.array.shape().elements());
    }
    const kernel::Grid grid =
        kernel::resolve_grid(operation_, launch, elements, backend().capabilities().features);
    check_groups(operation_, grid.groups, backend());
    return grid.groups;
  }

  void add_array(const Binding& binding, uint32_t param, const Array& array) {
    const uint64_t bytes = round_up(array.shape().elements() * itemsize(array.dtype()), 4);
    check_binding_size(operation_, binding, bytes, backend());
    call_.params[param] = static_cast<uint32_t>(bytes);
    if (binding.kind == Kind::read) {
      call_.buffers.push_back({static_cast<int>(inputs_.reads.size())});
      inputs_.reads.push_back(array);
      return;
    }
    call_.buffers.push_back({reads_ + static_cast<int>(call_.results.size())});
    call_.results.push_back({.shape = array.shape(), .dtype = array.dtype(), .is_seeded = true});
    inputs_.seeds.push_back(array);
  }

  void add_words(uint32_t param, std::span<const uint32_t> words) {
    if (words.size() > max_run_time_words) {
      std::ranges::copy(words, call_.params.begin() + param);
      return;
    }
    for (const uint32_t word : words) {
      call_.scalars.push_back({param++, 2 * static_cast<int>(inputs_.scalars.size())});
      inputs_.scalars.push_back(ops::constant(operation_, word, {}, u32, device_));
    }
  }

  std::string operation_;
  const LoadedShader& shader_;
  Device device_;
  kernels::OpaqueCall call_{.code = shader_.code,
                            .params = std::vector<uint32_t>(shader_.code->kernel().param_count)};
  ops::OpaqueInputs inputs_;
  int reads_ = 0;
};

}  // namespace
}  // namespace custom::shader

Shader::Shader(std::shared_ptr<const custom::LoadedShader> loaded, const std::string& name)
    : loaded_(std::move(loaded)), name_(name.empty() ? loaded_->interface.entry_point : name) {}

Shader Shader::wgsl(std::string_view source, const ShaderOptions& options) {
  return {custom::shader::load_named(lang::RawShader::Language::wgsl, source, options),
          options.name};
}

Shader Shader::spirv(std::span<const std::byte> module, const ShaderOptions& options) {
  const std::string_view code(reinterpret_cast<const char*>(module.data()), module.size());
  return {custom::shader::load_named(lang::RawShader::Language::spirv, code, options),
          options.name};
}

Shader Shader::with(const kernel::Launch& launch) const {
  Shader changed = *this;
  changed.launch_ = kernel::overlay(launch, launch_);
  return changed;
}

std::vector<Array> Shader::call(const kernel::Arguments& arguments) const {
  custom::shader::ShaderCall call("shader " + name_, *loaded_,
                                  kernel::device_of_call(arguments, launch_));
  call.compile();
  return call.run(arguments, launch_);
}

Array Shader::call_for_one(const kernel::Arguments& arguments) const {
  const std::vector<Array> results = call(arguments);
  if (results.size() > 1) {
    fail<TypeError>("shader {}: it has {} results. Use call({{...}}), which gives them all.", name_,
                    results.size());
  }
  return results[0];
}

const std::string& Shader::hash() const { return loaded_->hash; }
std::string Shader::signature() const { return custom::shader::signature_of(loaded_->interface); }

}  // namespace weft
