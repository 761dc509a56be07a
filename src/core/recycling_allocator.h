#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace weft {

/// Keeps some freed objects' memory for the thread's next ones. A model makes and frees thousands
/// of nodes for each token, and the C library would give their pages back to the system every time.
template <class T>
class RecyclingAllocator {
 public:
  using value_type = T;

  RecyclingAllocator() = default;
  template <class Other>
  explicit RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) {
    if (count != 1 || spare_.first == nullptr) return std::allocator<T>().allocate(count);
    return spare_.pop();
  }

  void deallocate(T* memory, size_t count) {
    if (count != 1 || spare_.room == 0) return std::allocator<T>().deallocate(memory, count);
    thread_local const Drain at_thread_exit{};
    spare_.first = new (memory) Link{spare_.first};
    --spare_.room;
  }

  friend bool operator==(const RecyclingAllocator&, const RecyclingAllocator&) = default;

 private:
  struct Link {
    Link* next;
  };

  /// It has no destructor, so objects that outlive the thread's own can still ask it for room.
  struct Spare {
    Link* first = nullptr;
#ifdef __MINGW32__
    size_t room = 0;  ///< There `Drain` would come after the thread's variables are gone.
#else
    size_t room = 16384;
#endif

    T* pop() {
      void* memory = first;
      first = first->next;
      ++room;
      return static_cast<T*>(memory);
    }
  };

  struct Drain {
    ~Drain() {
      while (spare_.first != nullptr) std::allocator<T>().deallocate(spare_.pop(), 1);
      spare_.room = 0;
    }
  };

  static thread_local Spare spare_;
};

template <class T>
thread_local typename RecyclingAllocator<T>::Spare RecyclingAllocator<T>::spare_;

}  // namespace weft
