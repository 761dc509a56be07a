#include "lang/quads.h"

#include "lang/recorder.h"

namespace weft::lang::quads {
namespace {

void require_quads(Source source) {
  Recorder& recorder = Recorder::current();
  const TileShape& tile = recorder.kernel().tile;
  recorder.require(features().quad_tiles && tile == shape(tile.input) && tile.input != i8, source,
                   "the layout of these tiles is not known. Pass them through shared memory.");
}

Id four_words(std::span<const Value> words) {
  return lang::join(Type::words4, lang::join(Type::words2, words[0], words[1]),
                    lang::join(Type::words2, words[2], words[3]))
      .id;
}

}  // namespace

std::vector<Value> split(Value tile, Source source) {
  require_quads(source);
  const Id sum = constant(Type::tile_sum, {tile, source}).id;
  std::vector<Value> own(elements);
  for (uint32_t i = 0; i < elements; ++i) {
    own[i] = emit({Op::tile_element, Type::f32, -1, {sum, no_id, no_id}, i}, source);
  }
  return own;
}

Value join(Type type, std::span<const Value> words, Source source) {
  require_quads(source);
  const bool is_sum = type == Type::tile_sum;
  Recorder::current().require(words.size() == (is_sum ? elements : elements / 2), source,
                              "a tile takes eight elements from each thread.");
  const Id first = four_words(words);
  const Id second = is_sum ? four_words(words.last(4)) : no_id;
  return emit({Op::tile_join, type, -1, {first, second, no_id}}, source);
}

}  // namespace weft::lang::quads
