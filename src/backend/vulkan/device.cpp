#include "backend/vulkan/device.h"

#include <algorithm>

#include "backend/exit.h"
#include "backend/host_clock.h"
#include "backend/quad_probe.h"
#include "backend/vulkan/dispatcher.h"
#include "backend/vulkan/resources.h"
#include "backend/vulkan/textures.h"
#include "backend/vulkan/transfers.h"
#include "core/format.h"
#include "core/os.h"

namespace weft::backend::vulkan {
namespace {

// Locks are taken in the order: a pool's, the queue's, then the timeline's or the one that the
// application shares.
class VulkanDevice final : public SharedDevice, public std::enable_shared_from_this<VulkanDevice> {
 public:
  VulkanDevice(Adapter adapter, std::optional<uint64_t> memory_cap)
      : context_(std::move(adapter)), memory_cap_(memory_cap) {}
  ~VulkanDevice() override { drain(); }

  /// Learns what only running a kernel can tell. It takes nothing from the memory that users count.
  void probe() {
    if (!may_have_quad_tiles(capabilities_.features)) return;
    Pool pool{context_.name(), std::nullopt, {.allocate = [this](uint64_t bytes) {
                return new_block(bytes, Placement::device);
              }}};
    VulkanBuffer scratch(quad_probe_bytes, shared_from_this(), pool.acquire(quad_probe_bytes));
    capabilities_.features.quad_tiles = has_quad_tiles(*this, scratch);
  }

  const DeviceInfo& info() const override { return context_.adapter().info; }
  const Capabilities& capabilities() const override { return capabilities_; }
  MemoryUsage memory() const override { return buffers_.usage(); }
  bool is_lost() const override { return context_.is_lost(); }

  std::shared_ptr<Buffer> allocate(uint64_t bytes) override {
    if (is_lost()) context_.check(VK_SUCCESS, "allocate memory");
    check_buffer_size(*this, bytes);
    return std::make_shared<VulkanBuffer>(bytes, shared_from_this(), buffers_.acquire(bytes));
  }

  void write(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) override {
    check_range(*this, "write", buffer, offset, bytes.size());
    const auto lock = queue_.lock();
    transfers_.write(VulkanBuffer::of(buffer), offset, bytes);
  }

  std::shared_ptr<Readback> read(Buffer& buffer, uint64_t offset, uint64_t bytes) override {
    check_range(*this, "read", buffer, offset, bytes);
    Pool::Lease target = downloads_.acquire(bytes);
    auto lock = queue_.lock();
    const Ticket ticket =
        transfers_.read(VulkanBuffer::of(buffer), offset, bytes, PooledAllocation::of(target));
    lock.unlock();
    return std::make_shared<VulkanReadback>(shared_from_this(), timeline_, queue_,
                                            std::move(target), bytes, ticket);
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
    const auto lock = queue_.lock();
    return dispatcher_.submit(dispatches);
  }

  std::vector<double> submit_timed(std::span<const Dispatch> dispatches) override {
    if (!info().has(feature::timestamps)) return host_clock_.time_each(dispatches);
    const auto lock = queue_.lock();
    return dispatcher_.submit_timed(dispatches);
  }

  bool wait(Ticket ticket, std::chrono::nanoseconds timeout) override {
    queue_.start(ticket);
    return timeline_.wait(std::min(ticket, queue_.submitted()), timeout);
  }

  void synchronize() override { timeline_.wait(flush()); }

  std::optional<double> time_texture_copies(uint32_t side, uint32_t copies) override {
    const auto lock = queue_.lock();
    return TexturePair(context_, allocator_, timeline_, queue_, side).time_copies(copies);
  }

  const Handles& handles() const override { return context_.handles(); }
  weft::vulkan::TimelinePoint submit_queued() override { return {timeline_.semaphore(), flush()}; }

  void wait_for(const weft::vulkan::TimelinePoint& point) override {
    const auto lock = queue_.lock();
    queue_.wait_for(point);
  }

  std::shared_ptr<Buffer> borrow(const weft::vulkan::BufferInfo& buffer, uint64_t offset,
                                 uint64_t bytes) override {
    const Allocation borrowed = allocator_.borrow(buffer, offset);
    const auto lock = queue_.lock();
    queue_.follow_application();
    return std::make_shared<VulkanBuffer>(bytes, shared_from_this(), borrowed);
  }

  weft::vulkan::ExposedBuffer expose(Buffer& buffer, uint64_t offset, uint64_t bytes) override {
    const Allocation& allocation = VulkanBuffer::of(buffer);
    return {.buffer = allocation.buffer,
            .offset = allocation.offset + offset,
            .size = bytes,
            .address = allocation.address + offset,
            .ready = submit_queued()};
  }

 private:
  Ticket flush() {
    const auto lock = queue_.lock();
    return queue_.flush();
  }

  void drain() { timeline_.drain(queue_.submitted()); }

  std::unique_ptr<Block> new_block(uint64_t bytes, Placement placement) {
    // Blocks that a pool has dropped hold their memory until the work on them is done.
    if (timeline_.holds_retired()) synchronize();
    auto allocation = allocator_.try_allocate(bytes, placement);
    if (!allocation) return nullptr;
    return std::make_unique<PooledAllocation>(bytes, std::move(allocation), timeline_);
  }

  /// Only VK_EXT_memory_budget tells what other programs have left.
  std::function<uint64_t()> budget() {
    if (!context_.adapter().report.has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) return {};
    return [this] { return allocator_.available(); };
  }

  Context context_;
  Capabilities capabilities_ = context_.adapter().capabilities;
  std::optional<uint64_t> memory_cap_;
  Allocator allocator_{context_};
  Timeline timeline_{context_};
  Compiler compiler_{context_};

  Queue queue_{context_, allocator_, timeline_};
  Transfers transfers_{context_, allocator_, timeline_, queue_};
  HostClock host_clock_{*this};
  Dispatcher dispatcher_{context_, timeline_, queue_, compiler_.layout()};

  Pool buffers_{context_.name(),
                memory_capacity(info().memory_bytes, memory_cap_),
                {.allocate = [this](uint64_t bytes) { return new_block(bytes, Placement::device); },
                 .available = budget()}};
  Pool downloads_{
      format("The host, reading from {},", context_.name()),
      os::host_memory().total,
      {.allocate = [this](uint64_t bytes) { return new_block(bytes, Placement::download); },
       .available = [] { return os::host_memory().available; }}};
  ExitHook exit_hook_{[this] { drain(); }};
};

}  // namespace

std::shared_ptr<SharedDevice> open(Adapter adapter, const OpenOptions& options) {
  adapter.info.label = options.label;
  apply(Restrictions(options.restrictions), adapter);
  const std::shared_ptr<VulkanDevice> device(
      new VulkanDevice(std::move(adapter), options.memory_cap), [](const VulkanDevice* closed) {
        if (process_is_exiting()) return abandon(closed);
        delete closed;
      });
  device->probe();
  return device;
}

}  // namespace weft::backend::vulkan
