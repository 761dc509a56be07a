#include "models/quantized_file.h"

#include <algorithm>
#include <array>

#include "core/format.h"

namespace weft::models {
namespace {

constexpr const char* version_key = "weft_quantization_version";
constexpr const char* format_version = "1";

/// Of the codes, the scales and the offsets.
std::array<std::string, 3> part_names(const std::string& name, int bits) {
  return {weft::format("{}.codes{}", name, bits), name + ".scales", name + ".offsets"};
}

bool holds_codes(const io::Checkpoint& checkpoint, const std::string& name, int bits) {
  return checkpoint.contains(part_names(name, bits)[0]);
}

io::StoredTensor read_part(const io::Checkpoint& checkpoint, const std::string& name, DType dtype,
                           const Shape& shape) {
  const io::StoredTensor part = checkpoint.tensor(name);
  if (part.dtype == dtype && part.shape == shape) return part;
  fail<IoError>(
      "The weight {} is {} of shape {}, and should be {} of shape {}. The file is damaged, or "
      "config.json is another model's.",
      name, part.dtype, part.shape, dtype, shape);
}

}  // namespace

void check_quantized_version(const io::Checkpoint& checkpoint) {
  const auto entry = checkpoint.metadata().find(version_key);
  if (entry == checkpoint.metadata().end() || entry->second == format_version) return;
  const std::string& version = entry->second;
  const bool is_newer = !version.empty() && version[0] != '0' &&
                        std::ranges::all_of(version, [](char c) { return c >= '0' && c <= '9'; });
  if (is_newer) {
    fail<IoError>(
        "The weights are quantised in format version {}, and this Weft reads version {}. Upgrade "
        "Weft, or quantise the original model again.",
        version, format_version);
  }
  fail<IoError>(
      "The weights are damaged: their {} is not a version number. Quantise the original model "
      "again.",
      version_key);
}

Metadata quantized_metadata() { return {{version_key, format_version}}; }

bool holds_quantized(const io::Checkpoint& checkpoint, const std::string& name) {
  return holds_codes(checkpoint, name, 8) || holds_codes(checkpoint, name, 4);
}

StoredQuantized read_quantized(const io::Checkpoint& checkpoint, const std::string& name,
                               const Shape& shape) {
  if (!checkpoint.metadata().contains(version_key)) {
    fail<IoError>(
        "The weight {} is quantised, but the file's metadata has no {}. Quantise the original "
        "model again.",
        name, version_key);
  }
  const int bits = holds_codes(checkpoint, name, 8) ? 8 : 4;
  if (checkpoint.contains(name) || (bits == 8 && holds_codes(checkpoint, name, 4))) {
    fail<IoError>("The weight {} is stored in two forms. Quantise the original model again.", name);
  }
  const auto [codes, scales, offsets] = part_names(name, bits);
  const Shape given = checkpoint.tensor(scales).shape;
  const int64_t groups = given.size() == 2 ? given[1] : 0;
  const int64_t per_byte = 8 / bits;
  if (groups == 0 || shape[1] % (groups * per_byte) != 0) {
    fail<IoError>(
        "The weight {} has shape {}, which does not cut rows of {} into groups of whole bytes. The "
        "file is damaged, or config.json is another model's.",
        scales, given, shape[1]);
  }
  return {bits, read_part(checkpoint, codes, u8, {shape[0], shape[1] / per_byte}),
          read_part(checkpoint, scales, f16, {shape[0], groups}),
          read_part(checkpoint, offsets, f16, {shape[0], groups})};
}

void release_quantized(const io::Checkpoint& checkpoint, const std::string& name, int bits) {
  for (const std::string& part : part_names(name, bits)) checkpoint.release(part);
}

NamedArrays name_parts(const std::string& name, int bits,
                       const ops::QuantizedMatrix::Parts& parts) {
  const auto [codes, scales, offsets] = part_names(name, bits);
  return {{codes, parts.codes}, {scales, parts.scales}, {offsets, parts.offsets}};
}

}  // namespace weft::models
