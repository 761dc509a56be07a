#include "native/browser_gpu.h"

#include <algorithm>

#include "core/format.h"

// Each holds an object of JavaScript's, which is released with it.
struct WGPUBufferImpl {
  weft::web::Value object;
};
struct WGPUBindGroupImpl {
  weft::web::Value object;
};
struct WGPUComputePipelineImpl {
  weft::web::Value object;
};

namespace weft::web {
namespace {

namespace gpu = backend::webgpu;

Value address_of(const void* data) { return reinterpret_cast<uintptr_t>(data); }

Value function_named(const Value& functions, std::string_view name) {
  return std::ranges::find(dict_of(functions), name, &NamedValues::value_type::first)->second;
}

[[noreturn]] void fail_to_time() {
  fail<DeviceError>("in a browser, Weft cannot time a dispatch. Time a call and its read.");
}

class BrowserMapping final : public gpu::Mapping {
 public:
  BrowserMapping(Value mapping, const Value& settled, const Value& copy, size_t bytes)
      : mapping_(std::move(mapping)), settled_(settled), copy_(copy), size_(bytes) {}

  bool settled() const override { return call_js(settled_, {mapping_}).as<bool>(); }

  std::span<const std::byte> wait() override {
    while (!settled()) await_read();
    if (!bytes_) {
      auto bytes = std::make_unique_for_overwrite<std::byte[]>(size_);
      call_js(copy_, {mapping_, address_of(bytes.get())});
      bytes_ = std::move(bytes);
    }
    return {bytes_.get(), size_};
  }

 private:
  Value mapping_;
  const Value& settled_;
  const Value& copy_;
  size_t size_;
  std::unique_ptr<std::byte[]> bytes_;
};

class BrowserGpu final : public gpu::Gpu {
 public:
  explicit BrowserGpu(Value functions) : functions_(std::move(functions)) {}

  lang::wgsl::Dialect::Compiler shader_compiler() const override {
    return lang::wgsl::Dialect::Compiler::dawn;
  }
  double seconds_per_timestamp() const override { fail_to_time(); }
  gpu::Texture create_texture(uint32_t /*side*/) override { fail_to_time(); }
  gpu::QuerySet create_timestamps(uint32_t /*count*/) override { fail_to_time(); }

  gpu::GpuBuffer create_buffer(uint64_t bytes, gpu::Usage usage) override {
    return std::make_shared<WGPUBufferImpl>(
        call_js(create_buffer_, {Value(bytes), Value(static_cast<int>(usage))}));
  }
  void reuse(WGPUBufferImpl* buffer) override { call_js(reuse_, {buffer->object}); }

  std::vector<gpu::Pipeline> create_pipelines(
      std::span<const gpu::PipelineSource> sources) override {
    std::vector<gpu::Pipeline> pipelines;
    for (const gpu::PipelineSource& source : sources) {
      Values slots;
      for (const gpu::Slot& slot : source.slots) {
        slots.push_back(Value{slot.binding, static_cast<int>(slot.kind)});
      }
      pipelines.push_back({std::make_shared<WGPUComputePipelineImpl>(
          call_js(create_pipeline_, {source.label, source.wgsl, source.entry_point, slots}))});
    }
    return pipelines;
  }

  gpu::BindGroup create_bind_group(const gpu::Pipeline& pipeline,
                                   std::span<const gpu::Binding> bindings) override {
    Values entries;
    for (const auto& [binding, buffer, offset, bytes] : bindings) {
      entries.emplace_back(Values{Value(binding), buffer->object, Value(offset), Value(bytes)});
    }
    return std::make_shared<WGPUBindGroupImpl>(
        call_js(create_bind_group_, {pipeline.handle->object, entries}));
  }

  // An application's buffers are copied, never borrowed.
  void check_not_destroyed(WGPUBufferImpl* /*buffer*/) override {}

  void write(WGPUBufferImpl* buffer, uint64_t offset, std::span<const std::byte> bytes) override {
    call_js(write_, {buffer->object, Value(offset), address_of(bytes.data()), Value(bytes.size())});
  }

  backend::Ticket submit(std::span<const gpu::Command> commands) override {
    words_.clear();
    for (const gpu::Command& command : commands) encode(command);
    call_js(submit_, {address_of(words_.data()), Value(words_.size())});
    return ++submitted_;
  }

  std::unique_ptr<gpu::Mapping> map(WGPUBufferImpl* buffer, uint64_t bytes,
                                    backend::Ticket /*ticket*/) override {
    return std::make_unique<BrowserMapping>(call_js(map_, {buffer->object, Value(bytes)}), settled_,
                                            copy_mapped_, bytes);
  }

  // The browser keeps alive what queued work uses, so nothing here depends on its being done.
  backend::Ticket finished() override { return submitted_; }
  void wait(backend::Ticket /*ticket*/) override {}

 private:
  /// Its kind, and then its fields. No buffer is larger than 4 GiB.
  void encode(const gpu::Command& command) {
    const auto kind = static_cast<uint32_t>(command.index());
    if (const auto* launch = std::get_if<gpu::Launch>(&command)) {
      const auto [x, y, z] = launch->groups;
      words_.insert(words_.end(),
                    {kind, js_number(launch->arguments->object), launch->params_offset, x, y, z});
    } else if (const auto* copy = std::get_if<gpu::CopyBuffer>(&command)) {
      words_.insert(words_.end(),
                    {kind, js_number(copy->source->object), static_cast<uint32_t>(copy->offset),
                     js_number(copy->target->object), static_cast<uint32_t>(copy->bytes), 0});
    } else {
      fail_to_time();
    }
  }

  Value functions_;
  Value create_buffer_ = function_named(functions_, "createBuffer");
  Value reuse_ = function_named(functions_, "reuse");
  Value create_pipeline_ = function_named(functions_, "createPipeline");
  Value create_bind_group_ = function_named(functions_, "createBindGroup");
  Value write_ = function_named(functions_, "write");
  Value submit_ = function_named(functions_, "submit");
  Value map_ = function_named(functions_, "map");
  Value settled_ = function_named(functions_, "settled");
  Value copy_mapped_ = function_named(functions_, "copyMapped");
  std::vector<uint32_t> words_;
  backend::Ticket submitted_ = 0;
};

}  // namespace

std::unique_ptr<gpu::Gpu> browser_gpu(const Value& functions) {
  return std::make_unique<BrowserGpu>(functions);
}

const Value& js_buffer(const WGPUBufferImpl& buffer) { return buffer.object; }

}  // namespace weft::web
