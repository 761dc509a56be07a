#pragma once

#ifdef __MINGW32__
#include <cxxabi.h>
extern "C" void* __dso_handle;
#else
#include <utility>
#endif

namespace weft {

/// This thread's `T`, one for each `Tag`. Use it for any thread-local that has a destructor.
/// Unlike a plain one, it is made again if the destructor of a static object still needs it.
template <class T, class Tag = T>
T& per_thread() {
  thread_local T* object = nullptr;
  if (object != nullptr) return *object;
  object = new T();
#ifdef __MINGW32__
  // MinGW frees a thread's variables before it runs their destructors (GCC bug 80816).
  abi::__cxa_thread_atexit([](void* own) { delete static_cast<T*>(own); }, object, &__dso_handle);
#else
  struct Owner {
    ~Owner() { delete std::exchange(object, nullptr); }
  };
  thread_local const Owner owner{};
#endif
  return *object;
}

}  // namespace weft
