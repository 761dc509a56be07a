#include "text/pre_tokenizer.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "core/format.h"
#include "text/byte_level.h"
#include "text/pattern.h"
#include "text/spec.h"

namespace weft::text {
namespace {

constexpr std::string_view gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// Unicode's, and all of ASCII's symbols.
constexpr std::string_view punctuation = R"(!-/:-@\[-`{-~\p{P})";

/// What becomes of a delimiter.
enum class Behavior : uint8_t { removed, isolated, with_previous, with_next, contiguous };

Behavior read_behavior(const io::Json& json) {
  const auto name = json.as<std::string_view>();
  if (name == "Removed") return Behavior::removed;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "MergedWithPrevious") return Behavior::with_previous;
  if (name == "MergedWithNext") return Behavior::with_next;
  if (name == "Contiguous") return Behavior::contiguous;
  reject_unsupported(json, "Removed, Isolated, MergedWithPrevious, MergedWithNext and Contiguous");
}

struct Segment {
  size_t begin;
  size_t end;
  bool is_delimiter;
};

/// The matches and the gaps between them. `invert` makes the gaps the delimiters.
std::vector<Segment> segments_of(std::string_view text, const Pattern& pattern, bool invert) {
  std::vector<Segment> segments;
  size_t done = 0;
  for (const Match& match : pattern.find_all(text)) {
    if (done < match.begin) segments.push_back({done, match.begin, invert});
    segments.push_back({match.begin, match.end, !invert});
    done = match.end;
  }
  if (done < text.size()) segments.push_back({done, text.size(), invert});
  return segments;
}

bool joins(Behavior behavior, const Segment& left, const Segment& right) {
  switch (behavior) {
    case Behavior::with_previous: return !left.is_delimiter && right.is_delimiter;
    case Behavior::with_next: return left.is_delimiter && !right.is_delimiter;
    case Behavior::contiguous: return left.is_delimiter == right.is_delimiter;
    default: return false;
  }
}

PreTokenizer split(const Pattern& pattern, Behavior behavior, bool invert = false) {
  return [=](Word word, const WordSink& emit) {
    const std::vector<Segment> segments = segments_of(word.text, pattern, invert);
    size_t begin = 0;
    for (size_t i = 0; i < segments.size(); ++i) {
      const Segment& segment = segments[i];
      if (i + 1 < segments.size() && joins(behavior, segment, segments[i + 1])) continue;
      const bool removed = behavior == Behavior::removed && segment.is_delimiter;
      if (!removed && begin < segment.end) {
        emit({word.text.substr(begin, segment.end - begin), word.starts_input && begin == 0});
      }
      begin = segment.end;
    }
  };
}

void keep_whole(Word word, const WordSink& emit) { emit(word); }

PreTokenizer chain(const PreTokenizer& first, const PreTokenizer& second) {
  return
      [=](Word word, const WordSink& emit) { first(word, [&](Word part) { second(part, emit); }); };
}

void add_prefix_space(Word word, const WordSink& emit) {
  emit({(word.text[0] == ' ' ? "" : " ") + std::string(word.text), word.starts_input});
}

void spell_bytes(Word word, const WordSink& emit) {
  emit({to_byte_alphabet(word.text), word.starts_input});
}

PreTokenizer byte_level(const io::Json& json) {
  PreTokenizer steps = spell_bytes;
  if (json.get("use_regex", true)) {
    steps = chain(split(Pattern::regex(gpt2_words), Behavior::isolated), steps);
  }
  return json.get<bool>("add_prefix_space") ? chain(add_prefix_space, steps) : steps;
}

PreTokenizer metaspace(const io::Json& json) {
  const Metaspace settings = Metaspace::from_json(json);
  PreTokenizer mark_spaces = [settings, space = Pattern::literal(" ")](Word word,
                                                                       const WordSink& emit) {
    std::string text = space.replace_all(word.text, settings.marker);
    const bool prepend = settings.prepend == Metaspace::Prepend::always ||
                         (settings.prepend == Metaspace::Prepend::first && word.starts_input);
    if (prepend && !text.starts_with(settings.marker)) text.insert(0, settings.marker);
    emit({text, word.starts_input});
  };
  if (!json.get("split", true)) return mark_spaces;
  return chain(mark_spaces, split(Pattern::literal(settings.marker), Behavior::with_next));
}

PreTokenizer digits(const io::Json& json) {
  return split(Pattern::regex(R"(\p{N})"),
               json.get<bool>("individual_digits") ? Behavior::isolated : Behavior::contiguous);
}

PreTokenizer words_and_punctuation() {
  return split(Pattern::regex(weft::format(R"([{0}]+|[^{0}\s]+)", word_characters)),
               Behavior::removed, true);
}

PreTokenizer bert_words() {
  return split(Pattern::regex(weft::format(R"([{0}]|[^{0}\s]+)", punctuation)), Behavior::removed,
               true);
}

PreTokenizer sequence(std::vector<PreTokenizer> steps) {
  return [steps = std::move(steps)](Word whole, const WordSink& emit) {
    std::vector<std::pair<std::string, bool>> words;
    size_t bytes = 0;
    const WordSink keep = [&](Word word) {
      words.emplace_back(word.text, word.starts_input);
      bytes += word.text.size();
    };
    keep(whole);
    for (const PreTokenizer& step : steps) {
      bytes = 0;
      for (const auto& [text, starts_input] : std::exchange(words, {}))
        step({text, starts_input}, keep);
      check_growth(bytes, whole.text.size());
    }
    for (const auto& [text, starts_input] : words) emit({text, starts_input});
  };
}

PreTokenizer read_pre_tokenizer_step(const io::Json& step) {
  const auto type = step.get<std::string_view>("type");
  if (type == "ByteLevel") return byte_level(step);
  if (type == "Metaspace") return metaspace(step);
  if (type == "Digits") return digits(step);
  if (type == "Whitespace") return words_and_punctuation();
  if (type == "WhitespaceSplit") return split(Pattern::regex(R"(\s+)"), Behavior::removed);
  if (type == "BertPreTokenizer") return bert_words();
  if (type == "Punctuation") {
    return split(Pattern::regex(weft::format("[{}]", punctuation)),
                 read_behavior(step["behavior"]));
  }
  if (type == "Split") {
    return split(Pattern::from_json(step["pattern"]), read_behavior(step["behavior"]),
                 step.get("invert", false));
  }
  reject_unsupported(step["type"],
                     "BertPreTokenizer, ByteLevel, Digits, Metaspace, Punctuation, Split, "
                     "Whitespace, WhitespaceSplit and Sequence");
}

}  // namespace

PreTokenizer read_pre_tokenizer(const std::optional<io::Json>& json) {
  if (!json) return keep_whole;
  std::vector<PreTokenizer> steps;
  std::ranges::transform(read_steps(*json, "pretokenizers"), std::back_inserter(steps),
                         read_pre_tokenizer_step);
  return steps.size() == 1 ? steps.front() : sequence(std::move(steps));
}

}  // namespace weft::text
