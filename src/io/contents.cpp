#include "io/contents.h"

#include <algorithm>

#include "core/format.h"
#include "core/utf8.h"
#include "io/ascii.h"
#include "io/safetensors.h"

namespace weft::io {
namespace {

/// In every folder, Windows takes these for devices, whatever their case and extension.
bool is_device_name(std::string_view name) {
  const std::string stem = lower_case(trim(name.substr(0, name.find('.')), " "));
  if (stem.starts_with("com") || stem.starts_with("lpt")) {
    const std::string_view port = std::string_view(stem).substr(3);
    return (port.size() == 1 && port[0] >= '0' && port[0] <= '9') || port == "\xC2\xB9" ||
           port == "\xC2\xB2" || port == "\xC2\xB3";  // superscript 1 to 3
  }
  return stem == "con" || stem == "prn" || stem == "aux" || stem == "nul" || stem == "conin$" ||
         stem == "conout$";
}

/// Windows drops dots and spaces from the end of a name, so ".. " is as bad as "..".
bool is_plain_name(std::string_view name) {
  return !name.empty() && name.back() != '.' && name.back() != ' ' && !is_device_name(name);
}

}  // namespace

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool stays_inside(std::string_view name) {
  const auto is_unportable = [](unsigned char c) { return c < ' ' || c == '\\' || c == ':'; };
  if (name.starts_with('/') || std::ranges::any_of(name, is_unportable)) return false;
  for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
    const std::string_view folder = name.substr(0, slash);
    if (!folder.empty() && folder != "." && !is_plain_name(folder)) return false;
    name.remove_prefix(slash + 1);
  }
  return is_plain_name(name);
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

void check_text_size(uint64_t bytes, std::string_view source) {
  constexpr uint64_t most = uint64_t{128} << 20;
  if (bytes <= most) return;
  fail<IoError>("{} is too large: {}, where the limit for text is {}.", source, format_bytes(bytes),
                format_bytes(most));
}

std::string from_utf16(std::string_view bytes, bool big_endian, std::string_view source) {
  const auto require = [source](bool condition) {
    if (!condition) fail<IoError>("{} is damaged UTF-16. Save it as UTF-8.", source);
  };
  const auto pop_unit = [&] {
    require(bytes.size() >= 2);
    const char32_t first = static_cast<uint8_t>(bytes[0]), second = static_cast<uint8_t>(bytes[1]);
    bytes.remove_prefix(2);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  constexpr char32_t high_surrogates = 0xd800, low_surrogates = 0xdc00, payload = 0x3ff;
  std::string result;
  while (!bytes.empty()) {
    char32_t code = pop_unit();
    require((code & ~payload) != low_surrogates);
    if ((code & ~payload) == high_surrogates) {
      const char32_t low = pop_unit();
      require((low & ~payload) == low_surrogates);
      code = 0x10000 + ((code & payload) << 10) + (low & payload);
    }
    append_code_point(result, code);
  }
  return result;
}

std::string decode_text(std::string_view bytes, std::string_view source) {
  if (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
  const bool big_endian = bytes.starts_with("\xfe\xff");
  std::string text = big_endian || bytes.starts_with("\xff\xfe")
                         ? from_utf16(bytes.substr(2), big_endian, source)
                         : std::string(bytes);
  // UTF-32, and UTF-16 without its mark, can pass for UTF-8.
  if (text.find('\0') < 2) fail<IoError>("{} is not UTF-8. Save it as UTF-8.", source);
  return text;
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
