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

namespace text {
struct Access;
}

struct EncodeOptions {
  /// Adds what the model expects around a text, such as its first token.
  bool add_special_tokens = true;

  /// Cuts the text so that the result, whose special tokens all stay, has at most this many ids.
  /// Of a pair, the longer text is cut first.
  std::optional<int64_t> max_length = {};
};

/// What an encoder reads.
struct Encoding {
  std::vector<int32_t> ids;
  std::vector<int32_t> type_ids;  ///< For each id, the text of a pair that it belongs to.
};

/// One turn of a conversation.
struct Message {
  std::string role;  ///< "system", "user" or "assistant".
  std::string content;
};

struct TemplateOptions {
  /// Ends the text with what opens the assistant's reply.
  bool add_generation_prompt = false;

  /// A JSON object of more variables for the template, such as {"enable_thinking": false}.
  std::string variables = "{}";
};

/// Text to token ids and back, as transformers' `AutoTokenizer` does it: BPE, WordPiece or Unigram.
/// Copies share one immutable vocabulary, and threads may share a tokenizer.
class Tokenizer {
 public:
  /// From a local folder or a Hugging Face name. Downloads only the tokenizer's files.
  static Tokenizer from_pretrained(std::string_view model, hub::Options options = {});
  static Tokenizer from_pretrained(hub::Repository& repository);

  /// From a `tokenizer.json` alone. Throws `IoError` when the file is damaged or uses a step that
  /// Weft lacks.
  static Tokenizer from_file(const std::filesystem::path& path);

  /// `add_special_tokens` adds what the model expects around a text, such as its first token.
  /// Never pads or truncates. Throws `ValueError` unless `text` is UTF-8.
  std::vector<int32_t> encode(std::string_view text, bool add_special_tokens = true) const;

  /// One text, or with `pair` two, as one input. Throws `ValueError` when `max_length` has no room
  /// for the special tokens.
  Encoding encode_input(std::string_view text, std::optional<std::string_view> pair,
                        const EncodeOptions& options = {}) const;

  /// Always UTF-8: bytes that form no character become U+FFFD. Unknown ids give no text.
  std::string decode(std::span<const int32_t> ids, bool skip_special_tokens = true) const;

  /// Added tokens included. A model's embedding table may be larger.
  int32_t vocab_size() const;

  std::optional<int32_t> token_to_id(std::string_view token) const;
  std::optional<std::string> id_to_token(int32_t id) const;

  /// The `model_max_length` of `tokenizer_config.json`, if it sets a limit.
  std::optional<int64_t> model_max_length() const;

  /// The token that has a role, such as "pad_token" or "eos_token".
  std::optional<std::string> special_token(std::string_view role) const;

  /// The model's Jinja template for conversations, if it has one.
  const std::optional<std::string>& chat_template() const;

  /// The text that the model reads for a conversation, special tokens included. Throws `ValueError`
  /// when there is no template, or when it refuses the messages or needs what Weft lacks.
  std::string apply_chat_template(std::span<const Message> messages,
                                  const TemplateOptions& options = {}) const;

 private:
  friend class DecodeStream;
  friend struct text::Access;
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
