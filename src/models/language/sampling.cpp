#include "models/language/sampling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

/// Logits with the best at 0, so that a small temperature cannot overflow them.
Array tempered(const Array& logits, double temperature) {
  return (logits - max(logits, -1, true)) / std::clamp(temperature, 1e-30, 1e30);
}

/// Hides the tokens after those that reach `top_p`. The logits are sorted, best first.
Array nucleus(const Array& sorted, double top_p) {
  const Array probabilities = nn::softmax(sorted, -1);
  const Array before = cumulative_sum(probabilities, -1) - probabilities;
  const Array is_best = arange(sorted.shape(-1), i32, sorted.device()) == 0;
  return where((before < top_p) | is_best, sorted, -std::numeric_limits<float>::infinity());
}

Array draw(const Array& logits, const Sampling& sampling, const ops::RunTimeKey& key) {
  const int64_t vocabulary = logits.shape(-1);
  const int64_t kept = sampling.top_k == 0 ? vocabulary : std::min(sampling.top_k, vocabulary);
  if (kept == vocabulary && sampling.top_p == 1) {
    return ops::categorical(key, tempered(logits, sampling.temperature));
  }
  const TopK best = top_k(logits, kept);
  Array candidates = tempered(best.values, sampling.temperature);
  if (sampling.top_p < 1) candidates = nucleus(candidates, sampling.top_p);
  const Array rank = expand_dims(ops::categorical(key, candidates), -1);
  return squeeze(take_along_axis(best.indices, rank), -1);
}

}  // namespace

Sampling choose_sampling(const GenerateOptions& options, const Sampling& recommended) {
  Sampling base = options.temperature ? Sampling{*options.temperature} : recommended;
  const bool asks_to_sample = options.top_k || options.top_p;
  if (!options.temperature && base.temperature == 0 && asks_to_sample) base = {.temperature = 1};
  return {base.temperature, options.top_k.value_or(base.top_k), options.top_p.value_or(base.top_p),
          options.repetition_penalty.value_or(recommended.repetition_penalty)};
}

void check_sampling(const Sampling& sampling) {
  if (!std::isfinite(sampling.temperature) || sampling.temperature < 0) {
    fail<ValueError>("generate: temperature is {}. Use a positive number, or 0 for greedy.",
                     sampling.temperature);
  }
  if (sampling.top_k < 0) {
    fail<ValueError>("generate: top-k is {}. Use a positive count, or 0 to keep every token.",
                     sampling.top_k);
  }
  if (!(sampling.top_p >= 0 && sampling.top_p <= 1)) {
    fail<ValueError>("generate: top-p is {}. Use a probability from 0 to 1.", sampling.top_p);
  }
  if (!std::isfinite(sampling.repetition_penalty) || sampling.repetition_penalty <= 0) {
    fail<ValueError>("generate: repetition-penalty is {}. Use a positive number, or 1 for none.",
                     sampling.repetition_penalty);
  }
}

Array penalize(const Array& logits, const Array& seen, double penalty) {
  return where(seen, where(logits < 0, logits * penalty, logits / penalty), logits);
}

Array sample(const Array& logits, const Sampling& sampling, const ops::RunTimeKey& key) {
  if (sampling.temperature > 0) {
    return where(isfinite(max(logits, -1)), astype(draw(logits, sampling, key), i32), no_token);
  }
  // Looking the best logit up saves a second pass over them.
  const Array best = astype(argmax(logits, -1), i32);
  const Array best_logit = squeeze(take_along_axis(logits, expand_dims(best, -1)), -1);
  return where(isfinite(best_logit), best, no_token);
}

}  // namespace weft::models
