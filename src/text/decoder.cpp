#include "text/decoder.h"

#include <charconv>
#include <memory>
#include <utility>

#include "text/byte_level.h"
#include "text/pattern.h"
#include "text/spec.h"
#include "text/utf8.h"

namespace weft::text {
namespace {

using Tokens = Decoder::Tokens;
using Step = Decoder::Step;

std::string take_bytes(std::string& held, Flush flush) {
  return flush == Flush::everything ? std::exchange(held, {}) : take_finished(held);
}

Step join_with_spaces() {
  return [first = true](Tokens& tokens, Flush) mutable {
    for (std::string& token : tokens) {
      if (!std::exchange(first, false)) token.insert(token.begin(), ' ');
    }
  };
}

Step byte_level() {
  return [held = std::string()](Tokens& tokens, Flush flush) mutable {
    for (const std::string& token : tokens) held += from_byte_alphabet(token).value_or(token);
    tokens = {repair(take_bytes(held, flush))};
  };
}

/// The byte that a token such as "<0x0A>" stands for.
std::optional<char> fallback_byte(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  const std::string_view digits = token.substr(3, 2);
  const char* end = digits.data() + digits.size();
  uint8_t byte = 0;
  if (std::from_chars(std::to_address(digits.begin()), end, byte, 16).ptr != end)
    return std::nullopt;
  return static_cast<char>(byte);
}

void append_byte_run(const std::string& run, Tokens& tokens) {
  if (valid_length(run) < run.size()) {
    tokens.insert(tokens.end(), run.size(), std::string(replacement_character));
  } else if (!run.empty()) {
    tokens.push_back(run);
  }
}

/// One bad byte turns its whole run into U+FFFD, so a run is held until it ends.
Step byte_fallback() {
  return [run = std::string()](Tokens& tokens, Flush flush) mutable {
    for (std::string& token : std::exchange(tokens, {})) {
      if (const auto byte = fallback_byte(token)) {
        run += *byte;
      } else {
        append_byte_run(std::exchange(run, {}), tokens);
        tokens.push_back(std::move(token));
      }
    }
    if (flush != Flush::nothing) append_byte_run(take_bytes(run, flush), tokens);
  };
}

Step replace(const io::Json& json) {
  return [pattern = Pattern::from_json(json["pattern"]),
          content = json.get<std::string>("content")](Tokens& tokens, Flush) {
    for (std::string& token : tokens) token = pattern.replace_all(token, content);
  };
}

Step metaspace(const io::Json& json) {
  const Metaspace settings = Metaspace::from_json(json);
  return [marker = Pattern::literal(settings.marker),
          drop = settings.prepend != Metaspace::Prepend::never](Tokens& tokens, Flush) mutable {
    for (std::string& token : tokens) {
      token = marker.replace_all(token, std::exchange(drop, false) ? "" : " ");
    }
  };
}

/// Removes up to "start" characters from the front of each token, or of the one fused text.
Step strip(const io::Json& json, bool fused) {
  if (json.get<int>("stop") != 0) json["stop"].reject("is not 0, which Weft does not support");
  const int most = json.get<int>("start");
  return [fused, most, left = most, content = read_character(json["content"])](Tokens& tokens,
                                                                               Flush) mutable {
    for (std::string& token : tokens) {
      if (!fused) left = most;
      for (; left > 0 && token.starts_with(content); --left) token.erase(0, content.size());
      if (!token.empty()) left = 0;
    }
  };
}

}  // namespace

Decoder::Decoder(const std::optional<io::Json>& json) {
  if (json) {
    add_steps(*json);
  } else {
    steps_.push_back(join_with_spaces());
  }
}

void Decoder::add_steps(const io::Json& json) {
  const auto type = json.get<std::string_view>("type");
  if (type == "Sequence") {
    for (const io::Json& step : json["decoders"].items()) add_steps(step);
  } else if (type == "Fuse") {
    fused_ = true;
  } else if (type == "Strip") {
    steps_.push_back(strip(json, fused_));
  } else if (fused_) {
    reject_unsupported(json["type"], "only Strip after Fuse or ByteLevel");
  } else if (type == "ByteLevel") {
    steps_.push_back(byte_level());
    fused_ = true;
  } else if (type == "ByteFallback") {
    steps_.push_back(byte_fallback());
  } else if (type == "Replace") {
    steps_.push_back(replace(json));
  } else if (type == "Metaspace") {
    steps_.push_back(metaspace(json));
  } else {
    reject_unsupported(json["type"],
                       "ByteFallback, ByteLevel, Fuse, Metaspace, Replace, Strip and Sequence");
  }
}

std::string Decoder::feed(Tokens tokens, Flush flush) {
  for (const Step& step : steps_) step(tokens, flush);
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

}  // namespace weft::text
