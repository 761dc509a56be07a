#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/generate.h"

namespace weft {

struct ChatOptions {
  /// The first message. Without one, the model's template may supply its own.
  std::optional<std::string> system = {};

  /// As in `TemplateOptions`.
  std::string variables = "{}";
};

/// A conversation in the model's own chat template. The KV cache is kept between turns, so each
/// reads only the tokens that are new. One thread at a time may use a chat and its replies.
class Chat {
 public:
  /// Throws `ValueError` when the model has no chat template.
  explicit Chat(LanguageModel model, const ChatOptions& options = {});
  Chat(Chat&&) = default;
  Chat& operator=(Chat&&) = default;

  /// Adds the user's `message` and the model's reply. Throws `ValueError`, and adds nothing, when
  /// the conversation would not fit the model's context.
  Generation reply(std::string_view message, GenerateOptions options = {});

  /// As `reply`, a token at a time. A reply that is cut short stays as far as it got; with no
  /// token, the turn is dropped. The next change to the chat cancels this generator.
  Generator stream(std::string_view message, GenerateOptions options = {});

  /// The system message comes first, if there is one.
  std::vector<Message> messages() const;

  /// Replaces the conversation. Whatever part of the cache still applies is reused.
  void set_messages(std::vector<Message> messages);

  /// If `message` would not fit the context, forgets the oldest turns until half of the context is
  /// free, and returns how many. It forgets none if `message` would not fit even then.
  int64_t make_room(std::string_view message);

 private:
  struct Turn {
    std::string message;
    Generator reply;
  };

  std::vector<int32_t> prompt_for(std::vector<Message> history, std::string_view message) const;
  void end_turn();

  LanguageModel model_;
  std::string variables_;
  std::vector<Message> history_;  // all that came before `turn_`
  std::optional<Turn> turn_;      // it holds the cache while it lasts
  KVCache cache_;
  std::vector<int32_t> cached_tokens_;
};

}  // namespace weft
