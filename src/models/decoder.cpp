#include "models/decoder.h"

#include <algorithm>

#include "core/format.h"
#include "models/sampling.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

/// Enough tokens to fill a GPU, and few enough that activations stay small beside the weights.
constexpr size_t prompt_chunk = 512;

/// The most room made at the start for new tokens. Growing costs a copy and a new plan, so only a
/// text longer than this grows the cache as it goes.
constexpr int64_t reserved_tokens = 2048;

}  // namespace

Decoder::Decoder(const LanguageModel& model, KVCache cache, const Sampling& sampling, uint64_t seed,
                 int64_t limit)
    : model_(model),
      cache_(std::move(cache)),
      sampling_(sampling),
      key_(random::key(seed)),
      limit_(limit) {}

void Decoder::warm_up(int64_t prompt_length) {
  cache_.reserve(prompt_length + std::min(limit_ - 1, reserved_tokens));
  if (limit_ == 1 || cache_.length() > 0) return;
  note_prompt({});
  newest_ = asarray(std::vector<int32_t>{0}, model_.device());
  queue_next_step();
  unread_.front().bytes();
  unread_.clear();
  queued_ = 0;
  cache_.truncate(0);
}

bool Decoder::read_prompt(std::span<const int32_t> prompt,
                          const std::function<bool(int64_t, int64_t)>& on_progress) {
  const auto total = std::ssize(prompt);
  const auto report = [&] { return !on_progress || on_progress(cache_.length(), total); };
  note_prompt(prompt);
  prompt = prompt.subspan(static_cast<size_t>(cache_.length()));
  for (; prompt.size() > prompt_chunk; prompt = prompt.subspan(prompt_chunk)) {
    // The logits are dropped, and so never computed.
    model_.forward(upload(prompt.first(prompt_chunk)), cache_, LanguageModel::Positions::last);
    cache_.eval();
    if (on_progress) model_.device().synchronize();
    if (!report()) return false;
  }
  queue_step(upload(prompt));
  unread_.front().bytes();
  return report();
}

int32_t Decoder::next() {
  // After the first token, which goes out at once, the device is kept ahead of the host.
  // A GPU gets a second spare step, which rides out the host's pauses. The CPU would only waste
  // one.
  const DeviceKind kind = model_.device().info().kind;
  const size_t depth = kind == DeviceKind::cpu ? 1 : kind == DeviceKind::software_gpu ? 2 : 3;
  const bool is_first = queued_ == std::ssize(unread_);
  while (!is_first && unread_.size() < depth && queued_ < limit_) queue_next_step();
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
  seen_ = upload(seen);
}

void Decoder::queue_step(Array ids) {
  const bool penalizes = sampling_.repetition_penalty != 1;
  Array logits = model_.forward(ids, cache_, LanguageModel::Positions::last);
  if (penalizes) logits = penalize(logits, seen_ != 0, sampling_.repetition_penalty);
  newest_ = sample(logits, sampling_, random::fold_in(key_, static_cast<uint64_t>(queued_)));
  if (penalizes) seen_ = where(arange(seen_.size(), i32, seen_.device()) == newest_, 1, seen_);
  ids = logits = {};  // a value that is still held would be stored, not fused away
  cache_.eval(penalizes ? std::vector{newest_, seen_} : std::vector{newest_});
  unread_.push_back(newest_.read_async());
  ++queued_;
}

/// The input may be `no_token`, which the host has not seen yet and which must not index a table.
void Decoder::queue_next_step() { queue_step(maximum(newest_, 0)); }

}  // namespace weft::models
