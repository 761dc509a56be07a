#include "weft/chat.h"

#include <algorithm>
#include <utility>

#include "core/format.h"
#include "text/access.h"

namespace weft {
namespace {

/// Without the first `count` user messages and what answers them.
std::vector<Message> without_turns(const std::vector<Message>& messages, int64_t count) {
  std::vector<Message> kept;
  int64_t turn = 0;
  for (const Message& message : messages) {
    if (message.role == "user") ++turn;
    if (turn == 0 || turn > count) kept.push_back(message);
  }
  return kept;
}

}  // namespace

Chat::Chat(LanguageModel model, const ChatOptions& options)
    : model_(std::move(model)), variables_(options.variables), cache_(model_) {
  text::require_chat_template(model_.tokenizer().chat_template());
  if (options.system) history_.push_back({"system", *options.system});
}

Generation Chat::reply(std::string_view message, GenerateOptions options) {
  return stream(message, std::move(options)).finish();
}

Generator Chat::stream(std::string_view message, GenerateOptions options) {
  options.validate();
  end_turn();
  const std::vector<int32_t> prompt = prompt_for(history_, message);
  if (std::ssize(prompt) >= model_.info().context_length) {
    fail<ValueError>(
        "chat: the conversation would have {} tokens, which leaves no room in the model's context "
        "of {}. {}",
        prompt.size(), model_.info().context_length,
        std::ranges::count(history_, "user", &Message::role) > 0
            ? "Shorten the message, or forget earlier turns."
            : "Shorten the message.");
  }

  // The last token is always read, since its logits start the reply.
  const auto shared = std::ranges::mismatch(prompt, cached_tokens_).in1 - prompt.begin();
  cache_.truncate(std::clamp<int64_t>(std::ssize(prompt) - 1, 0, shared));
  cached_tokens_.clear();
  Generator reply(model_, prompt, std::move(options), std::exchange(cache_, KVCache(model_)));
  turn_ = Turn{std::string(message), reply.share()};
  return reply;
}

std::vector<Message> Chat::messages() const {
  std::vector<Message> all = history_;
  if (turn_ && !turn_->reply.result().tokens.empty()) {
    all.push_back({"user", turn_->message});
    all.push_back({"assistant", turn_->reply.result().text});
  }
  return all;
}

void Chat::set_messages(std::vector<Message> messages) {
  end_turn();
  history_ = std::move(messages);
}

int64_t Chat::make_room(std::string_view message) {
  const int64_t context = model_.info().context_length;
  const std::vector<Message> all = messages();
  const auto length_without = [&](int64_t turns) {
    return std::ssize(prompt_for(without_turns(all, turns), message));
  };
  if (length_without(0) < context) return 0;

  // Bisects for the fewest turns that free half of the context.
  int64_t too_few = 0;
  int64_t enough = std::ranges::count(all, "user", &Message::role);
  if (length_without(enough) >= context) return 0;
  while (too_few + 1 < enough) {
    const int64_t middle = (too_few + enough) / 2;
    (length_without(middle) > context / 2 ? too_few : enough) = middle;
  }
  set_messages(without_turns(all, enough));
  return enough;
}

std::vector<int32_t> Chat::prompt_for(std::vector<Message> history,
                                      std::string_view message) const {
  history.push_back({"user", std::string(message)});
  const Tokenizer& tokenizer = model_.tokenizer();
  const std::string prompt = tokenizer.apply_chat_template(
      history, {.add_generation_prompt = true, .variables = variables_});
  return tokenizer.encode(prompt, false);  // the template has placed the special tokens
}

void Chat::end_turn() {
  if (!turn_) return;
  history_ = messages();
  const Generation& reply = turn_->reply.result();
  cached_tokens_ = reply.prompt_tokens;
  cached_tokens_.insert(cached_tokens_.end(), reply.tokens.begin(), reply.tokens.end());
  cache_ = turn_->reply.release_cache();
  // The cache may lack the last token, or have run ahead of it.
  cached_tokens_.resize(std::min(cached_tokens_.size(), static_cast<size_t>(cache_.length())));
  turn_.reset();
}

}  // namespace weft
