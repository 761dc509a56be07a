#include "custom/shader/interface.h"

#include <algorithm>
#include <tuple>

#include "core/format.h"

namespace weft::custom::shader {
namespace {

/// Past any device's limits, and small enough that sums of sizes do not wrap.
constexpr uint64_t absurd_bytes = uint64_t{1} << 40;
/// Longer lists are cut short in messages.
constexpr size_t max_fields_shown = 16;

auto place_of(const Binding& binding) {
  return std::tuple(binding.kind == Kind::push_constants, binding.group, binding.number);
}

bool is_storage(Kind kind) { return lang::RawBinding{kind}.is_storage(); }

std::string list_fields(const Layout& layout) {
  if (layout.fields.size() > max_fields_shown)
    return weft::format("({} numbers)", layout.fields.size());
  std::vector<std::string> names;
  names.reserve(layout.fields.size());
  for (const Field& field : layout.fields) names.emplace_back(weft::to_string(field.dtype));
  return weft::format("({})", join(names));
}

}  // namespace

Layout Layout::scalar(std::optional<DType> dtype, uint64_t bytes) {
  Layout layout{.bytes = bytes, .alignment = bytes, .dtype = dtype, .has_unnamed_scalars = !dtype};
  if (dtype) layout.fields.push_back({0, *dtype});
  return layout;
}

Layout Layout::repeated(std::optional<uint64_t> count, uint64_t element_stride) const {
  Layout array{.alignment = alignment, .dtype = dtype, .has_unnamed_scalars = has_unnamed_scalars};
  element_stride = std::max<uint64_t>(element_stride, 1);
  if (!count) {
    array.stride = element_stride;
    return array;
  }
  array.bytes = *count > absurd_bytes / element_stride ? absurd_bytes : *count * element_stride;
  for (uint64_t i = 0; i < *count && array.is_listed(); ++i) array.place(*this, i * element_stride);
  return array;
}

void Layout::place(const Layout& member, uint64_t offset) {
  if (bytes == 0 && stride == 0) dtype = member.dtype;
  if (dtype != member.dtype) dtype.reset();
  bytes = std::min(std::max(bytes, offset + member.bytes), absurd_bytes);
  stride = member.stride;
  alignment = std::max(alignment, member.alignment);
  has_unnamed_scalars |= member.has_unnamed_scalars;
  if (!is_listed()) return;
  for (const Field& field : member.fields) fields.push_back({offset + field.offset, field.dtype});
}

void FieldCount::add(const Layout& layout) {
  constexpr size_t most = 1 << 23;
  count_ += layout.fields.size();
  if (count_ > most) fail<ValueError>("its types have over {} numbers in all. Use fewer.", most);
}

void Interface::add(Binding binding) {
  const auto at = std::ranges::lower_bound(bindings, place_of(binding), {}, place_of);
  if (at == bindings.end() || place_of(*at) != place_of(binding)) {
    bindings.insert(at, std::move(binding));
    return;
  }
  if (!is_storage(at->kind) || !is_storage(binding.kind)) {
    fail<ValueError>("'{}' and '{}' have the same binding, which only storage buffers may share.",
                     at->name, binding.name);
  }
  if (binding.kind == Kind::read_write) at->kind = Kind::read_write;
  // Any array may be the one that both views are meant for.
  at->layout = Layout::scalar(std::nullopt, 1).repeated(std::nullopt, 1);
}

bool Interface::is_flat() const {
  return std::ranges::all_of(bindings, [](const Binding& binding) {
    constexpr uint32_t bindings_in_any_group = 640;
    return binding.group == 0 && binding.number < bindings_in_any_group;
  });
}

uint32_t Interface::flat_number(uint32_t group, uint32_t number) const {
  if (is_flat()) return number;
  const auto at = std::ranges::find(bindings, std::tuple(false, group, number), place_of);
  return static_cast<uint32_t>(at - bindings.begin());
}

size_t choose_entry_point(std::span<const std::string> names, std::string_view wanted) {
  if (names.empty()) fail<ValueError>("it has no compute entry point. Give it one.");
  if (wanted.empty() && names.size() == 1) return 0;
  if (wanted.empty()) {
    fail<ValueError>("it has several entry points: {}. Choose one with entry_point.", join(names));
  }
  const auto found = std::ranges::find(names, wanted);
  if (found == names.end()) {
    fail<ValueError>("it has no entry point '{}'. It has: {}.", wanted, join(names));
  }
  return static_cast<size_t>(found - names.begin());
}

std::string to_string(const Binding& binding) {
  const Layout& layout = binding.layout;
  if (!is_storage(binding.kind)) return weft::format("{}: {}", binding.name, list_fields(layout));
  const uint64_t element_bytes = layout.dtype ? itemsize(*layout.dtype) : 1;
  return weft::format("{}: {}{}[{}]", binding.name,
                      binding.kind == Kind::read_write ? "writable " : "",
                      layout.dtype ? weft::to_string(*layout.dtype) : "bytes",
                      layout.stride == 0 ? std::to_string(layout.bytes / element_bytes) : "");
}

}  // namespace weft::custom::shader
