#pragma once

// What holds for a model's files wherever they are kept.

#include <cstddef>
#include <span>
#include <string_view>

namespace weft::io {

std::string_view as_text(std::span<const std::byte> bytes);

/// Whether `name`, joined to a folder, stays below that folder on every platform.
bool stays_inside(std::string_view name);
void require_inside(std::string_view name);

/// Refuses a file that is empty, or a git-lfs pointer left in its place. `start` is its first
/// bytes.
void require_contents(std::string_view start, std::string_view source);

/// What to do about a model that lacks this file: empty, or a sentence after a space.
std::string_view advice_for_missing(std::string_view name);

}  // namespace weft::io
