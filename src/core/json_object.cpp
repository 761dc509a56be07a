#include "core/json_object.h"

namespace weft {

std::string JsonObject::encode(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') {
      quoted += {'\\', byte};
    } else if (byte == '\n') {
      quoted += "\\n";
    } else if (static_cast<unsigned char>(byte) < 0x20) {
      quoted += weft::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      quoted += byte;
    }
  }
  return quoted + '"';
}

}  // namespace weft
