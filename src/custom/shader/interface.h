#pragma once

// What a raw shader asks of its caller and of the device, as its own declarations say.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lang/raw.h"
#include "weft/dtype.h"

namespace weft::custom::shader {

/// The most that a caller can pass as numbers, which is also the most that a uniform holds.
inline constexpr uint64_t max_block_bytes = 65536;

struct Field {
  uint64_t offset = 0;
  DType dtype = f32;
};

/// How a type lies in memory.
struct Layout {
  /// Without a `dtype`, it is a scalar that Weft has no name for.
  static Layout scalar(std::optional<DType> dtype, uint64_t bytes);

  /// An array of these. Without a `count`, the buffer decides its length.
  Layout repeated(std::optional<uint64_t> count, uint64_t element_stride) const;
  /// Adds a member to a structure.
  void place(const Layout& member, uint64_t offset);
  /// Whether `fields` is all of it.
  bool is_listed() const {
    return stride == 0 && bytes <= max_block_bytes && fields.size() <= max_block_bytes &&
           !has_unnamed_scalars;
  }

  uint64_t bytes = 0;   ///< Up to the array of open length, if there is one.
  uint64_t stride = 0;  ///< Of that array; 0 if there is none.
  uint64_t alignment = 1;
  std::optional<DType> dtype;  ///< Of all its scalars, if they agree.
  bool has_unnamed_scalars = false;
  std::vector<Field> fields;
};

/// Bounds the fields that reading one module lists, since a short type may have thousands.
class FieldCount {
 public:
  /// Throws ValueError past the bound.
  void add(const Layout& layout);

 private:
  size_t count_ = 0;
};

using Kind = lang::RawBinding::Kind;

struct Binding {
  std::string name;
  Kind kind = Kind::read;
  uint32_t group = 0;
  uint32_t number = 0;
  Layout layout;
};

struct Interface {
  /// Keeps the bindings in order, and merges those that are two views of one buffer.
  void add(Binding binding);
  /// The number of a binding once they all are in group 0.
  uint32_t flat_number(uint32_t group, uint32_t number) const;
  /// Whether the code's own numbers serve, so that `flat_number` changes none.
  bool is_flat() const;

  std::string code;  ///< With flat numbers.
  std::string entry_point;
  std::vector<Binding> bindings;  ///< By group and number, with the push constants last.
  std::optional<std::array<uint32_t, 3>> group_size;  ///< Unless it could not be worked out.
  uint64_t shared_bytes = 0;
};

/// The position of `wanted` among `names`, or of the only one if `wanted` is empty.
size_t choose_entry_point(std::span<const std::string> names, std::string_view wanted);

/// "y: writable f32[]".
std::string to_string(const Binding& binding);

// These two throw a ValueError that does not name the shader.
Interface read_wgsl(std::string_view source, std::string_view entry_point);
Interface read_spirv(std::string_view module, std::string_view entry_point);

}  // namespace weft::custom::shader
