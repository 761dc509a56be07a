#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <utility>

#include "weft/compile.h"
#include "weft/language_model.h"
#include "weft/random.h"

namespace weft::models {

/// The device's side of generation: ids in, sampled ids out.
class Decoder {
 public:
  /// `cache` may hold a start of the prompt. It draws at most `limit` tokens.
  Decoder(const LanguageModel& model, KVCache cache, const Sampling& sampling, uint64_t seed,
          int64_t limit);

  /// Allocates the cache and runs a step that is then forgotten, so that the text, once it flows,
  /// does not stall on the shader compiler.
  void warm_up(int64_t prompt_length);

  /// Runs what the cache lacks of the prompt, and draws the first token. False when `on_progress`
  /// cancelled it.
  bool read_prompt(std::span<const int32_t> prompt,
                   const std::function<bool(int64_t, int64_t)>& on_progress);

  /// Waits for the next token.
  int32_t next();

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
};

}  // namespace weft::models
