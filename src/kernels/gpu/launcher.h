#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/rounding.h"
#include "kernels/lower.h"
#include "kernels/pages.h"
#include "lang/memory.h"

namespace weft::kernels::gpu {

using lang::Span;
using lang::Type;
using lang::Value;
using Values = std::vector<Value>;

/// The least power of two that is at least `count`, or `limit` if that is less.
uint32_t power_of_two_for(int64_t count, uint32_t limit);

inline Value word_constant(int64_t value) { return lang::constant(Type::u32, value); }
/// A size or stride that the kernel gets at run time. Negative ones wrap, as the arithmetic does.
inline Value word_param(int64_t value) { return lang::param(static_cast<uint32_t>(value)); }
/// The power of two nearest to `count`, which stands for its class of sizes in a problem's name.
int64_t size_class(int64_t count);
Value round_up_div(Value count, uint32_t divisor);

/// A grid of at least `groups` groups, within the device's limit along each axis.
std::array<uint32_t, 3> fold_grid(int64_t groups, uint32_t limit);

/// Meanings for `Launcher::shared_param`. Those from 0 up are an Expression's.
inline constexpr int window_param = -1;
inline constexpr int scale_param = -2;
inline constexpr int splits_param = -3;
inline constexpr int chunks_param = -4;

/// Collects the launches of one step, and binds what their kernels use.
class Launcher {
 public:
  Launcher(std::span<const Job> jobs, const backend::Capabilities& device, const Choices& choices);

  const lang::Features& features() const { return device_.features; }
  /// Threads in a group when nothing else decides.
  uint32_t default_threads() const { return features().max_threads >= 256 ? 256 : 128; }
  /// How many copies of a loop's body to make, where `wanted` would be best on a real GPU.
  uint32_t unroll(uint32_t wanted) const { return device_.prefers_short_code ? 1 : wanted; }
  /// Groups that keep every compute unit busy.
  int64_t compute_units() const;

  /// The number of the candidate to launch: `usual`, unless tuning says otherwise.
  size_t choose(std::string problem, std::vector<std::string> candidates, size_t usual);

  /// Whether a kernel that binds all of the job's buffers can bind one of scratch too.
  bool has_spare_binding() const;
  /// The number of a new buffer that lives for this step.
  int add_scratch(int64_t bytes);

  /// Traces a kernel, whose `body` gets the number of its group, from 0 to `groups`.
  void launch(std::string name, uint32_t threads, int64_t groups,
              const std::function<void(Value group)>& body);

  // For the kernel being traced:
  Span buffer(int number, DType dtype);
  Value scalar(int number, DType dtype) const;
  /// A parameter that is shared by all who ask for the same `meaning` and value.
  Value shared_param(int meaning, int64_t value);

  Lowering finish() { return std::move(lowering_); }

 private:
  const backend::Capabilities& device_;
  const Choices& choices_;
  std::map<int, PageRange> pages_;  ///< By buffer number.
  Lowering lowering_;
  std::map<std::pair<int, int64_t>, int> param_names_;
};

}  // namespace weft::kernels::gpu
