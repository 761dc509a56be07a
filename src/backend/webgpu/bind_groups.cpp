#include "backend/webgpu/bind_groups.h"

#include <algorithm>
#include <string_view>

namespace weft::backend::webgpu {
namespace {

/// Several steps of a large model, whose temporaries take turns in a few buffers.
constexpr size_t capacity = 8192;

}  // namespace

size_t BindGroups::Hash::operator()(const Parts& parts) const {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(parts));
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

BindGroup BindGroups::find(const Parts& parts) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(parts);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.group;
}

void BindGroups::insert(const Parts& parts, BindGroup group) {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= capacity) {
    std::erase_if(entries_,
                  [&](const auto& entry) { return uses_ - entry.second.last_use >= capacity / 2; });
  }
  entries_[parts] = {std::move(group), ++uses_};
}

void BindGroups::forget(const void* part) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_,
                [&](const auto& entry) { return std::ranges::count(entry.first, part) > 0; });
}

void BindGroups::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

}  // namespace weft::backend::webgpu
