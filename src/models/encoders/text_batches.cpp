#include "models/encoders/text_batches.h"

#include <algorithm>
#include <bit>

#include "core/format.h"
#include "core/log.h"
#include "core/rounding.h"
#include "core/utf8.h"
#include "models/encoders/descending.h"
#include "text/access.h"

namespace weft::models {
namespace {

/// Each length has a plan of its own, so there are only four between one power of two and the next.
size_t round_length(size_t length) {
  const size_t step = std::max<size_t>(std::bit_floor(length) / 4, 8);
  return std::max(round_up(length, step), step);
}

void warn_of_cuts(const std::vector<size_t>& cut, size_t total, int64_t max_length) {
  constexpr size_t most_named = 5;
  std::vector<std::string> places;
  for (const size_t index : std::span(cut).first(std::min(cut.size(), most_named))) {
    places.push_back(std::to_string(index + 1));
  }
  if (cut.size() > most_named)
    places.back() += weft::format(" and {} more", cut.size() - most_named);
  log(LogLevel::warning, weft::format("Truncated to the model's {} tokens: input{} {} of {}.",
                                      max_length, cut.size() == 1 ? "" : "s", join(places), total));
}

}  // namespace

TextBatcher::TextBatcher(io::ModelFiles& files, const LoadOptions& options,
                         const TokenLimits& limits, std::optional<int64_t> max_length)
    : limits_(limits), device_(options.device) {
  if (options.load_tokenizer) {
    tokenizer_ = text::read_tokenizer(files);
    if (!max_length) max_length = tokenizer_->model_max_length();
  }
  if (max_length) limits_.max_length = std::min(limits_.max_length, *max_length);
}

void TextBatcher::feed(std::span<const TextInput> texts, BatchRun& run,
                       std::function<Array(const TokenBatch&)> rows) const {
  std::vector<Encoding> encodings = encode(texts, run);
  // Longest first, so that a batch too large for the device fails at the start.
  std::vector<float> lengths(texts.size());
  for (size_t i = 0; i < texts.size(); ++i)
    lengths[i] = static_cast<float>(encodings[i].ids.size());
  run.draw_from([this, encodings = std::move(encodings), order = descending_order(lengths),
                 rows = std::move(rows), batch_size = run.batch_size(),
                 done = size_t{0}]() mutable -> std::optional<Batch> {
    if (done == order.size()) return std::nullopt;
    const auto members = std::span(order).subspan(done, std::min(order.size() - done, batch_size));
    done += members.size();
    return Batch{{members.begin(), members.end()}, rows(pad(encodings, members))};
  });
}

std::vector<Encoding> TextBatcher::encode(std::span<const TextInput> texts,
                                          const BatchRun& run) const {
  if (!tokenizer_) {
    fail<ValueError>("{}: this model takes only ids. Load it with load_tokenizer to use text.",
                     run.operation());
  }
  constexpr size_t texts_between_reports = 1024;
  std::vector<Encoding> encodings;
  std::vector<size_t> cut;
  for (const auto& [text, pair] : texts) {
    const size_t index = encodings.size();
    require_utf8(run.operation(), text, index, texts.size());
    require_utf8(run.operation(), pair.value_or(""), index, texts.size());
    encodings.push_back(tokenizer_->encode_input(text, pair));
    if (std::ssize(encodings.back().ids) > max_length()) {
      encodings.back() = tokenizer_->encode_input(text, pair, {.max_length = max_length()});
      cut.push_back(index);
    }
    if (encodings.size() % texts_between_reports == 0) run.report();
  }
  if (!cut.empty()) warn_of_cuts(cut, texts.size(), max_length());
  return encodings;
}

TokenBatch TextBatcher::pad(const std::vector<Encoding>& encodings,
                            std::span<const size_t> members) const {
  const size_t longest = encodings[members.front()].ids.size();
  const size_t length = std::min(round_length(longest), static_cast<size_t>(max_length()));
  std::vector<int32_t> ids(members.size() * length, limits_.pad_token);
  std::vector<int32_t> types(ids.size());
  std::vector<uint8_t> mask(ids.size());
  for (size_t row = 0; row < members.size(); ++row) {
    const Encoding& encoding = encodings[members[row]];
    std::ranges::copy(encoding.ids, &ids[row * length]);
    std::ranges::copy(encoding.type_ids, &types[row * length]);
    std::fill_n(&mask[row * length], encoding.ids.size(), 1);
  }
  const Shape shape{std::ssize(members), static_cast<int64_t>(length)};
  const bool typed = limits_.types > 1 && std::ranges::max(types) > 0;
  return {asarray(ids, shape, device_),
          from_bytes(std::as_bytes(std::span(mask)), shape, boolean, device_),
          typed ? asarray(types, shape, device_) : Array()};
}

void require_utf8(std::string_view operation, std::string_view text, size_t index, size_t total) {
  if (const size_t valid = valid_length(text); valid < text.size()) {
    fail<ValueError>("{}: input {} of {} is not UTF-8, from byte {} on. Convert it.", operation,
                     index + 1, total, valid + 1);
  }
}

}  // namespace weft::models
