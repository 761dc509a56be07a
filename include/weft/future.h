#pragma once

// Calls that return at once, while another thread plans, compiles, runs and waits.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/pipeline.h"

namespace weft {

/// An infinite one is no limit.
using Timeout = std::chrono::duration<double>;

/// For calls that name no timeout. It is 30 s at first.
Timeout default_timeout();
void set_default_timeout(Timeout timeout);

/// Work on another thread. Copies share it, and threads may share one. The work owns all that it
/// uses until it ends, so nothing is freed early by a timeout, by `cancel` or by dropping this.
class Task {
 public:
  /// Whether `get` would return or raise without waiting.
  bool ready() const;
  /// Waits until it is ready, and tells whether it is.
  bool wait(Timeout timeout) const;
  /// Makes `get` raise Cancelled, unless it is ready already. Work that has begun runs to its end.
  /// It tells whether the task is now cancelled.
  bool cancel() const;

 protected:
  Task(std::string name, std::function<void()> work, std::optional<Timeout> timeout);
  void finish(std::optional<Timeout> timeout) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

/// A task with a result.
template <class T>
class Future : public Task {
 public:
  /// Runs `work` on another thread. `name` is for messages.
  Future(std::string name, std::function<T()> work, std::optional<Timeout> timeout = {})
      : Future(std::move(name), std::move(work), timeout, std::make_shared<std::optional<T>>()) {}

  /// Waits for the result, or raises what the work raised. After `timeout`, by default the call's,
  /// it raises TimeoutError: the work goes on, and `get` may be called again.
  T get(std::optional<Timeout> timeout = {}) const {
    finish(timeout);
    return result_->value();
  }

 private:
  Future(std::string name, std::function<T()> work, std::optional<Timeout> timeout,
         const std::shared_ptr<std::optional<T>>& result)
      : Task(
            std::move(name), [result, work = std::move(work)] { *result = work(); }, timeout),
        result_(result) {}

  std::shared_ptr<std::optional<T>> result_;
};

struct AsyncOptions {
  std::optional<Device> device = {};
  std::optional<Timeout> timeout = {};
};

/// `registry::call`, ready once the device has computed the result. An unknown name raises here,
/// and all else from `get`.
Future<registry::Value> call_async(std::string_view name, registry::Values positional,
                                   registry::NamedValues named = {},
                                   const AsyncOptions& options = {});
Future<registry::Value> call_async(const Pipeline& pipeline, registry::Values inputs,
                                   registry::NamedValues named = {},
                                   const AsyncOptions& options = {});

/// Computes the arrays together and copies them to the host. Each read is ready.
Future<std::vector<PendingRead>> read_async(std::vector<Array> arrays,
                                            std::optional<Timeout> timeout = {});

}  // namespace weft
