#include "text/decoder.h"

#include <array>
#include <charconv>
#include <memory>
#include <utility>

#include "core/utf8.h"
#include "io/ascii.h"
#include "text/byte_level.h"
#include "text/pattern.h"
#include "text/spec.h"

namespace weft::text {
namespace {

using Tokens = Decoder::Tokens;
using Step = Decoder::Step;

/// With one for what may come between them.
size_t bytes_of(const Tokens& tokens) {
  size_t bytes = 0;
  for (const std::string& token : tokens) bytes += token.size() + 1;
  return bytes;
}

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

Step restore_bytes() {
  return [held = std::string()](Tokens& tokens, Flush flush) mutable {
    for (const std::string& token : tokens) held += from_byte_alphabet(token).value_or(token);
    tokens = {repair_utf8(take_bytes(held, flush))};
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

Step replace_in_tokens(const io::Json& json) {
  return [pattern = Pattern::from_json(json["pattern"]),
          content = json.get<std::string>("content")](Tokens& tokens, Flush) {
    for (std::string& token : tokens) token = pattern.replace_all(token, content);
  };
}

Step restore_spaces(const io::Json& json) {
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

/// What a space between all tokens gets wrong in English. The cure is to drop the spaces.
constexpr std::array<std::string_view, 10> stray_spaces = {" .",   " ?",  " !",  " ,",   " ' ",
                                                           " n't", " 'm", " 's", " 've", " 're"};

/// Closes up each `stray` in `text`, and returns where what follows the last one begins.
size_t close_up(std::string& text, std::string_view stray) {
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(stray); at != std::string::npos; at = text.find(stray, done)) {
    result.append(text, done, at - done).append(io::trim(stray));
    done = at + stray.size();
  }
  if (done > 0) text.replace(0, done, result);
  return result.size();
}

/// Across tokens, so it holds back an ending that may yet become `stray`.
Step close_up_text(std::string_view stray) {
  return [stray, held = std::string()](Tokens& tokens, Flush flush) mutable {
    for (const std::string& token : tokens) held += token;
    size_t settled = close_up(held, stray);
    const auto may_begin = [&] {
      return stray.starts_with(std::string_view(held).substr(settled));
    };
    if (flush != Flush::nothing) settled = held.size();
    while (!may_begin()) ++settled;
    tokens = {held.substr(0, settled)};
    held.erase(0, settled);
  };
}

Step wordpiece(const io::Json& json) {
  return [prefix = json.get<std::string>("prefix", "##"), cleanup = json.get("cleanup", true),
          first = true](Tokens& tokens, Flush) mutable {
    for (std::string& token : tokens) {
      if (!std::exchange(first, false)) {
        const bool continues = token.starts_with(prefix);
        token.erase(0, continues ? prefix.size() : 0);
        if (!continues) token.insert(token.begin(), ' ');
      }
      if (!cleanup) continue;
      for (const std::string_view stray : stray_spaces) close_up(token, stray);
    }
  };
}

}  // namespace

Decoder::Decoder(const std::optional<io::Json>& json, bool clean_up_spaces) {
  if (json) {
    for (const io::Json& step : read_steps(*json, "decoders")) add_step(step);
  } else {
    steps_.push_back(join_with_spaces());
  }
  if (!clean_up_spaces) return;
  for (const std::string_view stray : stray_spaces) steps_.push_back(close_up_text(stray));
}

void Decoder::add_step(const io::Json& json) {
  const auto type = json.get<std::string_view>("type");
  if (type == "Fuse") {
    fused_ = true;
  } else if (type == "Strip") {
    steps_.push_back(strip(json, fused_));
  } else if (fused_) {
    reject_unsupported(json["type"], "only Strip after Fuse or ByteLevel");
  } else if (type == "ByteLevel") {
    steps_.push_back(restore_bytes());
    fused_ = true;
  } else if (type == "ByteFallback") {
    steps_.push_back(byte_fallback());
  } else if (type == "Replace") {
    steps_.push_back(replace_in_tokens(json));
  } else if (type == "Metaspace") {
    steps_.push_back(restore_spaces(json));
  } else if (type == "WordPiece") {
    steps_.push_back(wordpiece(json));
  } else {
    reject_unsupported(json["type"],
                       "ByteFallback, ByteLevel, Fuse, Metaspace, Replace, Strip, WordPiece and "
                       "Sequence");
  }
}

std::string Decoder::feed(Tokens tokens, Flush flush) {
  fed_bytes_ += bytes_of(tokens);
  for (const Step& step : steps_) {
    step(tokens, flush);
    check_growth(bytes_of(tokens), fed_bytes_);
  }
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

}  // namespace weft::text
