#include "text/model.h"

#include "text/spec.h"

namespace weft::text {

std::unique_ptr<Model> read_model(const io::Json& json) {
  // Early files, GPT-2's among them, name no type.
  const auto type = json.find("type");
  if (type ? type->as<std::string_view>() == "BPE" : json.find("merges").has_value()) {
    return read_bpe(json);
  }
  if (type) reject_unsupported(*type, "BPE");
  json.reject("has no merges: it is WordPiece, Unigram or WordLevel, and Weft supports only BPE");
}

}  // namespace weft::text
