#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/hub.h"

namespace weft {

/// Text to token ids and back, as a Hugging Face `tokenizer.json` defines it.
/// Copies share one immutable vocabulary, and threads may share a tokenizer.
class Tokenizer {
 public:
  /// From a local folder or a Hugging Face name. Downloads only `tokenizer.json`.
  static Tokenizer from_pretrained(std::string_view model, hub::Options options = {});

  /// Throws `IoError` when the file is damaged or uses a step that Weft lacks.
  static Tokenizer from_file(const std::filesystem::path& path);

  /// `add_special_tokens` adds what the model expects around a text, such as its first token.
  /// Throws `ValueError` unless `text` is UTF-8.
  std::vector<int32_t> encode(std::string_view text, bool add_special_tokens = true) const;

  /// Always UTF-8: bytes that form no character become U+FFFD. Unknown ids give no text.
  std::string decode(std::span<const int32_t> ids, bool skip_special_tokens = true) const;

  /// Added tokens included. A model's embedding table may be larger.
  int32_t vocab_size() const;

  std::optional<int32_t> token_to_id(std::string_view token) const;
  std::optional<std::string> id_to_token(int32_t id) const;

 private:
  friend class DecodeStream;
  struct Pipeline;
  explicit Tokenizer(std::shared_ptr<const Pipeline> pipeline);

  std::shared_ptr<const Pipeline> pipeline_;
};

/// Decodes one id at a time. Every piece is whole UTF-8, and the pieces, with that of `finish`,
/// join to what `Tokenizer::decode` gives.
class DecodeStream {
 public:
  /// The text continues `prompt`, which decides whether its first word keeps a leading space.
  /// The prompt's own text is not returned.
  explicit DecodeStream(Tokenizer tokenizer, std::span<const int32_t> prompt = {},
                        bool skip_special_tokens = true);
  DecodeStream(DecodeStream&&) noexcept;
  DecodeStream& operator=(DecodeStream&&) noexcept;
  ~DecodeStream();

  /// The text that `id` completes; empty while later ids can still change it.
  std::string step(int32_t id);

  /// The text still held back, once no more ids follow.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft
