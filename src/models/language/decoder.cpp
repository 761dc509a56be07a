#include "models/language/decoder.h"

#include <algorithm>

#include "core/format.h"
#include "models/language/network.h"
#include "models/language/sampling.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

/// Enough tokens to fill a GPU, and few enough that activations stay small beside the weights.
constexpr size_t prompt_chunk = 512;

/// The most room made at the start for new tokens. Growing costs a copy and a new plan, so only a
/// text longer than this grows the cache as it goes.
constexpr int64_t reserved_tokens = 2048;

/// Samples a token, and under a repetition penalty adds it to those `seen`.
Array draw_token(const Array& logits, const Sampling& sampling, const ops::RunTimeKey& key,
                 const Variable& seen) {
  if (sampling.repetition_penalty == 1) return sample(logits, sampling, key);
  const Array before = seen.get();
  Array token = sample(penalize(logits, before != 0, sampling.repetition_penalty), sampling, key);
  seen.set(where(arange(before.size(), i32, before.device()) == token, 1, before));
  return token;
}

/// From a token, the cache's lengths before and after it and a key's two halves, to the next token.
CompiledFunction compile_step(const Network& network, const Sampling& sampling,
                              const std::vector<Variable>& cache, const Variable& seen) {
  return compile([&network, sampling, cache, seen](std::span<const Array> given) {
    std::vector<Array> arrays(cache.size());
    std::ranges::transform(cache, arrays.begin(), &Variable::get);
    // It may be `no_token`, which the host has not seen yet and which must not index a table.
    const Array hidden = network.hidden_states(maximum(given[0], 0), {arrays, given[1], given[2]});
    for (size_t i = 0; i < cache.size(); ++i) cache[i].set(arrays[i]);
    return std::vector{draw_token(network.logits(hidden), sampling, {given[3], given[4]}, seen)};
  });
}

}  // namespace

Decoder::Decoder(const LanguageModel& model, KVCache cache, const Sampling& sampling, uint64_t seed,
                 int64_t limit)
    : model_(model),
      cache_(std::move(cache)),
      sampling_(sampling),
      key_(random::key(seed)),
      limit_(limit),
      lent_cache_(2 * static_cast<size_t>(model.info().layers)),
      step_(compile_step(*model_.state_->network, sampling, lent_cache_, seen_)) {}

const PendingRead* Decoder::warm_up(std::span<const int32_t> prompt) {
  cache_.reserve(std::ssize(prompt) + std::min(limit_ - 1, reserved_tokens));
  if (limit_ > 1 && cache_.length() == 0) {
    note_prompt({});
    newest_ = asarray(std::vector<int32_t>{0}, model_.device());
    queue_next_step();
    milestone_ = unread_.front();
    unread_.clear();
    queued_ = 0;
    cache_.truncate(0);
  }
  note_prompt(prompt);
  return milestone_ ? &*milestone_ : nullptr;
}

const PendingRead& Decoder::read_prompt(std::span<const int32_t> prompt, bool pauses) {
  prompt = prompt.subspan(static_cast<size_t>(cache_.length()));
  for (; prompt.size() > prompt_chunk; prompt = prompt.subspan(prompt_chunk)) {
    // The logits are dropped, and so never computed.
    model_.forward(upload(prompt.first(prompt_chunk)), cache_, LanguageModel::Positions::last);
    cache_.eval();
    if (!pauses) continue;
    return milestone_.emplace(slice(reshape(cache_.arrays_.back(), {-1}), 0, 0, 1).read_async());
  }
  queue_first_step(upload(prompt));
  return unread_.front();
}

const PendingRead& Decoder::queue_ahead() {
  // After the first token, which goes out at once, the device is kept ahead of the host.
  // A GPU gets a second spare step, which rides out the host's pauses. The CPU would only waste
  // one.
  const DeviceKind kind = model_.device().info().kind;
  const size_t depth = kind == DeviceKind::cpu ? 1 : kind == DeviceKind::software_gpu ? 2 : 3;
  const bool is_first = queued_ == std::ssize(unread_);
  while (!is_first && unread_.size() < depth && queued_ < limit_) queue_next_step();
  return unread_.front();
}

int32_t Decoder::take_token() {
  const int32_t token = unread_.front().to_vector<int32_t>().front();
  unread_.pop_front();
  if (token == no_token) {
    const DType dtype = model_.info().dtype;
    fail<ValueError>("generate: the logits are not finite in {}. {}", dtype,
                     dtype == f16
                         ? "The model overflows this type: try --dtype bf16 or --dtype f32."
                         : "The weights may be damaged.");
  }
  return token;
}

Array Decoder::upload(std::span<const int32_t> ids) const {
  return asarray(ids, {std::ssize(ids)}, model_.device());
}

void Decoder::note_prompt(std::span<const int32_t> prompt) {
  if (sampling_.repetition_penalty == 1) return;
  std::vector<int32_t> seen(static_cast<size_t>(model_.info().vocab_size));
  for (const int32_t id : prompt) seen[static_cast<size_t>(id)] = 1;
  seen_.set(upload(seen));
}

random::Key Decoder::next_key() const {
  return random::fold_in(key_, static_cast<uint64_t>(queued_));
}

void Decoder::queue_first_step(Array ids) {
  Array token = draw_token(model_.forward(ids, cache_, LanguageModel::Positions::last), sampling_,
                           ops::run_time_key(next_key(), model_.device()), seen_);
  ids = {};  // a value that is still held would be stored, not fused away
  cache_.eval(seen_.get().defined() ? std::vector{token, seen_.get()} : std::vector{token});
  start_reading(std::move(token));
}

void Decoder::queue_next_step() {
  const Device& device = model_.device();
  const int64_t start = cache_.length();
  cache_.reserve(start + 1);
  const ops::RunTimeKey key = ops::run_time_key(next_key(), device);
  // The variables must be the only holders, for the step to update the arrays in place.
  for (size_t i = 0; i < lent_cache_.size(); ++i)
    lent_cache_[i].set(std::exchange(cache_.arrays_[i], {}));
  Array token = step_(newest_, full({}, start, i32, device), full({}, start + 1, i32, device),
                      key[0], key[1])[0];
  for (size_t i = 0; i < lent_cache_.size(); ++i) {
    cache_.arrays_[i] = lent_cache_[i].get();
    lent_cache_[i].set({});
  }
  ++cache_.length_;
  start_reading(std::move(token));
}

void Decoder::start_reading(Array token) {
  newest_ = std::move(token);
  unread_.push_back(newest_.read_async());
  ++queued_;
}

}  // namespace weft::models
