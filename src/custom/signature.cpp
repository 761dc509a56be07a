#include "custom/signature.h"

#include "core/key.h"
#include "weft/ops.h"

namespace weft::kernel {
namespace {

void add_constant(Key& key, const Argument& constant) {
  key.add(constant.value().index());
  if (const auto* number = std::get_if<Scalar>(&constant.value())) {
    key.add(number->value().index());
    std::visit([&](auto value) { key.add(value); }, number->value());
  } else if (const auto* text = std::get_if<std::string>(&constant.value())) {
    key.add(*text);
  } else {
    key.add(constant.dtype());
  }
}

}  // namespace

std::string Signature::identity() const {
  Key key;
  key.add(features.max_threads, features.max_shared_bytes, features.max_buffers,
          features.subgroup_size, features.narrow_storage, features.half_packing,
          features.half_unpacking, features.int64, features.float64, features.debugging,
          features.tiles.size(), page_bytes, group, is_folded, debug);
  for (const lang::TileShape& tile : features.tiles) key.add(tile.input, tile.m, tile.n, tile.k);
  for (const Slot& slot : slots) {
    key.add(slot.dtype, slot.rank, slot.buffer, slot.is_packed);
    if (slot.constant) add_constant(key, *slot.constant);
  }
  for (const uint32_t count : pages) key.add(count);
  return key.take();
}

std::string Signature::row_identity() const {
  Key key;
  for (const Slot& slot : slots) key.add(slot.row_multiple);
  return key.take();
}

uint32_t BoundCall::word(int name) const {
  const size_t slot = name / Word::count;
  const int word = name % Word::count;
  if (slot == shapes.size()) {
    return word < Word::dispatched ? grid.groups.at(word) : dispatched.at(word - Word::dispatched);
  }
  if (word == Word::offset) return static_cast<uint32_t>(offsets[slot]);
  return static_cast<uint32_t>(word == Word::size ? shapes[slot].elements() : shapes[slot][word]);
}

std::vector<Array> BoundCall::unpack(const std::vector<Array>& written) const {
  std::vector<Array> arrays;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Slot& slot = signature.slots[i];
    if (!slot.is_result()) continue;
    const Array& buffer = written[slot.buffer - inputs.reads.size()];
    const int64_t end = offsets[i] + shapes[i].elements();
    arrays.push_back(slot.is_packed ? reshape(slice(buffer, 0, offsets[i], end), shapes[i])
                                    : buffer);
  }
  return arrays;
}

}  // namespace weft::kernel
