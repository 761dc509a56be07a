#include "kernels/gpu/launcher.h"

#include <algorithm>
#include <bit>

#include "core/find_or_add.h"
#include "core/format.h"

namespace weft::kernels::gpu {
namespace {

/// Parameter names below this are the words of scalars.
constexpr int first_shared_name = 1 << 16;
/// A mid-range card's, for drivers that do not say.
constexpr int64_t assumed_compute_units = 32;

}  // namespace

std::array<uint32_t, 3> fold_grid(int64_t groups, uint32_t limit) {
  const int64_t layers = divide_up(groups, int64_t{limit} * limit);
  const int64_t rows = divide_up(groups, layers * limit);
  if (layers > limit) {
    fail<ValueError>(
        "a kernel needs {} groups, more than the device's grid holds. Use smaller arrays.", groups);
  }
  return {static_cast<uint32_t>(divide_up(groups, layers * rows)), static_cast<uint32_t>(rows),
          static_cast<uint32_t>(layers)};
}

uint32_t power_of_two_for(int64_t count, uint32_t limit) {
  return std::bit_ceil(static_cast<uint32_t>(std::clamp<int64_t>(count, 1, limit)));
}

int64_t size_class(int64_t count) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count + count * 2 / 5)));
}

Value round_up_div(Value count, uint32_t divisor) { return (count + (divisor - 1)) / divisor; }

Launcher::Launcher(std::span<const Job> jobs, const backend::Capabilities& device,
                   const Choices& choices)
    : device_(device), choices_(choices), pages_(touched_pages(jobs, page_bytes(device))) {}

int64_t Launcher::compute_units() const {
  return device_.compute_units > 0 ? device_.compute_units : assumed_compute_units;
}

size_t Launcher::choose(std::string problem, std::vector<std::string> candidates, size_t usual) {
  size_t taken = choices_.forced.value_or(usual) % candidates.size();
  if (const auto winner = choices_.winners.find(problem);
      !choices_.forced && winner != choices_.winners.end()) {
    const auto found = std::ranges::find(candidates, winner->second);
    if (found != candidates.end()) taken = static_cast<size_t>(found - candidates.begin());
  }
  lowering_.choice = {std::move(problem), std::move(candidates), taken};
  return taken;
}

bool Launcher::has_spare_binding() const {
  size_t bindings = 0;
  for (const auto& [buffer, range] : pages_) bindings += range.last - range.first + 1;
  return bindings < features().max_buffers;
}

int Launcher::add_scratch(int64_t bytes) {
  lowering_.scratch_bytes.push_back(bytes);
  const int number = pages_.rbegin()->first + 1;
  pages_[number] = {0, page_count(bytes, page_bytes(device_)) - 1};
  return number;
}

void Launcher::launch(std::string name, uint32_t threads, int64_t groups,
                      const std::function<void(Value group)>& body) {
  Launch& made = lowering_.launches.emplace_back();
  made.groups = fold_grid(groups, features().max_groups);
  param_names_.clear();
  lang::Traced traced = lang::trace(std::move(name), features(), threads, [&] {
    if (made.groups[0] == groups) return body(lang::group_index());
    const Value row = lang::group_index(2) * lang::param(made.groups[1]) + lang::group_index(1);
    const Value group = row * lang::param(made.groups[0]) + lang::group_index(0);
    lang::when(group < word_param(groups), [&] { body(group); });
  });
  made.kernel = std::move(traced.kernel);
  made.params = std::move(traced.params);
  for (size_t param = 0; param < made.params.size(); ++param) {
    const int word = traced.param_names[param];
    if (word >= 0 && word < first_shared_name) made.scalars.push_back({param, word});
  }
}

Span Launcher::buffer(int number, DType dtype) {
  std::vector<BufferPage>& bound = lowering_.launches.back().buffers;
  const PageRange range = pages_.at(number);
  std::vector<int> bindings;
  for (BufferPage page{number, range.first}; page.page <= range.last; ++page.page) {
    bindings.push_back(find_or_add(bound, page));
  }
  // The planner leaves room for one page of scratch, and a large sort needs more.
  if (bound.size() > features().max_buffers) {
    fail<MemoryError>(
        "one sum, sort or lookup here spans more than the {} buffers of {} that the device binds "
        "at a time. Work on the array in pieces, or in a narrower type.",
        features().max_buffers, format_bytes(page_bytes(device_)));
  }
  return Span::paged(bindings, range.first, page_bytes(device_), dtype);
}

Value Launcher::scalar(int number, DType dtype) const {
  const Type type = lang::compute_type(dtype);
  const Value low = lang::named_param(2 * number, 0);
  if (itemsize(dtype) == 8) return lang::join(type, low, lang::named_param(2 * number + 1, 0));
  return type == Type::boolean ? low != 0 : lang::bitcast(low, type);
}

Value Launcher::shared_param(int meaning, int64_t value) {
  const int next = first_shared_name + static_cast<int>(param_names_.size());
  const int name = param_names_.try_emplace({meaning, value}, next).first->second;
  return lang::named_param(name, static_cast<uint32_t>(value));
}

}  // namespace weft::kernels::gpu
