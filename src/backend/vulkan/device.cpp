#include "backend/vulkan/device.h"

#include <algorithm>
#include <mutex>

#include "backend/vulkan/dispatcher.h"
#include "backend/vulkan/exit.h"
#include "backend/vulkan/resources.h"
#include "backend/vulkan/transfers.h"
#include "core/format.h"
#include "core/os.h"

namespace weft::backend::vulkan {
namespace {

// Locks are taken in the order: a pool's, the queue's, the timeline's.
class VulkanDevice final : public Device, public std::enable_shared_from_this<VulkanDevice> {
 public:
  explicit VulkanDevice(Adapter adapter) : context_(std::move(adapter)) {}
  ~VulkanDevice() override { drain(); }

  const DeviceInfo& info() const override { return context_.adapter().info; }
  const Capabilities& capabilities() const override { return context_.adapter().capabilities; }
  MemoryUsage memory() const override { return buffers_.usage(); }

  std::shared_ptr<Buffer> allocate(uint64_t bytes) override {
    if (bytes > capabilities().max_buffer_bytes) {
      fail<MemoryError>(
          "{} is out of memory: {} asked in one buffer, and its largest is {}. Try a smaller type, "
          "or the device cpu.",
          info().id, format_bytes(bytes), format_bytes(capabilities().max_buffer_bytes));
    }
    return std::make_shared<VulkanBuffer>(bytes, shared_from_this(), buffers_.acquire(bytes));
  }

  void write(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) override {
    check_range("write", buffer, offset, bytes.size());
    const std::scoped_lock lock(queue_mutex_);
    transfers_.write(VulkanBuffer::of(buffer), offset, bytes);
  }

  std::shared_ptr<Readback> read(Buffer& buffer, uint64_t offset, uint64_t bytes) override {
    check_range("read", buffer, offset, bytes);
    Pool::Lease target = downloads_.acquire(bytes);
    std::unique_lock lock(queue_mutex_);
    const Ticket ticket =
        transfers_.read(VulkanBuffer::of(buffer), offset, bytes, PooledAllocation::of(target));
    lock.unlock();
    return std::make_shared<VulkanReadback>(shared_from_this(), timeline_, std::move(target), bytes,
                                            ticket);
  }

  std::vector<std::shared_ptr<Program>> compile(
      std::span<const lang::Kernel* const> kernels) override {
    std::vector<std::shared_ptr<Program>> programs;
    for (Pipeline& pipeline : compiler_.compile(kernels)) {
      programs.push_back(
          std::make_shared<VulkanProgram>(shared_from_this(), timeline_, std::move(pipeline)));
    }
    if (!programs.empty()) ExitHook::move_ahead_of_driver();
    return programs;
  }

  Ticket submit(std::span<const Dispatch> dispatches) override {
    const std::scoped_lock lock(queue_mutex_);
    return dispatcher_.submit(dispatches);
  }

  std::vector<double> submit_timed(std::span<const Dispatch> dispatches) override {
    const std::scoped_lock lock(queue_mutex_);
    return dispatcher_.submit_timed(dispatches);
  }

  bool wait(Ticket ticket, std::chrono::nanoseconds timeout) override {
    return timeline_.wait(std::min(ticket, queue_.submitted()), timeout);
  }

  void synchronize() override { timeline_.wait(flush()); }

 private:
  Ticket flush() {
    const std::scoped_lock lock(queue_mutex_);
    return queue_.flush();
  }

  void drain() { timeline_.drain(queue_.submitted()); }

  void check_range(std::string_view verb, const Buffer& buffer, uint64_t offset,
                   uint64_t bytes) const {
    if (offset > buffer.bytes() || bytes > buffer.bytes() - offset) {
      fail<ValueError>("{}: cannot {} {} bytes at offset {} of a buffer of {}.", info().id, verb,
                       bytes, offset, buffer.bytes());
    }
  }

  std::unique_ptr<Block> new_block(uint64_t bytes, Placement placement) {
    // Blocks that a pool has dropped hold their memory until the work on them is done.
    if (timeline_.holds_retired()) synchronize();
    auto allocation = allocator_.try_allocate(bytes, placement);
    if (!allocation) return nullptr;
    return std::make_unique<PooledAllocation>(bytes, std::move(allocation), timeline_);
  }

  Context context_;
  Allocator allocator_{context_};
  Timeline timeline_{context_};
  Compiler compiler_{context_};

  std::mutex queue_mutex_;
  Queue queue_{context_, allocator_, timeline_};
  Transfers transfers_{context_, allocator_, timeline_, queue_};
  Dispatcher dispatcher_{context_, timeline_, queue_, compiler_.layout()};

  Pool buffers_{info().id,
                memory_capacity(info().memory_bytes),
                {.allocate = [this](uint64_t bytes) { return new_block(bytes, Placement::device); },
                 .available = [this] { return allocator_.available(); }}};
  Pool downloads_{
      format("The host, reading from {},", info().id),
      os::host_memory().total,
      {.allocate = [this](uint64_t bytes) { return new_block(bytes, Placement::download); },
       .available = [] { return os::host_memory().available; }}};
  ExitHook exit_hook_{[this] { drain(); }};
};

}  // namespace

std::shared_ptr<Device> open(Adapter adapter) {
  return std::shared_ptr<VulkanDevice>(new VulkanDevice(std::move(adapter)),
                                       [](const VulkanDevice* device) {
                                         if (!process_is_exiting()) delete device;
                                       });
}

}  // namespace weft::backend::vulkan
