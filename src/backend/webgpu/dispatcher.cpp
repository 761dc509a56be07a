#include "backend/webgpu/dispatcher.h"

#include <algorithm>

#include "backend/loss.h"
#include "core/format.h"
#include "core/rounding.h"

namespace weft::backend::webgpu {

Dispatcher::Dispatcher(const Device& device, Gpu& gpu, Queue& queue, BindGroups& bind_groups)
    : device_(device),
      gpu_(gpu),
      queue_(queue),
      bind_groups_(bind_groups),
      params_alignment_(device.info().limits.at(limit::min_uniform_buffer_offset_alignment)),
      params_buffer_(gpu.create_buffer(max_params_bytes, Usage::params)) {
  if (!params_buffer_) {
    fail<MemoryError>(
        "{} is out of memory, and cannot be opened. Free some, or use another device.",
        device.info().id);
  }
}

BindGroup Dispatcher::bind(const CompiledKernel& kernel, std::span<Buffer* const> buffers) {
  parts_.assign(1, &kernel);
  for (const uint32_t binding : kernel.bindings) {
    parts_.push_back(&WebGpuBuffer::range_of(*buffers[binding]));
  }
  if (BindGroup known = bind_groups_.find(parts_)) return known;

  std::vector<Binding> bindings;
  bool borrows = false;
  for (const uint32_t binding : kernel.bindings) {
    const Range& range = WebGpuBuffer::range_of(*buffers[binding]);
    bindings.push_back({binding, range.buffer(), range.offset(), range.bytes()});
    borrows = borrows || range.is_borrowed();
  }
  bindings.push_back({kernel.params_binding, params_buffer_.get(), 0, kernel.uniform_bytes});
  BindGroup group = gpu_.create_bind_group(kernel.pipeline, bindings);
  // An application may destroy its buffer. A new group reports that, where an old one would abort.
  if (!borrows) bind_groups_.insert(parts_, group);
  return group;
}

// Its sizes and offsets change from call to call, so it is not kept.
BindGroup Dispatcher::bind_raw(const CompiledKernel& kernel, const Dispatch& dispatch,
                               uint32_t params_offset) {
  std::vector<Binding> bindings{{kernel.params_binding, params_buffer_.get(), 0, 16}};
  auto next_buffer = dispatch.buffers.begin();
  for (const lang::RawBinding& raw : kernel.raw->bindings) {
    if (raw.is_storage()) {
      const Range& range = WebGpuBuffer::range_of(**next_buffer++);
      bindings.push_back({raw.number, range.buffer(), range.offset(), dispatch.params[raw.param]});
    } else {
      bindings.push_back({raw.number, params_buffer_.get(), params_offset + uint64_t{4} * raw.param,
                          uint64_t{4} * raw.words});
    }
  }
  return gpu_.create_bind_group(kernel.pipeline, bindings);
}

uint32_t Dispatcher::place_params(const CompiledKernel& kernel, std::span<const uint32_t> params) {
  uint64_t offset = round_up(4 * params_.size(), params_alignment_);
  if (offset + kernel.uniform_bytes > max_params_bytes) {
    flush();
    offset = 0;
  }
  params_.resize((offset + kernel.uniform_bytes) / 4);
  std::ranges::copy(params.first(kernel.signature.param_count), &params_[offset / 4]);
  return static_cast<uint32_t>(offset);
}

Ticket Dispatcher::flush() {
  if (launches_.empty()) return queue_.flush();
  queue_.write(params_buffer_.get(), 0, std::as_bytes(std::span(params_)));
  const Ticket ticket = queue_.submit(std::exchange(launches_, {}));
  params_.clear();
  has_flushed_ = true;
  return ticket;
}

Ticket Dispatcher::submit(std::span<const Dispatch> dispatches, WGPUQuerySetImpl* timestamps) {
  for (const Dispatch& dispatch : dispatches) {
    check_dispatch(dispatch, WebGpuProgram::kernel_of(dispatch).signature, device_.info().id,
                   device_.capabilities().features.max_groups);
  }
  const std::scoped_lock lock(mutex_);
  // A call that threw may have left some.
  launches_.clear();
  params_.clear();
  has_flushed_ = false;
  try {
    return launch_all(dispatches, timestamps);
  } catch (const MemoryError& error) {
    if (has_flushed_) throw;
    throw NothingQueued(error.what());
  }
}

Ticket Dispatcher::launch_all(std::span<const Dispatch> dispatches, WGPUQuerySetImpl* timestamps) {
  SubmissionBudget budget(device_.info().kind);
  uint32_t timestamp = 0;
  for (const Dispatch& dispatch : dispatches) {
    const CompiledKernel& kernel = WebGpuProgram::kernel_of(dispatch);
    const uint32_t params_offset = place_params(kernel, dispatch.params);
    BindGroup arguments =
        kernel.raw ? bind_raw(kernel, dispatch, params_offset) : bind(kernel, dispatch.buffers);
    launches_.emplace_back(Launch{kernel.pipeline.handle.get(), std::move(arguments), params_offset,
                                  dispatch.groups, timestamps, timestamp});
    timestamp += 2;
    if (budget.spend(dispatch.cost)) flush();
  }
  return flush();
}

}  // namespace weft::backend::webgpu
