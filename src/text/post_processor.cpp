#include "text/post_processor.h"

#include "text/spec.h"

namespace weft::text {
namespace {

Frame read_template(const io::Json& json) {
  Frame frame;
  int texts = 0;
  for (const io::Json& piece : json["single"].items()) {
    if (piece.find("Sequence")) {
      ++texts;
      continue;
    }
    const auto name = piece["SpecialToken"].get<std::string_view>("id");
    for (const io::Json& id : json["special_tokens"][name]["ids"].items()) {
      (texts == 0 ? frame.before : frame.after).push_back(read_id(id));
    }
  }
  if (texts != 1) json["single"].reject("must hold the text exactly once");
  return frame;
}

Frame read_sequence(const io::Json& json) {
  Frame frame;
  for (const io::Json& step : json["processors"].items()) {
    const Frame outer = read_post_processor(step);
    frame.before.insert(frame.before.begin(), outer.before.begin(), outer.before.end());
    frame.after.insert(frame.after.end(), outer.after.begin(), outer.after.end());
  }
  return frame;
}

/// From ["<s>", 0].
int32_t read_marker(const io::Json& json) {
  const auto parts = json.items();
  if (parts.size() != 2) json.reject("must hold a token and its id");
  return read_id(parts[1]);
}

}  // namespace

Frame read_post_processor(const std::optional<io::Json>& json) {
  if (!json) return {};
  const io::Json& step = *json;
  const auto type = step.get<std::string_view>("type");
  if (type == "ByteLevel") return {};  // it only trims offsets
  if (type == "TemplateProcessing") return read_template(step);
  if (type == "Sequence") return read_sequence(step);
  if (type == "RobertaProcessing" || type == "BertProcessing") {
    return {{read_marker(step["cls"])}, {read_marker(step["sep"])}};
  }
  reject_unsupported(
      step["type"],
      "BertProcessing, ByteLevel, RobertaProcessing, TemplateProcessing and Sequence");
}

}  // namespace weft::text
