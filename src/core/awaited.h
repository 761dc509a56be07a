#pragma once

// `Awaited<T>` is an atomic that threads sleep on, with `wait` and `notify_all`.

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace weft {

#if defined(__GLIBCXX__) && !defined(__linux__)

/// Where there is no futex, GCC's library loses a change that comes just before the sleep.
template <class T>
class Awaited : public std::atomic<T> {
 public:
  using std::atomic<T>::atomic;
  using std::atomic<T>::operator=;

  void wait(T old) const {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return this->load() != old; });
  }

  void notify_all() {
    const std::scoped_lock lock(mutex_);
    changed_.notify_all();
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
};

#else

template <class T>
using Awaited = std::atomic<T>;

#endif

}  // namespace weft
