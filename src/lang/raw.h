#pragma once

// A shader that a user wrote in WGSL or SPIR-V, as a back end needs it.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::lang {

/// The params of a uniform binding start on a multiple of this, which suits every GPU.
inline constexpr uint32_t uniform_alignment_words = 64;

struct RawBinding {
  enum class Kind : uint8_t { read, read_write, uniform, push_constants };

  bool is_storage() const { return kind == Kind::read || kind == Kind::read_write; }

  Kind kind = Kind::read;
  uint32_t number = 0;  ///< In group 0.
  /// The values of a uniform or of push constants are `words` of the dispatch's params, from
  /// `param` on. A storage binding takes the dispatch's next buffer, and `param` holds its bytes.
  uint32_t param = 0;
  uint32_t words = 0;
};

struct RawShader {
  enum class Language : uint8_t { wgsl, spirv };

  Language language = Language::wgsl;
  std::string code;  ///< The text, or the bytes of the module's words.
  std::string entry_point;
  std::vector<RawBinding> bindings;
};

}  // namespace weft::lang
