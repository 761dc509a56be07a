#pragma once

// What holds for a model's files wherever they are kept.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weft::io {

std::string_view as_text(std::span<const std::byte> bytes);

/// Whether `name`, joined to a folder, stays below that folder on every platform.
bool stays_inside(std::string_view name);
void require_inside(std::string_view name);

/// Refuses a file that is empty, or a git-lfs pointer left in its place. `start` is its first
/// bytes.
void require_contents(std::string_view start, std::string_view source);

/// Refuses a text file of `bytes` that is larger than any model's, before it is read.
void check_text_size(uint64_t bytes, std::string_view source);

/// UTF-16, without its byte order mark, as UTF-8.
std::string from_utf16(std::string_view bytes, bool big_endian, std::string_view source);

/// A text file's bytes as UTF-8, without a byte order mark, which may announce UTF-16. It leaves
/// checking the UTF-8 to the parser.
std::string decode_text(std::string_view bytes, std::string_view source);

/// What to do about a model that lacks this file: empty, or a sentence after a space.
std::string_view advice_for_missing(std::string_view name);

}  // namespace weft::io
