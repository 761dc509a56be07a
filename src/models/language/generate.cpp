#include "weft/generate.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/format.h"
#include "core/interrupt.h"
#include "models/language/access.h"
#include "models/language/decoder.h"
#include "models/language/sampling.h"
#include "models/language/seed.h"
#include "models/language/stop_strings.h"

namespace weft {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double rate(size_t count, double seconds) {
  return seconds > 0 ? static_cast<double>(count) / seconds : 0;
}

std::vector<int32_t> checked_prompt(std::span<const int32_t> prompt, const ModelInfo& info) {
  std::vector<int32_t> ids(prompt.begin(), prompt.end());
  if (ids.empty() && info.bos_token) ids.push_back(*info.bos_token);
  if (ids.empty()) {
    fail<ValueError>(
        "generate: the prompt is empty, and the model has no BOS token to start from.");
  }
  if (std::ssize(ids) >= info.context_length) {
    fail<ValueError>(
        "generate: the prompt has {} tokens, which leaves no room in the model's context of {}. "
        "Shorten the prompt.",
        ids.size(), info.context_length);
  }
  for (const int32_t id : ids) {
    if (id < 0 || id >= info.vocab_size) {
      fail<IndexError>("generate: the prompt has token {}, but the model's vocabulary has {}.", id,
                       info.vocab_size);
    }
  }
  return ids;
}

/// Checks the request, and fills in what it leaves open.
Generation begin(const ModelInfo& info, std::span<const int32_t> prompt,
                 const GenerateOptions& options) {
  options.validate();
  Generation generation{.prompt_tokens = checked_prompt(prompt, info),
                        .sampling = models::choose_sampling(options, info.sampling),
                        .seed = options.seed ? *options.seed : models::fresh_seed()};
  models::check_sampling(generation.sampling);
  if (options.max_tokens == 0) generation.finish_reason = FinishReason::max_tokens;
  return generation;
}

}  // namespace

class Generator::State {
 public:
  State(const LanguageModel& model, std::span<const int32_t> prompt, GenerateOptions options,
        KVCache cache)
      : options_(std::move(options)),
        result_(begin(model.info(), prompt, options_)),
        room_(model.info().context_length - std::ssize(result_.prompt_tokens)),
        eos_tokens_(options_.ignore_eos ? std::vector<int32_t>() : model.info().eos_tokens),
        decoder_(model, std::move(cache), result_.sampling, result_.seed,
                 std::min(options_.max_tokens, room_)),
        stops_(options_.stop) {
    result_.cached_tokens = decoder_.cache().length();
    if (model.has_tokenizer() || !options_.stop.empty()) {
      text_.emplace(model.tokenizer(), result_.prompt_tokens);
    }
  }

  /// As `models::Access::prepare_step`.
  const PendingRead* prepare_step() {
    while (!result_.finish_reason && stage_ != Stage::token_queued) {
      if (const PendingRead* read = advance()) return read;
    }
    return nullptr;
  }

  std::optional<Token> step() {
    while (const PendingRead* read = prepare_step()) read->bytes();
    if (result_.finish_reason) return {};

    stage_ = Stage::between_tokens;
    Token token{.id = decoder_.take_token()};
    if (!result_.tokens.empty()) result_.decode_seconds = seconds_since(stage_start_);
    result_.cache_bytes = decoder_.cache().nbytes();
    result_.tokens.push_back(token.id);
    result_.finish_reason = reason_to_finish(token.id);
    token.text = release_text(token.id);
    result_.text += token.text;
    if (stops_.found()) result_.finish_reason = FinishReason::stop_string;
    if (options_.on_token && !options_.on_token(token)) cancel();
    return token;
  }

  void cancel() {
    if (!result_.finish_reason) result_.finish_reason = FinishReason::cancelled;
  }

  KVCache release_cache() {
    cancel();
    return decoder_.release_cache();
  }

  const Generation& result() const { return result_; }

 private:
  enum class Stage : uint8_t { fresh, warming_up, reading_prompt, between_tokens, token_queued };

  /// Follows on from the last read. Null when there is nothing new to wait for.
  const PendingRead* advance() {
    switch (stage_) {
      case Stage::fresh: enter(Stage::warming_up); return decoder_.warm_up(result_.prompt_tokens);
      case Stage::warming_up:
        result_.warm_up_seconds = enter(Stage::reading_prompt);
        return read_prompt();
      case Stage::reading_prompt: return continue_prompt();
      default: stage_ = Stage::token_queued; return &decoder_.queue_ahead();
    }
  }

  /// Returns the seconds that the stage before it took.
  double enter(Stage stage) {
    stage_ = stage;
    return seconds_since(std::exchange(stage_start_, Clock::now()));
  }

  const PendingRead* read_prompt() {
    return &decoder_.read_prompt(result_.prompt_tokens, options_.on_progress != nullptr);
  }

  const PendingRead* continue_prompt() {
    const int64_t done = decoder_.cache().length();
    const int64_t total = std::ssize(result_.prompt_tokens);
    if (options_.on_progress && !options_.on_progress(done, total)) {
      cancel();
      return nullptr;
    }
    if (done < total) return read_prompt();
    result_.prefill_seconds = enter(Stage::between_tokens);
    return nullptr;
  }

  std::optional<FinishReason> reason_to_finish(int32_t newest) const {
    if (std::ranges::count(eos_tokens_, newest) > 0) return FinishReason::eos;
    if (std::ssize(result_.tokens) == options_.max_tokens) return FinishReason::max_tokens;
    if (std::ssize(result_.tokens) == room_) return FinishReason::context_full;
    return {};
  }

  /// The last token also releases whatever was held back.
  std::string release_text(int32_t id) {
    if (!text_) return {};
    std::string text = stops_.push(text_->step(id));
    if (result_.finish_reason) {
      text += stops_.push(text_->finish());
      text += stops_.finish();
    }
    return text;
  }

  GenerateOptions options_;
  Generation result_;
  int64_t room_;  // tokens that the context holds after the prompt
  std::vector<int32_t> eos_tokens_;
  models::Decoder decoder_;
  std::optional<DecodeStream> text_;
  models::StopStrings stops_;
  Stage stage_ = Stage::fresh;
  Clock::time_point stage_start_;  // of warming up, of reading the prompt, or of decoding
};

void GenerateOptions::validate() const {
  if (max_tokens < 0) fail<ValueError>("generate: max-tokens is {}. Use 0 or more.", max_tokens);
  models::check_sampling(models::choose_sampling(*this, {}));
  for (const std::string& text : stop) {
    if (text.empty()) fail<ValueError>("generate: a stop string is empty. Leave it out.");
    // A match that began inside a character would cut it.
    if ((static_cast<unsigned char>(text.front()) & 0xc0) == 0x80) {
      fail<ValueError>("generate: a stop string is not UTF-8.");
    }
  }
}

std::string_view to_string(FinishReason reason) {
  switch (reason) {
    case FinishReason::eos: return "eos";
    case FinishReason::stop_string: return "stop_string";
    case FinishReason::max_tokens: return "max_tokens";
    case FinishReason::context_full: return "context_full";
    default: return "cancelled";
  }
}

double Generation::prefill_tokens_per_s() const {
  return rate(prompt_tokens.size() - static_cast<size_t>(cached_tokens), prefill_seconds);
}

double Generation::decode_tokens_per_s() const {
  return tokens.empty() ? 0 : rate(tokens.size() - 1, decode_seconds);
}

Generator::Generator(const LanguageModel& model, std::string_view prompt, GenerateOptions options)
    : Generator(model, model.tokenizer().encode(prompt), std::move(options)) {}

Generator::Generator(const LanguageModel& model, std::span<const int32_t> prompt,
                     GenerateOptions options)
    : Generator(model, prompt, std::move(options), KVCache(model)) {}

Generator::Generator(const LanguageModel& model, std::span<const int32_t> prompt,
                     GenerateOptions options, KVCache cache)
    : state_(std::make_shared<State>(model, prompt, std::move(options), std::move(cache))) {}

Generator::Generator(Generator&&) noexcept = default;
Generator& Generator::operator=(Generator&&) noexcept = default;
Generator::~Generator() = default;

std::optional<Token> Generator::step() {
  try {
    check_interrupt();
    return state_->step();
  } catch (...) {
    state_->release_cache();  // it may hold half a step
    throw;
  }
}

const PendingRead* models::Access::prepare_step(Generator& generator) {
  try {
    return generator.state_->prepare_step();
  } catch (...) {
    generator.release_cache();
    throw;
  }
}

Generation Generator::finish() {
  while (step()) {
  }
  return result();
}

KVCache Generator::release_cache() { return state_->release_cache(); }

void Generator::cancel() { state_->cancel(); }
const Generation& Generator::result() const { return state_->result(); }

Generation generate(const LanguageModel& model, std::string_view prompt, GenerateOptions options) {
  return Generator(model, prompt, std::move(options)).finish();
}

Generation generate(const LanguageModel& model, std::span<const int32_t> prompt,
                    GenerateOptions options) {
  return Generator(model, prompt, std::move(options)).finish();
}

}  // namespace weft
