#include "io/array_files.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/format.h"
#include "core/json_object.h"
#include "io/json.h"

namespace weft::io {
namespace {

void check_names(const NamedArrays& arrays) {
  std::set<std::string_view> seen;
  for (const auto& [name, array] : arrays) {
    if (name == metadata_key || !seen.insert(name).second) {
      fail<ValueError>("save_safetensors: the name \"{}\" is taken. Give each array its own.",
                       name);
    }
  }
}

/// Padded with blanks, so that the data starts at a multiple of 8 bytes.
std::string header_of(const NamedArrays& arrays, const Metadata& metadata) {
  JsonObject header;
  if (!metadata.empty()) {
    JsonObject entries;
    for (const auto& [key, value] : metadata) entries.add(key, value);
    header.add(metadata_key, entries);
  }
  uint64_t offset = 0;
  for (const auto& [name, array] : arrays) {
    header.add(name, JsonObject()
                         .add("dtype", stored_type_name(array.dtype()))
                         .add("shape", std::vector(array.shape().begin(), array.shape().end()))
                         .add("data_offsets", std::vector{offset, offset + array.nbytes()}));
    offset += array.nbytes();
  }
  std::string text = header.text();
  // A name that is not UTF-8 would make a file that nothing reads.
  Json::parse(text, "the names given to save_safetensors");
  text.resize((text.size() + 7) / 8 * 8, ' ');
  return text;
}

std::string little_endian(uint64_t number) {
  std::string bytes(8, 0);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(number >> (8 * i));
  return bytes;
}

}  // namespace

FileLayout safetensors_layout(const NamedArrays& arrays, const Metadata& metadata) {
  check_names(arrays);
  // The format allows no gaps. With the widest types first, every array is aligned without any.
  NamedArrays ordered;
  for (const int width : {8, 4, 2, 1}) {
    std::ranges::copy_if(arrays, std::back_inserter(ordered), [&](const auto& named) {
      return itemsize(named.second.dtype()) == width;
    });
  }
  const std::string header = header_of(ordered, metadata);
  return {little_endian(header.size()) + header, std::move(ordered)};
}

NamedArrays upload_all(const Checkpoint& checkpoint, const Device& device) {
  NamedArrays arrays;
  for (const std::string& name : checkpoint.names()) {
    const StoredTensor tensor = checkpoint.tensor(name);
    arrays.emplace_back(name, from_bytes(tensor.bytes, tensor.shape, tensor.dtype, device));
    checkpoint.release(name);
  }
  return arrays;
}

}  // namespace weft::io
