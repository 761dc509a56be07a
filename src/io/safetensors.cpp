#include "io/safetensors.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <set>

#include "core/format.h"
#include "io/files.h"
#include "io/json.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;

constexpr size_t length_field_size = 8;
constexpr uint64_t largest_header = 100'000'000;  // the format's own limit

constexpr std::array<std::pair<std::string_view, DType>, 10> stored_types = {{
    {"BOOL", boolean},
    {"U8", u8},
    {"I8", i8},
    {"U32", u32},
    {"I32", i32},
    {"I64", i64},
    {"F16", f16},
    {"BF16", bf16},
    {"F32", f32},
    {"F64", f64},
}};

std::optional<DType> dtype_named(std::string_view type) {
  for (const auto& [name, dtype] : stored_types) {
    if (name == type) return dtype;
  }
  return std::nullopt;
}

[[noreturn]] void fail_without_weights(const fs::path& folder) {
  std::error_code ignored;
  for (const auto& item : fs::directory_iterator(folder, ignored)) {
    const fs::path name = item.path().filename();
    if (name.extension() == ".safetensors" && name.string().starts_with("model-")) {
      fail<IoError>("{} has shards such as {}, but not their {}. Download it too.", folder.string(),
                    name.string(), weights_index_name);
    }
    if (name.extension() == ".gguf" || name.string().starts_with("pytorch_model")) {
      fail<IoError>(
          "{} has {}, but Weft reads only safetensors. Use the model's safetensors release, or "
          "convert it with transformers' save_pretrained.",
          folder.string(), name.string());
    }
  }
  fail<IoError>("{} has no weights: neither {} nor {}.", folder.string(), weights_name,
                weights_index_name);
}

size_t header_size(std::span<const std::byte> file, const std::string& name) {
  uint64_t size = 0;
  for (size_t i = 0; i < std::min(length_field_size, file.size()); ++i) {
    size |= std::to_integer<uint64_t>(file[i]) << (8 * i);
  }
  if (size > largest_header) {
    fail<IoError>("{} is not a safetensors file: it starts with no valid header length.", name);
  }
  if (length_field_size + size > file.size()) {
    fail<IoError>("{} is truncated: it ends inside its header. Download it again.", name);
  }
  return static_cast<size_t>(size);
}

Shape read_shape(const Json& json) {
  Shape shape;
  int64_t room = std::numeric_limits<int64_t>::max() / itemsize(f64);
  for (const Json& item : json.items()) {
    const auto size = item.as<int64_t>();
    if (size < 0) item.reject("is negative");
    if (size > room) json.reject("has too many elements");
    if (shape.size() == Shape::capacity)
      json.reject(weft::format("has over {} axes", Shape::capacity));
    room /= std::max<int64_t>(size, 1);
    shape.push_back(size);
  }
  return shape;
}

struct Extent {
  uint64_t begin;
  uint64_t end;
  std::string_view tensor;
};

Extent read_extent(const Json& json, std::string_view tensor) {
  const std::vector<Json> offsets = json.items();
  if (offsets.size() != 2) json.reject("must hold two offsets");
  const auto begin = offsets[0].as<int64_t>();
  const auto end = offsets[1].as<int64_t>();
  if (begin < 0 || end < begin) json.reject(weft::format("is no range: {} to {}", begin, end));
  return {static_cast<uint64_t>(begin), static_cast<uint64_t>(end), tensor};
}

/// The format demands that the tensors cover the data exactly, with no overlap and no gap.
void check_coverage(std::vector<Extent> extents, uint64_t data_size, const std::string& name) {
  std::ranges::sort(extents, {}, [](const Extent& e) { return std::pair(e.begin, e.end); });
  uint64_t covered = 0;
  for (const Extent& extent : extents) {
    if (extent.begin != covered) {
      fail<IoError>("{} is damaged: tensor \"{}\" {} the one before it.", name, extent.tensor,
                    extent.begin < covered ? "overlaps" : "leaves a gap after");
    }
    covered = extent.end;
  }
  if (covered != data_size) {
    fail<IoError>(
        "{} is {}: its header lists {} bytes of tensors, and it holds {}. Download it again.", name,
        covered > data_size ? "truncated" : "damaged", covered, data_size);
  }
}

}  // namespace

std::string_view stored_type_name(DType dtype) {
  return std::ranges::find(stored_types, dtype, &std::pair<std::string_view, DType>::second)->first;
}

std::vector<std::string> shard_names(const fs::path& index_path) {
  const Json weight_map = Json::from_file(index_path)["weight_map"];
  std::set<std::string> names;
  for (const auto& [tensor, shard] : weight_map.members()) {
    const auto name = shard.as<std::string>();
    if (!stays_inside(name))
      shard.reject(weft::format("names \"{}\", outside the model's folder", name));
    names.insert(name);
  }
  if (names.empty()) weight_map.reject("is empty");
  return {names.begin(), names.end()};
}

Checkpoint::Checkpoint(const fs::path& path) : path_(path) {
  if (!is_folder(path)) {
    add_file(path);
  } else if (is_file(path / weights_name)) {
    add_file(path / weights_name);
  } else if (is_file(path / weights_index_name)) {
    add_shards(path / weights_index_name);
  } else {
    fail_without_weights(path);
  }
}

void Checkpoint::add_file(const fs::path& path) {
  const std::string name = path.string();
  const auto file = files_.emplace_back(map_contents(path)).bytes();
  const size_t size = header_size(file, name);
  const auto data = file.subspan(length_field_size + size);
  const Json header =
      Json::parse(as_text(file.subspan(length_field_size, size)), "the header of " + name);

  if (const auto metadata = header.find(metadata_key); metadata && metadata->is_object()) {
    for (const auto& [key, value] : metadata->members()) {
      if (value.is_string()) metadata_.emplace(key, value.as<std::string>());
    }
  }

  auto tensors = header.members();
  std::erase_if(tensors, [](const auto& member) { return member.first == metadata_key; });
  std::vector<Extent> extents;
  extents.reserve(tensors.size());
  for (const auto& [tensor, json] : tensors) {
    extents.push_back(read_extent(json["data_offsets"], tensor));
  }
  check_coverage(extents, data.size(), name);

  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto& [tensor, json] = tensors[i];
    const Entry entry{json.get<std::string>("dtype"), read_shape(json["shape"]),
                      data.subspan(extents[i].begin, extents[i].end - extents[i].begin),
                      files_.size() - 1};
    const auto dtype = dtype_named(entry.type);
    if (dtype &&
        std::cmp_not_equal(entry.shape.elements() * itemsize(*dtype), entry.bytes.size())) {
      json.reject(weft::format("has {} bytes, which do not fit shape {} of {}", entry.bytes.size(),
                               entry.shape, entry.type));
    }
    if (!entries_.emplace(tensor, entry).second) json.reject("is stored twice");
  }
}

void Checkpoint::add_shards(const fs::path& index_path) {
  for (const std::string& shard : shard_names(index_path)) {
    if (!is_file(path_ / shard)) {
      fail<IoError>("{} lacks the shard {}, which its index lists. Download it again.",
                    path_.string(), shard);
    }
    add_file(path_ / shard);
  }
  const Json index = Json::from_file(index_path);
  for (const auto& [tensor, shard] : index["weight_map"].members()) {
    if (!contains(tensor))
      shard.reject(weft::format("is missing from {}", shard.as<std::string>()));
  }
}

const Checkpoint::Entry& Checkpoint::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail<IoError>("{} has no tensor \"{}\".", path_.string(), name);
  return found->second;
}

std::vector<std::string> Checkpoint::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, stored] : entries_) names.push_back(name);
  return names;
}

StoredTensor Checkpoint::tensor(std::string_view name) const {
  const Entry& stored = entry(name);
  const auto dtype = dtype_named(stored.type);
  if (!dtype) {
    fail<IoError>("{}: tensor \"{}\" has type {}, which Weft lacks. Use F32, F16 or BF16 weights.",
                  path_.string(), name, stored.type);
  }
  return {*dtype, stored.shape, stored.bytes};
}

uint64_t Checkpoint::total_bytes() const {
  uint64_t total = 0;
  for (const auto& [name, stored] : entries_) total += stored.bytes.size();
  return total;
}

void Checkpoint::release(std::string_view name) const {
  const Entry& stored = entry(name);
  files_[stored.file].release(stored.bytes);
}

}  // namespace weft::io
