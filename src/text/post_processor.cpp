#include "text/post_processor.h"

#include <algorithm>
#include <array>

#include "core/format.h"
#include "text/spec.h"

namespace weft::text {
namespace {

std::vector<Slot> read_slots(const io::Json& pieces, const io::Json& tokens, size_t texts) {
  std::vector<Slot> slots;
  std::array<size_t, 2> uses{};
  size_t count = 0;
  const auto count_one = [&] {
    constexpr size_t most = 1024;
    if (++count > most) pieces.reject(weft::format("has over {} pieces and ids", most));
  };
  for (const io::Json& piece : pieces.items()) {
    count_one();
    if (const auto place = piece.find("Sequence")) {
      const size_t text = place->get<std::string_view>("id") == "A" ? 0 : 1;
      ++uses[text];
      slots.push_back({.text = text, .type_id = place->get("type_id", 0)});
      continue;
    }
    const io::Json special = piece["SpecialToken"];
    for (const io::Json& id : tokens[special.get<std::string_view>("id")]["ids"].items()) {
      count_one();
      slots.push_back({.token = read_id(id), .type_id = special.get("type_id", 0)});
    }
  }
  if (uses[0] != 1 || uses[1] != texts - 1) pieces.reject("must hold each text exactly once");
  return slots;
}

PostProcessor read_template(const io::Json& json) {
  PostProcessor processor{.single = read_slots(json["single"], json["special_tokens"], 1)};
  if (const auto pair = json.find("pair")) {
    processor.pair = read_slots(*pair, json["special_tokens"], 2);
  }
  return processor;
}

PostProcessor read_sequence(const io::Json& json) {
  std::optional<io::Json> framing;
  for (const io::Json& step : json.items()) {
    if (step.get<std::string_view>("type") == "ByteLevel") continue;
    if (framing) json.reject("adds special tokens twice, which Weft does not support");
    framing = step;
  }
  return read_post_processor(framing);
}

/// From ["<s>", 0].
int32_t read_marker(const io::Json& json) {
  const auto parts = json.items();
  if (parts.size() != 2) json.reject("must hold a token and its id");
  return read_id(parts[1]);
}

/// The shorter text keeps up to half of the room, and the longer takes the rest.
std::array<size_t, 2> share_room(std::array<size_t, 2> lengths, size_t room) {
  if (lengths[0] + lengths[1] <= room) return lengths;
  const size_t shorter = lengths[0] > lengths[1] ? 1 : 0;
  lengths[shorter] = std::min(lengths[shorter], room / 2);
  lengths[1 - shorter] = room - lengths[shorter];
  return lengths;
}

size_t room_for_text(std::span<const Slot> slots, const EncodeOptions& options) {
  if (!options.max_length) return SIZE_MAX;
  const int64_t special = std::ranges::count_if(
      slots, [&](const Slot& slot) { return slot.token && options.add_special_tokens; });
  if (*options.max_length < special) {
    fail<ValueError>("encode: max_length is {}, and {} special tokens must stay. Use {} or more.",
                     *options.max_length, special, special);
  }
  return static_cast<size_t>(*options.max_length - special);
}

}  // namespace

PostProcessor PostProcessor::prefix(int32_t first) {
  return {.single = {{first}, {}},
          .pair = {{first}, {}, {.token = first, .type_id = 1}, {.text = 1, .type_id = 1}}};
}

PostProcessor PostProcessor::bert(int32_t first, int32_t separator) {
  return {
      .single = {{first}, {}, {separator}},
      .pair = {
          {first}, {}, {separator}, {.text = 1, .type_id = 1}, {.token = separator, .type_id = 1}}};
}

PostProcessor PostProcessor::roberta(int32_t first, int32_t separator) {
  return {.single = {{first}, {}, {separator}},
          .pair = {{first}, {}, {separator}, {separator}, {.text = 1}, {separator}}};
}

Encoding PostProcessor::apply(std::span<const std::vector<int32_t>> texts,
                              const EncodeOptions& options, bool truncate_start) const {
  const bool is_pair = texts.size() == 2;
  const std::vector<Slot>& slots = is_pair ? pair : single;
  const auto kept =
      share_room({texts[0].size(), is_pair ? texts[1].size() : 0}, room_for_text(slots, options));
  Encoding encoding;
  for (const Slot& slot : slots) {
    if (!slot.token) {
      const std::span<const int32_t> all = texts[slot.text];
      const auto ids = truncate_start ? all.last(kept[slot.text]) : all.first(kept[slot.text]);
      encoding.ids.insert(encoding.ids.end(), ids.begin(), ids.end());
    } else if (options.add_special_tokens) {
      encoding.ids.push_back(*slot.token);
    }
    encoding.type_ids.resize(encoding.ids.size(), slot.type_id);
  }
  return encoding;
}

PostProcessor read_post_processor(const std::optional<io::Json>& json) {
  if (!json) return {};
  const io::Json& step = *json;
  const auto type = step.get<std::string_view>("type");
  if (type == "ByteLevel") return {};  // it only trims offsets
  if (type == "TemplateProcessing") return read_template(step);
  if (type == "Sequence") return read_sequence(step["processors"]);
  if (type == "BertProcessing") {
    return PostProcessor::bert(read_marker(step["cls"]), read_marker(step["sep"]));
  }
  if (type == "RobertaProcessing") {
    return PostProcessor::roberta(read_marker(step["cls"]), read_marker(step["sep"]));
  }
  reject_unsupported(
      step["type"],
      "BertProcessing, ByteLevel, RobertaProcessing, TemplateProcessing and Sequence");
}

}  // namespace weft::text
