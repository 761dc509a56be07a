#pragma once
// What keeps a template from taking all memory. Every fault here is a ValueError.

#include <cstddef>
#include <string_view>
#include <utility>

namespace weft::text::jinja {

/// Throws past the most bytes that one value, or the output, may take.
void check_size(size_t bytes);

/// Counts memory against the bound on all that this thread's template holds at once.
class Claim {
 public:
  Claim() = default;
  explicit Claim(size_t bytes) { add(bytes); }
  Claim(Claim&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  ~Claim();

  void add(size_t bytes);

 private:
  size_t bytes_ = 0;
};

/// As `text.find(part)`, which may take quadratic time, but under the time limit.
size_t search(std::string_view text, std::string_view part);

}  // namespace weft::text::jinja
