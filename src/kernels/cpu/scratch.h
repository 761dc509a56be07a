#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::kernels::cpu {

/// Memory from a stack that each thread keeps, so that a kernel allocates only the first time it
/// runs. What is taken is uninitialised, starts on a cache line and lives as long as this object.
/// Take only from the thread's newest Scratch.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <class T = std::byte>
  T* take(int64_t count) {
    return static_cast<T*>(take_bytes(static_cast<size_t>(count) * sizeof(T)));
  }

 private:
  struct Stack;
  void* take_bytes(size_t bytes);

  Stack& stack_;
  size_t block_;
  size_t used_;
};

}  // namespace weft::kernels::cpu
