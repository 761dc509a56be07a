#include "text/encoder.h"

#include <unordered_map>

#include "text/added_tokens.h"
#include "text/model.h"
#include "text/normalizer.h"
#include "text/pattern.h"
#include "text/pre_tokenizer.h"
#include "text/time_limit.h"

namespace weft::text {
namespace {

class StagedEncoder final : public Encoder {
 public:
  explicit StagedEncoder(const Description& description)
      : model_(read_model(description.tokenizer["model"])),
        normalize_(read_normalizer(description.step("normalizer"))),
        pre_tokenize_(read_pre_tokenizer(description.step("pre_tokenizer"))),
        size_(model_->vocabulary().size()) {
    const TimeLimit limit(slow_pattern);
    for (const auto& token : description.added_tokens) add_token(token);
  }

  std::vector<int32_t> encode(std::string_view input) const override {
    const TimeLimit limit(slow_pattern, input.size());
    std::vector<int32_t> ids;
    const WordSink tokenize = [&](Word word) { model_->tokenize(word.text, ids); };
    for (const auto& raw : raw_tokens_.split(input)) {
      if (raw.id) {
        ids.push_back(*raw.id);
        continue;
      }
      const std::string normalized = normalize_(raw.text);
      for (const auto& part : normalized_tokens_.split(normalized)) {
        if (part.id) {
          ids.push_back(*part.id);
        } else {
          pre_tokenize_({part.text, raw.is_at_start && part.is_at_start}, tokenize);
        }
      }
    }
    return ids;
  }

  std::optional<int32_t> id_of(std::string_view token) const override {
    const auto id = added_.id_of(token);
    return id ? id : model_->vocabulary().id_of(token);
  }

  std::optional<std::string> token_of(int32_t id) const override {
    const auto spelling = normalized_spellings_.find(id);
    if (spelling != normalized_spellings_.end()) return spelling->second;
    const auto token = added_.token_of(id);
    return std::optional<std::string>(token ? token : model_->vocabulary().token_of(id));
  }

  int32_t size() const override { return size_; }

 private:
  /// Like `tokenizers`, this numbers new tokens in order, whatever id the file gives them.
  void add_token(const AddedTokenSpec& spec) {
    if (spec.content.empty()) return;
    const auto known = id_of(spec.content);
    const AddedToken token{known ? *known : size_++, spec.single_word, spec.lstrip, spec.rstrip};
    added_.add(spec.content, token.id);
    if (spec.normalized) {
      normalized_spellings_[token.id] = normalize_(spec.content);
      normalized_tokens_.add(normalized_spellings_[token.id], token);
    } else {
      raw_tokens_.add(spec.content, token);
    }
  }

  std::unique_ptr<Model> model_;
  Normalizer normalize_;
  PreTokenizer pre_tokenize_;
  Vocabulary added_;
  AddedTokenFinder raw_tokens_;
  AddedTokenFinder normalized_tokens_;
  std::unordered_map<int32_t, std::string> normalized_spellings_;
  int32_t size_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(const Description& description) {
  return std::make_unique<StagedEncoder>(description);
}

}  // namespace weft::text
