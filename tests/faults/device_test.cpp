// A failure at each call of a back end in turn.

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "backend/loss.h"
#include "faults/workloads.h"
#include "ops/internals.h"
#include "support/spied_device.h"

namespace weft::testing {
namespace {

enum class Failure : uint8_t {
  memory,      ///< The call has no effect.
  refusal,     ///< The same, but a DeviceError.
  part_way,    ///< A submission stops after its first dispatch.
  afterwards,  ///< A submission is done, and then fails.
  loss
};

class FaultyDevice final : public SpiedDevice {
 public:
  FaultyDevice(std::shared_ptr<backend::Device> inner, Failure failure, int calls_to_pass)
      : SpiedDevice(std::move(inner)), failure_(failure), calls_to_pass_(calls_to_pass) {}

  bool has_failed() const { return calls_to_pass_ < 0; }
  bool is_lost() const override { return failure_ == Failure::loss && has_failed(); }
  bool holds_programs() const {
    return !std::ranges::all_of(programs_, [](const auto& each) { return each.expired(); });
  }

  std::shared_ptr<backend::Buffer> allocate(uint64_t bytes) override {
    count_call();
    return SpiedDevice::allocate(bytes);
  }
  void write(backend::Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) override {
    count_call();
    SpiedDevice::write(buffer, offset, bytes);
  }
  std::shared_ptr<backend::Readback> read(backend::Buffer& buffer, uint64_t offset,
                                          uint64_t bytes) override {
    count_call();
    return std::make_shared<Read>(*this, SpiedDevice::read(buffer, offset, bytes));
  }
  std::vector<std::shared_ptr<backend::Program>> compile(
      std::span<const lang::Kernel* const> kernels) override {
    count_call();
    auto programs = SpiedDevice::compile(kernels);
    programs_.insert(programs_.end(), programs.begin(), programs.end());
    return programs;
  }
  backend::Ticket submit(std::span<const backend::Dispatch> dispatches) override {
    if (!fails_only_submissions()) {
      count_call();
    } else if (calls_to_pass_-- == 0) {
      SpiedDevice::submit(failure_ == Failure::part_way ? dispatches.first(1) : dispatches);
      throw MemoryError("injected");
    }
    return SpiedDevice::submit(dispatches);
  }

  bool fails_only_submissions() const {
    return failure_ == Failure::part_way || failure_ == Failure::afterwards;
  }

 private:
  /// It is first asked too early, as on a GPU.
  class Read final : public backend::Readback {
   public:
    Read(FaultyDevice& device, std::shared_ptr<backend::Readback> inner)
        : device_(device), inner_(std::move(inner)) {}

    bool ready() override {
      device_.count_call();
      return std::exchange(was_asked_, true);
    }
    std::span<const std::byte> wait() override {
      device_.count_call();
      return inner_->wait();
    }

   private:
    FaultyDevice& device_;
    std::shared_ptr<backend::Readback> inner_;
    bool was_asked_ = false;
  };

  void count_call() {
    if (fails_only_submissions()) return;
    const bool is_due = calls_to_pass_-- == 0;
    if (is_lost()) backend::fail_lost("faulty", "work");
    if (!is_due) return;
    if (failure_ == Failure::refusal) throw DeviceError("injected");
    throw backend::NothingQueued("injected");
  }

  Failure failure_;
  std::atomic<int> calls_to_pass_;
  std::vector<std::weak_ptr<backend::Program>> programs_;
};

bool is_allowed(Outcome outcome, Failure failure) {
  if (failure == Failure::loss) return outcome == Outcome::device_lost;
  if (outcome == Outcome::update_lost) return failure != Failure::memory;
  return outcome == Outcome::right;
}

/// Gives the number of calls that were failed.
int fail_each_call(const Workload& workload, bool as_gpu, Failure failure) {
  for (int call = 0;; ++call) {
    CAPTURE(call);
    const auto faulty = std::make_shared<FaultyDevice>(
        as_gpu ? backend::cpu::open_simulated_gpu({.max_threads = 256}) : backend::cpu::open(),
        failure, call);
    const Outcome outcome = run_with_retries(workload, Internals::adopt(faulty));
    CAPTURE(outcome);
    CHECK(faulty->memory().used == 0);
    CHECK_FALSE(faulty->holds_programs());
    if (!faulty->has_failed()) {
      CHECK(outcome == Outcome::right);
      return call;
    }
    CHECK(is_allowed(outcome, failure));
  }
}

TEST_CASE("a failure at any call of the back end leaks nothing and gives no wrong number") {
  using enum Failure;
  for (const Workload& workload : workloads()) {
    for (const bool as_gpu : {false, true}) {
      // The interpreter would take a minute.
      if (as_gpu && workload.name == "generation") continue;
      for (const Failure failure : {memory, refusal, part_way, afterwards, loss}) {
        INFO(workload.name, as_gpu ? " on a GPU, failure " : " on the CPU, failure ", failure);
        CHECK(fail_each_call(workload, as_gpu, failure) > 0);
      }
    }
  }
}

}  // namespace
}  // namespace weft::testing
