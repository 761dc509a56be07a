// The only file of this folder with threads.

#include "weft/future.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/format.h"
#include "core/shutdown.h"
#include "ops/autocast.h"
#include "registry/definition.h"
#include "weft/autocast.h"

namespace weft {

struct Task::State {
  /// The first outcome stands.
  void end(std::exception_ptr raised, bool by_cancelling) {
    const std::scoped_lock lock(mutex);
    if (std::exchange(has_ended, true)) return;
    error = std::move(raised);
    was_cancelled = by_cancelling;
    ended.notify_all();
  }

  /// Whoever takes the work runs it or drops it.
  std::function<void()> take_work() {
    const std::scoped_lock lock(mutex);
    return std::exchange(work, nullptr);
  }

  void run() {
    std::exception_ptr raised;
    try {
      const std::function<void()> taken = take_work();
      if (!taken) return;
      taken();
    } catch (...) {
      raised = std::current_exception();
    }
    end(raised, false);
  }

  std::string name;
  Timeout timeout{};
  std::mutex mutex;
  std::condition_variable ended;
  std::function<void()> work;
  bool has_ended = false;
  bool was_cancelled = false;
  std::exception_ptr error;
};

namespace {

using namespace std::chrono_literals;

std::atomic<double> usual_timeout_seconds = 30;

/// Workers mostly wait for a device, so there may be more of them than cores.
constexpr size_t max_workers = 32;
constexpr auto idle_lifetime = 2s;
constexpr auto patience_at_exit = 5s;
/// A longer wait could overflow the clock.
constexpr Timeout longest_wait = 24h * 365 * 10;

Timeout checked(Timeout timeout) {
  if (timeout.count() >= 0) return timeout;
  fail<ValueError>("the timeout is {} s. Give 0 or more, or infinity for none.", timeout.count());
}

/// Threads that start as they are needed, so that work that is stuck holds up no other. It is
/// never destroyed, since they may outlive `main`.
class Workers {
 public:
  static Workers& instance() {
    static auto* const workers = [] {
      std::atexit([] { instance().pause(); });
      return new Workers;
    }();
    return *workers;
  }

  void submit(const std::string& name, std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (threads_ < max_workers && threads_ <= busy_ + queue_.size()) add_thread(name);
    queue_.push_back(std::move(task));
    is_paused_ = false;
    changed_.notify_all();
  }

  /// Starts no more work until the next is submitted, and gives what is running some time to leave
  /// the drivers before the process tears those down.
  void pause() {
    if (os::other_threads_were_ended()) return;
    std::unique_lock lock(mutex_);
    if (std::exchange(is_paused_, true)) return;
    changed_.wait_for(lock, patience_at_exit, [this] { return busy_ == 0; });
  }

 private:
  /// If the system has no thread to give, the task waits for one of those that are running.
  void add_thread(const std::string& task) {
    try {
      std::thread([this] { serve(); }).detach();
      ++threads_;
    } catch (const std::system_error& error) {
      if (threads_ > 0) return;
      fail<MemoryError>(
          "{}: no thread could start: {}. Free memory, or raise the limit on threads.", task,
          error.what());
    }
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (
        changed_.wait_for(lock, idle_lifetime, [this] { return !is_paused_ && !queue_.empty(); })) {
      std::function<void()> task = std::move(queue_.front());
      queue_.pop_front();
      ++busy_;
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      --busy_;
      if (is_paused_) changed_.notify_all();
    }
    --threads_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  size_t threads_ = 0;
  size_t busy_ = 0;
  bool is_paused_ = false;
};

/// The objects of the thread that calls `exit` are destroyed before any static one. A function
/// given to `atexit` comes too late for the statics that workers made after it.
struct PauseAtExit {
  ~PauseAtExit() { Workers::instance().pause(); }
};

const std::thread::id first_thread = std::this_thread::get_id();

/// `result`, once the devices have computed its arrays.
registry::Value computed(registry::Value result) {
  const std::vector<Array> arrays = registry::arrays_within(result);
  eval(arrays);
  for (const Array& array : arrays) array.device().synchronize();
  return result;
}

}  // namespace

Timeout default_timeout() { return Timeout(usual_timeout_seconds.load()); }
void set_default_timeout(Timeout timeout) { usual_timeout_seconds = checked(timeout).count(); }

Task::Task(std::string name, std::function<void()> work, std::optional<Timeout> timeout)
    : state_(std::make_shared<State>()) {
  state_->name = std::move(name);
  state_->timeout = checked(timeout.value_or(default_timeout()));
  state_->work = [work = std::move(work), dtype = ops::autocast_type()] {
    const Autocast as_in_the_caller(dtype);
    work();
  };
  if (std::this_thread::get_id() == first_thread) {
    thread_local const PauseAtExit pause_at_exit;
  }
  Workers::instance().submit(state_->name, [state = state_] { state->run(); });
}

bool Task::ready() const { return wait(Timeout::zero()); }

bool Task::wait(Timeout timeout) const {
  std::unique_lock lock(state_->mutex);
  return state_->ended.wait_for(lock, std::min(checked(timeout), longest_wait),
                                [this] { return state_->has_ended; });
}

bool Task::cancel() const {
  const std::function<void()> dropped = state_->take_work();
  state_->end(std::make_exception_ptr(Cancelled(state_->name + ": it was cancelled.")), true);
  return state_->was_cancelled;
}

void Task::finish(std::optional<Timeout> timeout) const {
  const Timeout limit = timeout.value_or(state_->timeout);
  if (!wait(limit)) {
    fail<TimeoutError>("{}: no result after {} s. The work goes on: wait again, or cancel it.",
                       state_->name, limit.count());
  }
  if (state_->error) std::rethrow_exception(state_->error);
}

Future<registry::Value> call_async(std::string_view name, registry::Values positional,
                                   registry::NamedValues named, const AsyncOptions& options) {
  const auto work = [operation = registry::get(name), positional = std::move(positional),
                     named = std::move(named), device = options.device] {
    return computed(operation(positional, named, device));
  };
  return {std::string(name), work, options.timeout};
}

Future<registry::Value> call_async(const Pipeline& pipeline, registry::Values inputs,
                                   registry::NamedValues named, const AsyncOptions& options) {
  const auto work = [pipeline, inputs = std::move(inputs), named = std::move(named),
                     device = options.device] { return computed(pipeline(inputs, named, device)); };
  return {"Pipeline", work, options.timeout};
}

Future<std::vector<PendingRead>> read_async(std::vector<Array> arrays,
                                            std::optional<Timeout> timeout) {
  const auto work = [arrays = std::move(arrays)] {
    eval(arrays);
    std::vector<PendingRead> reads;
    reads.reserve(arrays.size());
    for (const Array& array : arrays) reads.push_back(array.read_async());
    for (const PendingRead& read : reads) read.bytes();
    return reads;
  };
  return {"read_async", work, timeout};
}

}  // namespace weft
