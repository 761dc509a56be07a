#include "io/safetensors.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <set>

#include "core/format.h"
#include "io/contents.h"

namespace weft::io {
namespace {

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

size_t header_size(TensorFile& file, const std::string& name) {
  const auto field = file.start(std::min<uint64_t>(length_field_size, file.size()));
  uint64_t size = 0;
  for (size_t i = 0; i < field.size(); ++i) size |= std::to_integer<uint64_t>(field[i]) << (8 * i);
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

std::vector<std::string> shard_names(const Json& index) {
  const Json weight_map = index["weight_map"];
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

Checkpoint::Checkpoint(std::shared_ptr<TensorFile> file) : source_(file->source()) {
  add_file(std::move(file));
}

Checkpoint::Checkpoint(std::string source, const Json& index,
                       const std::function<std::shared_ptr<TensorFile>(const std::string&)>& open)
    : source_(std::move(source)) {
  for (const std::string& shard : shard_names(index)) {
    auto file = open(shard);
    if (!file) {
      fail<IoError>("{} lacks the shard {}, which its index lists. Download it again.", source_,
                    shard);
    }
    add_file(std::move(file));
  }
  for (const auto& [tensor, shard] : index["weight_map"].members()) {
    if (!contains(tensor))
      shard.reject(weft::format("is missing from {}", shard.as<std::string>()));
  }
}

void Checkpoint::add_file(std::shared_ptr<TensorFile> file) {
  const std::string name = file->source();
  const size_t data_start = length_field_size + header_size(*file, name);
  const Json header = Json::parse(as_text(file->start(data_start).subspan(length_field_size)),
                                  "the header of " + name);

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
  check_coverage(extents, file->size() - data_start, name);

  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto& [tensor, json] = tensors[i];
    const Entry entry{json.get<std::string>("dtype"), read_shape(json["shape"]), file.get(),
                      data_start + extents[i].begin, extents[i].end - extents[i].begin};
    const auto dtype = dtype_named(entry.type);
    if (dtype && std::cmp_not_equal(entry.shape.elements() * itemsize(*dtype), entry.size)) {
      json.reject(weft::format("has {} bytes, which do not fit shape {} of {}", entry.size,
                               entry.shape, entry.type));
    }
    if (!entries_.emplace(tensor, entry).second) json.reject("is stored twice");
  }
  files_.push_back(std::move(file));
}

const Checkpoint::Entry& Checkpoint::entry(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail<IoError>("{} has no tensor \"{}\".", source_, name);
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
                  source_, name, stored.type);
  }
  return {*dtype, stored.shape, stored.file->mapped(stored.offset, stored.size), stored.file,
          stored.offset};
}

uint64_t Checkpoint::total_bytes() const {
  uint64_t total = 0;
  for (const auto& [name, stored] : entries_) total += stored.size;
  return total;
}

void Checkpoint::release(std::string_view name) const {
  const Entry& stored = entry(name);
  stored.file->release(stored.offset, stored.size);
}

}  // namespace weft::io
