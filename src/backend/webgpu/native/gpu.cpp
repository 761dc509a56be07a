#include "backend/webgpu/native/gpu.h"

#include <bit>
#include <thread>
#include <utility>

#include "backend/cpu/thread_pool.h"
#include "backend/gpu_rules.h"
#include "backend/webgpu/native/callback_data.h"
#include "backend/webgpu/native/encoder.h"
#include "backend/webgpu/polling.h"
#include "core/format.h"
#include "core/log.h"

namespace weft::backend::webgpu::native {
namespace {

WGPUBufferUsage flags_for(Usage usage) {
  switch (usage) {
    case Usage::storage:
      return WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
    case Usage::params: return WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst;
    case Usage::download: return WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst;
    case Usage::timestamps: return WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc;
  }
  return WGPUBufferUsage_None;
}

WGPUBufferBindingLayout layout_for(Slot::Kind kind) {
  switch (kind) {
    case Slot::Kind::input: return {.type = WGPUBufferBindingType_ReadOnlyStorage};
    case Slot::Kind::output: return {.type = WGPUBufferBindingType_Storage};
    case Slot::Kind::params: return {.type = WGPUBufferBindingType_Uniform, .hasDynamicOffset = 1};
    case Slot::Kind::uniform: return {.type = WGPUBufferBindingType_Uniform};
  }
  return {};
}

void raise_to(std::atomic<Ticket>& finished, Ticket ticket) {
  Ticket known = finished;
  while (known < ticket && !finished.compare_exchange_weak(known, ticket)) {
  }
}

class NativeMapping final : public Mapping {
 public:
  NativeMapping(NativeGpu& gpu, WGPUBuffer buffer, size_t bytes, Ticket ticket)
      : gpu_(gpu), buffer_(buffer), bytes_(bytes), ticket_(ticket) {
    const auto settle = [](WGPUMapAsyncStatus status, WGPUStringView, void* state, void*) {
      *CallbackData<SharedState>::take(state) =
          status == WGPUMapAsyncStatus_Success ? State::mapped : State::failed;
    };
    gpu.connection().checked("read a buffer", [&] {
      api().wgpuBufferMapAsync(buffer, WGPUMapMode_Read, 0, bytes,
                               {.mode = WGPUCallbackMode_AllowSpontaneous,
                                .callback = settle,
                                .userdata1 = CallbackData<SharedState>::give(state_)});
    });
  }

  ~NativeMapping() override {
    if (*state_ == State::failed || process_is_exiting()) return;
    try {
      gpu_.connection().checked("unmap a buffer", [&] { api().wgpuBufferUnmap(buffer_); });
    } catch (const Error& error) {
      log(LogLevel::debug, error.what());
    }
  }

  bool settled() const override { return *state_ != State::pending; }

  std::span<const std::byte> wait() override {
    if (!settled()) gpu_.wait(ticket_);
    // The callback needs one more poll, or is being run by another thread's.
    while (!settled()) {
      gpu_.finished();
      std::this_thread::yield();
    }
    const void* data = nullptr;
    gpu_.connection().checked(
        "read a buffer", [] {},
        [&] {
          if (*state_ != State::mapped) return;
          gpu_.connection().guarded("read a buffer", [&] {
            data = api().wgpuBufferGetConstMappedRange(buffer_, 0, bytes_);
          });
        });
    if (data == nullptr) {
      fail<DeviceError>("{} could not map a buffer for reading. Free memory, and try again.",
                        gpu_.connection().name);
    }
    return {static_cast<const std::byte*>(data), bytes_};
  }

 private:
  enum class State : uint8_t { pending, mapped, failed };
  using SharedState = std::shared_ptr<std::atomic<State>>;

  const Api& api() const { return gpu_.connection().api; }

  NativeGpu& gpu_;
  WGPUBuffer buffer_;
  size_t bytes_;
  Ticket ticket_;
  SharedState state_ = std::make_shared<std::atomic<State>>(State::pending);
};

}  // namespace

NativeGpu::NativeGpu(Connection connection)
    : connection_(std::move(connection)),
      queue_(own(api_.wgpuDeviceGetQueue(device_), api_.wgpuQueueRelease)),
      exit_hook_([this] {
        const Ticket last = submitted_;
        if (last > *finished_ && !is_lost())
          completes([&] { api_.wgpuDevicePoll(device_, 1, &last); });
      }) {
  connection_.lost = std::make_shared<std::atomic<bool>>(false);
  os::watch_for_aborts();
}

double NativeGpu::seconds_per_timestamp() const {
  return 1e-9 * api_.wgpuQueueGetTimestampPeriod(queue());
}

GpuBuffer NativeGpu::create_buffer(uint64_t bytes, Usage usage) {
  const WGPUBufferDescriptor descriptor{.usage = flags_for(usage), .size = bytes};
  GpuBuffer buffer;
  try {
    connection_.checked("create a buffer", [&] {
      buffer = own(api_.wgpuDeviceCreateBuffer(device_, &descriptor), api_.wgpuBufferRelease);
    });
  } catch (const MemoryError&) {
    return nullptr;
  }
  return buffer;
}

Texture NativeGpu::create_texture(uint32_t side) {
  const WGPUTextureDescriptor descriptor{
      .usage = WGPUTextureUsage_CopySrc | WGPUTextureUsage_CopyDst,
      .dimension = WGPUTextureDimension_2D,
      .size = {side, side, 1},
      .format = WGPUTextureFormat_RGBA8Unorm,
      .mipLevelCount = 1,
      .sampleCount = 1};
  Texture texture;
  connection_.checked("create a texture", [&] {
    texture = own(api_.wgpuDeviceCreateTexture(device_, &descriptor), api_.wgpuTextureRelease);
  });
  std::vector<uint32_t> texels(size_t{side} * side);
  fill_with_noise(texels);
  connection_.checked("fill a texture", [&] {
    const WGPUTexelCopyTextureInfo whole{.texture = texture.get(), .aspect = WGPUTextureAspect_All};
    const WGPUTexelCopyBufferLayout rows{.bytesPerRow = 4 * side, .rowsPerImage = side};
    api_.wgpuQueueWriteTexture(queue_.get(), &whole, texels.data(), 4 * texels.size(), &rows,
                               &descriptor.size);
  });
  return texture;
}

QuerySet NativeGpu::create_timestamps(uint32_t count) {
  const WGPUQuerySetDescriptor descriptor{.type = WGPUQueryType_Timestamp, .count = count};
  QuerySet queries;
  connection_.checked("create timestamps", [&] {
    queries = own(api_.wgpuDeviceCreateQuerySet(device_, &descriptor), api_.wgpuQuerySetRelease);
  });
  return queries;
}

std::shared_ptr<WGPUBindGroupLayoutImpl> NativeGpu::create_layout(
    std::span<const Slot> slots) const {
  std::vector<WGPUBindGroupLayoutEntry> entries;
  entries.reserve(slots.size());
  for (const Slot& slot : slots) {
    entries.push_back({.binding = slot.binding,
                       .visibility = WGPUShaderStage_Compute,
                       .buffer = layout_for(slot.kind)});
  }
  const WGPUBindGroupLayoutDescriptor group{.entryCount = entries.size(),
                                            .entries = entries.data()};
  return own(api_.wgpuDeviceCreateBindGroupLayout(device_, &group),
             api_.wgpuBindGroupLayoutRelease);
}

Pipeline NativeGpu::create_pipeline(const PipelineSource& source) const {
  Pipeline pipeline{.layout = create_layout(source.slots)};
  WGPUBindGroupLayout group_layout = pipeline.layout.get();
  const WGPUPipelineLayoutDescriptor groups{.bindGroupLayoutCount = 1,
                                            .bindGroupLayouts = &group_layout};
  const auto layout =
      own(api_.wgpuDeviceCreatePipelineLayout(device_, &groups), api_.wgpuPipelineLayoutRelease);

  const WGPUShaderSourceWGSL wgsl{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                                  .code = to_wgpu(source.wgsl)};
  const WGPUShaderModuleDescriptor code{.nextInChain = &wgsl.chain, .label = to_wgpu(source.label)};
  const auto module =
      own(api_.wgpuDeviceCreateShaderModule(device_, &code), api_.wgpuShaderModuleRelease);

  const WGPUComputePipelineDescriptor descriptor{
      .label = to_wgpu(source.label),
      .layout = layout.get(),
      .compute = {.module = module.get(), .entryPoint = to_wgpu(source.entry_point)}};
  pipeline.handle = own(api_.wgpuDeviceCreateComputePipeline(device_, &descriptor),
                        api_.wgpuComputePipelineRelease);
  return pipeline;
}

std::vector<Pipeline> NativeGpu::create_pipelines(std::span<const PipelineSource> sources) {
  std::vector<Pipeline> pipelines(sources.size());
  connection_.checked("compile a kernel", [&] {
    cpu::parallel_for(sources.size(),
                      [&](size_t i, size_t) { pipelines[i] = create_pipeline(sources[i]); });
  });
  ExitHook::move_ahead_of_driver();
  return pipelines;
}

BindGroup NativeGpu::create_bind_group(const Pipeline& pipeline,
                                       std::span<const Binding> bindings) {
  std::vector<WGPUBindGroupEntry> entries;
  entries.reserve(bindings.size());
  for (const auto& [binding, buffer, offset, bytes] : bindings) {
    entries.push_back({.binding = binding, .buffer = buffer, .offset = offset, .size = bytes});
  }
  const WGPUBindGroupDescriptor descriptor{
      .layout = pipeline.layout.get(), .entryCount = entries.size(), .entries = entries.data()};
  BindGroup group;
  connection_.checked("bind buffers", [&] {
    group = own(api_.wgpuDeviceCreateBindGroup(device_, &descriptor), api_.wgpuBindGroupRelease);
  });
  return group;
}

void NativeGpu::check_not_destroyed(WGPUBuffer buffer) {
  // Making a bind group is the one use of such a buffer that fails before the submission.
  Pipeline probe;
  connection_.checked("use a buffer", [&] { probe.layout = create_layout(std::array{Slot{}}); });
  create_bind_group(probe, std::array{Binding{.buffer = buffer, .bytes = 4}});
}

void NativeGpu::write(WGPUBuffer buffer, uint64_t offset, std::span<const std::byte> bytes) {
  connection_.checked("write to a buffer", [&] {
    api_.wgpuQueueWriteBuffer(queue(), buffer, offset, bytes.data(), bytes.size());
  });
}

Ticket NativeGpu::submit(std::span<const Command> commands) {
  std::shared_ptr<WGPUCommandBufferImpl> encoded;
  Ticket ticket = 0;
  connection_.checked(
      "submit work", [&] { encoded = encode(api_, device_, commands); },
      [&] {
        WGPUCommandBuffer handle = encoded.get();
        connection_.guarded("submit work",
                            [&] { ticket = api_.wgpuQueueSubmitForIndex(queue(), 1, &handle); });
        submitted_ = ticket;
        note_when_done(ticket);
      });
  // Drivers and layers make statics as they first meet each command, which gets ever rarer.
  if (std::has_single_bit(ticket)) ExitHook::move_ahead_of_driver();
  return ticket;
}

void NativeGpu::note_when_done(Ticket ticket) {
  struct Note {
    std::shared_ptr<std::atomic<Ticket>> finished;
    Ticket ticket;
  };
  const auto done = [](WGPUQueueWorkDoneStatus, void* data, void*) {
    const Note note = CallbackData<Note>::take(data);
    raise_to(*note.finished, note.ticket);
  };
  api_.wgpuQueueOnSubmittedWorkDone(queue(),
                                    {.mode = WGPUCallbackMode_AllowSpontaneous,
                                     .callback = done,
                                     .userdata1 = CallbackData<Note>::give({finished_, ticket})});
}

std::unique_ptr<Mapping> NativeGpu::map(WGPUBuffer buffer, uint64_t bytes, Ticket ticket) {
  return std::make_unique<NativeMapping>(*this, buffer, bytes, ticket);
}

Ticket NativeGpu::finished() {
  connection_.guarded("finish its work", [&] { api_.wgpuDevicePoll(device_, 0, nullptr); });
  return *finished_;
}

void NativeGpu::wait(Ticket ticket) {
  // Polling cannot see that a device was destroyed, so it stops now and then to ask.
  while (ticket > *finished_ && is_interruptible() &&
         !poll_until_finished(*this, ticket, std::chrono::seconds(1))) {
    connection_.checked("finish its work", [] {});
  }
  if (ticket > *finished_) {
    connection_.guarded("finish its work", [&] { api_.wgpuDevicePoll(device_, 1, &ticket); });
    raise_to(*finished_, ticket);
  }
  connection_.checked("finish its work", [] {});
}

}  // namespace weft::backend::webgpu::native
