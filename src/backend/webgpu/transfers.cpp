#include "backend/webgpu/transfers.h"

#include <algorithm>
#include <bit>

#include "backend/webgpu/compiler.h"
#include "core/format.h"
#include "core/rounding.h"
#include "lang/memory.h"

namespace weft::backend::webgpu {
namespace {

constexpr uint64_t word_bytes = 4;

class DownloadBuffer final : public Block {
 public:
  DownloadBuffer(uint64_t bytes, GpuBuffer buffer) : Block(bytes), buffer_(std::move(buffer)) {}

  static WGPUBufferImpl* of(const Pool::Lease& lease) {
    return static_cast<const DownloadBuffer&>(*lease).buffer_.get();
  }

 private:
  GpuBuffer buffer_;
};

std::unique_ptr<Block> new_download_buffer(Gpu& gpu, uint64_t bytes) {
  GpuBuffer buffer = gpu.create_buffer(bytes, Usage::download);
  return buffer ? std::make_unique<DownloadBuffer>(bytes, std::move(buffer)) : nullptr;
}

class EmptyRead final : public Readback {
 public:
  bool ready() override { return true; }
  std::span<const std::byte> wait() override { return {}; }
};

/// Its params are the index of a word, the bits to keep of it, and the bits to set.
lang::Kernel trace_patch(const lang::Features& features) {
  const auto body = [] {
    const lang::Value index = lang::param(0);
    const lang::Value kept = lang::param(0);
    const lang::Value bits = lang::param(0);
    const auto words = lang::Span::buffer(0, u32);
    words.store(index, (words.load(index) & kept) | bits);
  };
  return lang::trace("patch_word", features, 1, body).kernel;
}

}  // namespace

struct Transfers::Download {
  Pool::Lease buffer;
  std::unique_ptr<Mapping> mapping;
};

class Transfers::PendingRead final : public Readback {
 public:
  PendingRead(std::shared_ptr<Device> owner, Gpu& gpu, std::shared_ptr<Download> download,
              size_t skipped, size_t bytes)
      : owner_(std::move(owner)),
        gpu_(gpu),
        download_(std::move(download)),
        skipped_(skipped),
        bytes_(bytes) {}

  bool ready() override {
    if (!download_->mapping->settled()) gpu_.finished();
    return download_->mapping->settled();
  }
  std::span<const std::byte> wait() override {
    return download_->mapping->wait().subspan(skipped_, bytes_);
  }

 private:
  std::shared_ptr<Device> owner_;
  Gpu& gpu_;
  std::shared_ptr<Download> download_;
  size_t skipped_;
  size_t bytes_;
};

Transfers::Transfers(Device& device, Gpu& gpu, Queue& queue, Dispatcher& dispatcher,
                     BindGroups& bind_groups)
    : device_(device),
      gpu_(gpu),
      queue_(queue),
      dispatcher_(dispatcher),
      bind_groups_(bind_groups),
      downloads_(weft::format("The host, reading from {},", device.info().id), std::nullopt,
                 {.allocate = [&gpu](uint64_t bytes) { return new_download_buffer(gpu, bytes); }}) {
}

void Transfers::write(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) {
  const Range& range = WebGpuBuffer::range_of(buffer);
  const size_t head = std::min<uint64_t>(round_up(offset, word_bytes) - offset, bytes.size());
  const size_t body = (bytes.size() - head) / word_bytes * word_bytes;
  write_within_word(buffer, offset, bytes.first(head));
  queue_.write(range.buffer(), range.offset() + offset + head, bytes.subspan(head, body));
  write_within_word(buffer, offset + head + body, bytes.subspan(head + body));
}

void Transfers::write_within_word(Buffer& buffer, uint64_t offset,
                                  std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const uint64_t skipped = offset % word_bytes;
  std::array<std::byte, word_bytes> word{};
  std::ranges::copy(bytes, &word[skipped]);

  // The rest of the last word is padding, so the usual upload of an odd size needs no kernel.
  if (skipped == 0 && offset + bytes.size() == buffer.bytes()) {
    const Range& range = WebGpuBuffer::range_of(buffer);
    queue_.write(range.buffer(), range.offset() + offset, word);
    return;
  }
  const uint32_t changed = ((1U << (8 * bytes.size())) - 1) << (8 * skipped);
  const std::array params{static_cast<uint32_t>(offset / word_bytes), ~changed,
                          std::bit_cast<uint32_t>(word)};
  const std::array buffers{&buffer};
  dispatcher_.submit(
      std::array{Dispatch{.program = &patch_program(), .buffers = buffers, .params = params}});
}

const Program& Transfers::patch_program() {
  const std::scoped_lock lock(mutex_);
  if (!patch_) {
    const lang::Kernel kernel = trace_patch(device_.capabilities().features);
    patch_ = std::make_unique<WebGpuProgram>(
        compile_kernels(gpu_, device_.info(), std::array{&kernel}).at(0), nullptr, bind_groups_);
  }
  return *patch_;
}

std::shared_ptr<Readback> Transfers::read(WGPUBufferImpl* buffer, uint64_t offset, uint64_t bytes,
                                          std::shared_ptr<Device> owner) {
  if (bytes == 0) return std::make_shared<EmptyRead>();
  forget_settled();
  const uint64_t skipped = offset % word_bytes;
  const uint64_t copied = round_up(skipped + bytes, word_bytes);
  const auto download = std::make_shared<Download>(Download{downloads_.acquire(copied)});
  WGPUBufferImpl* target = DownloadBuffer::of(download->buffer);
  const Ticket ticket =
      queue_.submit(std::array<Command, 1>{CopyBuffer{buffer, offset - skipped, copied, target}});
  download->mapping = gpu_.map(target, copied, ticket);

  const std::scoped_lock lock(mutex_);
  unsettled_.push_back(download);
  return std::make_shared<PendingRead>(std::move(owner), gpu_, download, skipped, bytes);
}

void Transfers::forget_settled() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(unsettled_, [](const auto& download) { return download->mapping->settled(); });
}

}  // namespace weft::backend::webgpu
