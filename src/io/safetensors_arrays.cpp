// Arrays and modules to and from safetensors files.

#include <algorithm>
#include <array>
#include <set>

#include "core/atomic_file.h"
#include "core/format.h"
#include "core/json_object.h"
#include "io/json.h"
#include "io/safetensors.h"
#include "weft/nn/module.h"
#include "weft/safetensors.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

void check_names(const NamedArrays& arrays) {
  std::set<std::string_view> seen;
  for (const auto& [name, array] : arrays) {
    if (name == io::metadata_key || !seen.insert(name).second) {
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
    header.add(io::metadata_key, entries);
  }
  uint64_t offset = 0;
  for (const auto& [name, array] : arrays) {
    header.add(name, JsonObject()
                         .add("dtype", io::stored_type_name(array.dtype()))
                         .add("shape", std::vector(array.shape().begin(), array.shape().end()))
                         .add("data_offsets", std::vector{offset, offset + array.nbytes()}));
    offset += array.nbytes();
  }
  std::string text = header.text();
  // A name that is not UTF-8 would make a file that nothing reads.
  io::Json::parse(text, "the names given to save_safetensors");
  text.resize((text.size() + 7) / 8 * 8, ' ');
  return text;
}

std::array<std::byte, 8> little_endian(uint64_t number) {
  std::array<std::byte, 8> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(number >> (8 * i));
  return bytes;
}

}  // namespace

void save_safetensors(const fs::path& path, const NamedArrays& arrays, const Metadata& metadata) {
  check_names(arrays);
  // The format allows no gaps. With the widest types first, every array is aligned without any.
  NamedArrays ordered = arrays;
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& named) { return itemsize(named.second.dtype()); });
  const std::string header = header_of(ordered, metadata);

  os::AtomicFile file(path);
  file.write(little_endian(header.size()));
  file.write(std::as_bytes(std::span(header)));
  for (const auto& [name, array] : ordered) file.write(array.read_async().bytes());
  file.commit();
}

NamedArrays load_safetensors(const fs::path& path, const Device& device) {
  const io::Checkpoint checkpoint(path);
  NamedArrays arrays;
  for (const std::string& name : checkpoint.names()) {
    const io::StoredTensor tensor = checkpoint.tensor(name);
    arrays.emplace_back(name, from_bytes(tensor.bytes, tensor.shape, tensor.dtype, device));
    checkpoint.release(name);
  }
  return arrays;
}

Metadata safetensors_metadata(const fs::path& path) { return io::Checkpoint(path).metadata(); }

void nn::Module::save(const fs::path& path) const {
  save_safetensors(path, state_dict(), {{"format", "pt"}});  // transformers asks for this entry
}

nn::IncompatibleKeys nn::Module::load(const fs::path& path, bool strict) const {
  // By way of the CPU, which has every type that a file may hold.
  return load_state_dict(load_safetensors(path, Device::open("cpu")), strict);
}

}  // namespace weft
