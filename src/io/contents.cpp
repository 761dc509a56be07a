#include "io/contents.h"

#include <algorithm>

#include "core/format.h"
#include "io/safetensors.h"

namespace weft::io {

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool stays_inside(std::string_view name) {
  const auto is_unportable = [](unsigned char c) { return c < ' ' || c == '\\' || c == ':'; };
  if (std::ranges::any_of(name, is_unportable)) return false;
  const std::string parts = weft::format("/{}/", name);
  return !parts.starts_with("//") && !parts.ends_with("//") && !parts.ends_with("/./") &&
         parts.find("/../") == std::string::npos;
}

void require_inside(std::string_view name) {
  if (!stays_inside(name)) fail<IoError>("\"{}\" names no file inside a model's folder.", name);
}

void require_contents(std::string_view start, std::string_view source) {
  if (start.empty()) fail<IoError>("{} is empty. Download it again.", source);
  if (start.starts_with("version https://git-lfs")) {
    fail<IoError>("{} is a git-lfs pointer, not the file itself. Run `git lfs pull` in its folder.",
                  source);
  }
}

std::string_view advice_for_missing(std::string_view name) {
  if (name == "config.json") return " Weft reads models as transformers saves them.";
  if (name == "tokenizer.json") {
    return " transformers writes one: "
           "AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER).";
  }
  if (name.starts_with(weights_name)) {
    return " Weft reads only safetensors, not pytorch_model.bin or GGUF: use the model's "
           "safetensors release, or convert it with transformers' save_pretrained.";
  }
  return "";
}

}  // namespace weft::io
