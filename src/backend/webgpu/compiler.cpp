#include "backend/webgpu/compiler.h"

#include <map>

#include "backend/cpu/thread_pool.h"
#include "core/format.h"

namespace weft::backend::webgpu {
namespace {

/// Buffers that the kernel does not touch are left out, so they cannot clash with those it does.
std::vector<Slot> slots_of(const lang::Kernel& kernel) {
  std::map<uint32_t, bool> written;
  for (const lang::Memory& memory : kernel.memories) {
    const bool writes = memory.written || memory.atomic;
    if (!memory.is_shared() && (memory.read || writes)) written[memory.binding] |= writes;
  }
  std::vector<Slot> slots;
  slots.reserve(written.size() + 1);
  for (const auto& [binding, is_output] : written) {
    slots.push_back({binding, is_output ? Slot::Kind::output : Slot::Kind::input});
  }
  slots.push_back({kernel.buffer_count, Slot::Kind::params});
  return slots;
}

/// It has no use for the slot of params that every pipeline has, which takes a free number.
std::vector<Slot> slots_of(const lang::RawShader& shader) {
  using Kind = lang::RawBinding::Kind;
  std::vector<Slot> slots;
  uint32_t free_number = 0;
  for (const lang::RawBinding& binding : shader.bindings) {
    const Slot::Kind storage = binding.kind == Kind::read ? Slot::Kind::input : Slot::Kind::output;
    slots.push_back({binding.number, binding.is_storage() ? storage : Slot::Kind::uniform});
    free_number = std::max(free_number, binding.number + 1);
  }
  slots.push_back({free_number, Slot::Kind::params});
  return slots;
}

PipelineSource source_of(const lang::Kernel& kernel, const lang::wgsl::Dialect& dialect) {
  if (const auto& raw = kernel.raw)
    return {kernel.name, raw->code, slots_of(*raw), raw->entry_point};
  lang::wgsl::dump_if_asked(kernel, dialect);
  return {kernel.name, lang::wgsl::emit(kernel, dialect), slots_of(kernel)};
}

void check_params_fit(const lang::Kernel& kernel, const DeviceInfo& info) {
  const uint64_t bytes = lang::wgsl::uniform_bytes(kernel);
  const uint64_t most =
      std::min(max_params_bytes, info.limits.at(limit::max_uniform_buffer_binding_size));
  if (bytes > most) {
    fail<ValueError>("{}: {} has {} of parameters, and at most {} fit. Use a buffer.", info.id,
                     kernel.name, format_bytes(bytes), format_bytes(most));
  }
}

CompiledKernel assemble(const lang::Kernel& kernel, const PipelineSource& source,
                        Pipeline pipeline) {
  CompiledKernel compiled{.signature = {kernel.name, kernel.buffer_count, kernel.param_count},
                          .pipeline = std::move(pipeline),
                          .uniform_bytes = lang::wgsl::uniform_bytes(kernel),
                          .params_binding = source.slots.back().binding,
                          .raw = kernel.raw};
  for (const Slot& slot : source.slots) {
    if (slot.kind != Slot::Kind::params) compiled.bindings.push_back(slot.binding);
  }
  return compiled;
}

}  // namespace

std::vector<CompiledKernel> compile_kernels(Gpu& gpu, const DeviceInfo& info,
                                            std::span<const lang::Kernel* const> kernels) {
  if (kernels.empty()) return {};
  const lang::wgsl::Dialect dialect{.compiler = gpu.shader_compiler()};
  std::vector<PipelineSource> sources(kernels.size());
  cpu::parallel_for(kernels.size(), [&](size_t i, size_t) {
    const lang::Kernel& kernel = *kernels[i];
    if (!kernel.raw) check_params_fit(kernel, info);
    sources[i] = source_of(kernel, dialect);
  });
  std::vector<Pipeline> pipelines = gpu.create_pipelines(sources);
  std::vector<CompiledKernel> compiled;
  compiled.reserve(kernels.size());
  for (size_t i = 0; i < kernels.size(); ++i) {
    compiled.push_back(assemble(*kernels[i], sources[i], std::move(pipelines[i])));
  }
  return compiled;
}

}  // namespace weft::backend::webgpu
