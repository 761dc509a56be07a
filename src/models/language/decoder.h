#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <utility>

#include "weft/compile.h"
#include "weft/language_model.h"
#include "weft/random.h"

namespace weft::models {

/// The device's side of generation: ids in, sampled ids out. It queues work and leaves the waiting
/// to its caller: each read that it returns must be ready before the next call.
class Decoder {
 public:
  /// `cache` may hold a start of the prompt. It draws at most `limit` tokens.
  Decoder(const LanguageModel& model, KVCache cache, const Sampling& sampling, uint64_t seed,
          int64_t limit);

  /// Allocates the cache and runs a step that is then forgotten, so that the text, once it flows,
  /// does not stall on the shader compiler. Null when that step would not pay.
  const PendingRead* warm_up(std::span<const int32_t> prompt);

  /// Runs what the cache lacks of the prompt, and draws the first token. If it `pauses`, it stops
  /// after each chunk of a long prompt.
  const PendingRead& read_prompt(std::span<const int32_t> prompt, bool pauses);

  /// Queues the steps that keep the device busy, and returns the read of the next token.
  const PendingRead& queue_ahead();
  int32_t take_token();

  const KVCache& cache() const { return cache_; }
  KVCache release_cache() { return std::exchange(cache_, KVCache(model_)); }

 private:
  Array upload(std::span<const int32_t> ids) const;
  void note_prompt(std::span<const int32_t> prompt);
  void queue_first_step(Array ids);
  void queue_next_step();
  void start_reading(Array token);
  random::Key next_key() const;

  LanguageModel model_;
  KVCache cache_;
  Sampling sampling_;
  random::Key key_;
  int64_t limit_;
  int64_t queued_ = 0;
  Array newest_;   // the last token queued, which feeds the next step without leaving the device
  Variable seen_;  // under a repetition penalty, whether the text has each token
  std::vector<Variable> lent_cache_;  // holds the cache's arrays while `step_` runs
  CompiledFunction step_;
  std::deque<PendingRead> unread_;
  std::optional<PendingRead> milestone_;  // marks the end of work that draws no token
};

}  // namespace weft::models
