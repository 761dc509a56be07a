// The C and C++ libraries are built without exceptions, which saves their clean-up code and leaves
// them `abort` for a size that is out of range. Here those failures become errors again.

#include <emscripten/em_macros.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <new>

#include "weft/error.h"

extern "C" EM_IMPORT(parse_number) double js_parse_number(const char* text, size_t bytes);

namespace {

void* or_throw(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* operator new(size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  void* memory = nullptr;
  return posix_memalign(&memory, static_cast<size_t>(alignment), bytes) == 0 ? memory : nullptr;
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
void* operator new(size_t bytes) { return or_throw(std::malloc(bytes)); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return or_throw(operator new(bytes, alignment, std::nothrow));
}

extern "C" {

void abort() { throw weft::ValueError("a size or a position is out of range for WebAssembly."); }

// The library's own forms of these two bring 15 KB of printf and long double with them.

void abort_message(const char* /*pattern*/, ...) { __builtin_trap(); }

double __wrap_strtod(const char* text, char** end) {
  const size_t bytes = std::strlen(text);
  const double number = js_parse_number(text, bytes);
  if (end != nullptr) *end = const_cast<char*>(text) + (std::isnan(number) ? 0 : bytes);
  return number;
}

}  // extern "C"
