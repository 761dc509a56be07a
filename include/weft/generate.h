#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/language_model.h"

namespace weft {

struct Token {
  int32_t id = 0;
  /// The text that this token releases: whole UTF-8, and never part of a stop string. It is empty
  /// while text is held back, and when the model has no tokenizer.
  std::string text;
};

struct GenerateOptions {
  int64_t max_tokens = 256;

  /// As in `Sampling`. With a temperature, only what is given here applies. Without one, the
  /// model's recommendation fills the gaps, and a greedy model given `top_k` or `top_p` samples at
  /// temperature 1.
  std::optional<double> temperature = {};
  std::optional<int64_t> top_k = {};
  std::optional<double> top_p = {};
  /// The model's recommendation by default, whatever the temperature.
  std::optional<double> repetition_penalty = {};
  /// A fresh one by default.
  std::optional<uint64_t> seed = {};

  /// The text ends just before the first of these to appear.
  std::vector<std::string> stop = {};
  /// Goes on past the model's end-of-text tokens.
  bool ignore_eos = false;

  /// Called as a prompt is read, with counts of tokens. Returning false cancels.
  std::function<bool(int64_t done, int64_t total)> on_progress = {};
  /// Called with each new token. Returning false cancels.
  std::function<bool(const Token&)> on_token = {};

  /// Throws `ValueError` for a value out of range. Generation calls it; calling it earlier finds
  /// the fault before a model is loaded.
  void validate() const;
};

/// Why generation ended.
enum class FinishReason : uint8_t { eos, stop_string, max_tokens, context_full, cancelled };

std::string_view to_string(FinishReason reason);

/// What was generated, how, and how fast.
struct Generation {
  std::vector<int32_t> prompt_tokens;
  std::vector<int32_t> tokens;  ///< The continuation, with the token that ended it.
  std::string text;             ///< The continuation: the texts of its tokens, joined.
  std::optional<FinishReason> finish_reason;  ///< Nothing until it has finished.
  Sampling sampling;                          ///< What was used.
  uint64_t seed = 0;
  uint64_t cache_bytes = 0;
  int64_t cached_tokens = 0;  ///< Of the prompt, those that a chat had read in earlier turns.

  /// Wall times, which follow one another.
  double warm_up_seconds = 0;  ///< Allocating the cache and compiling the decoding step.
  double prefill_seconds = 0;  ///< Reading the prompt, up to the first token.
  double decode_seconds = 0;   ///< From the first token to the last, callbacks included.

  /// 0 when there is nothing to measure.
  double prefill_tokens_per_s() const;
  double decode_tokens_per_s() const;
};

/// Generates a token at a time. The device works on the next while the caller has this one.
class Generator {
 public:
  /// Checks the arguments and runs nothing. An empty prompt starts from the model's BOS token.
  Generator(const LanguageModel& model, std::string_view prompt, GenerateOptions options = {});
  Generator(const LanguageModel& model, std::span<const int32_t> prompt,
            GenerateOptions options = {});
  Generator(Generator&&) noexcept;
  Generator& operator=(Generator&&) noexcept;
  ~Generator();

  /// The next token, or nothing once generation has finished. The first call reads the prompt.
  /// If it throws, generation has finished as cancelled.
  std::optional<Token> step();

  /// Runs to the end.
  Generation finish();

  /// Finishes now. Text that was held back is dropped.
  void cancel();

  /// What has been generated so far.
  const Generation& result() const;

 private:
  friend class Chat;
  friend struct models::Access;
  class State;

  /// `cache` holds a start of `prompt`, and not all of it.
  Generator(const LanguageModel& model, std::span<const int32_t> prompt, GenerateOptions options,
            KVCache cache);
  explicit Generator(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// Another handle to this generation.
  Generator share() { return Generator(state_); }

  /// Cancels, and gives up the cache.
  KVCache release_cache();

  std::shared_ptr<State> state_;
};

/// Runs a `Generator` to its end.
Generation generate(const LanguageModel& model, std::string_view prompt,
                    GenerateOptions options = {});
Generation generate(const LanguageModel& model, std::span<const int32_t> prompt,
                    GenerateOptions options = {});

}  // namespace weft
