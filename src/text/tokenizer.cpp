#include "weft/tokenizer.h"

#include <unordered_set>

#include "core/format.h"
#include "core/utf8.h"
#include "text/access.h"
#include "text/chat_template.h"
#include "text/decoder.h"
#include "text/encoder.h"
#include "text/post_processor.h"

namespace weft {

using text::Flush;

/// The stages that a model's files describe.
struct Tokenizer::Pipeline {
  explicit Pipeline(const text::Description& description)
      : encoder(text::make_encoder(description)),
        decoder(description.step("decoder"), description.cleans_up_spaces),
        special_tokens(description.special_tokens),
        model_max_length(description.model_max_length),
        chat_template(description.chat_template),
        truncates_start(description.truncates_start) {
    for (const auto& token : description.added_tokens) {
      if (!token.special || token.content.empty()) continue;
      if (const auto id = encoder->id_of(token.content)) special_ids.insert(*id);
    }
    post_processor = choose_post_processor(description);
  }

  text::PostProcessor choose_post_processor(const text::Description& description) const {
    using text::Family;
    const auto id_for = [&](const char* role) {
      const auto id = encoder->id_of(special_tokens.at(role));
      if (!id) fail<IoError>("tokenizer_config.json: \"{}\" is empty.", role);
      return *id;
    };
    if (description.family == Family::bert) {
      return text::PostProcessor::bert(id_for("cls_token"), id_for("sep_token"));
    }
    if (description.family == Family::mpnet || description.family == Family::roberta) {
      return text::PostProcessor::roberta(id_for("cls_token"), id_for("sep_token"));
    }
    if (description.adds_bos) return text::PostProcessor::prefix(id_for("bos_token"));
    return text::read_post_processor(description.step("post_processor"));
  }

  std::vector<int32_t> encode(std::string_view input) const {
    check_utf8("encode", input);
    return encoder->encode(input);
  }

  text::Decoder::Tokens tokens_of(std::span<const int32_t> ids, bool skip_special) const {
    text::Decoder::Tokens tokens;
    for (const int32_t id : ids) {
      if (skip_special && special_ids.contains(id)) continue;
      if (auto token = encoder->token_of(id)) tokens.push_back(std::move(*token));
    }
    return tokens;
  }

  std::unique_ptr<text::Encoder> encoder;
  text::PostProcessor post_processor;
  text::Decoder decoder;

  text::SpecialTokens special_tokens;
  std::optional<int64_t> model_max_length;
  std::optional<std::string> chat_template;
  bool truncates_start;
  std::unordered_set<int32_t> special_ids;
};

Tokenizer::Tokenizer(std::shared_ptr<const Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}

Tokenizer text::Access::tokenizer(const Description& description) {
  return Tokenizer(std::make_shared<const Tokenizer::Pipeline>(description));
}

const std::string& text::require_chat_template(const std::optional<std::string>& source) {
  if (!source) {
    fail<ValueError>(
        "chat: the model has no chat template: no chat_template.jinja, and no default one in "
        "tokenizer_config.json. Use an instruction-tuned model, or continue a text with generate.");
  }
  return *source;
}

std::vector<int32_t> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  return encode_input(text, std::nullopt, {.add_special_tokens = add_special_tokens}).ids;
}

Encoding Tokenizer::encode_input(std::string_view text, std::optional<std::string_view> pair,
                                 const EncodeOptions& options) const {
  std::vector<std::vector<int32_t>> texts;
  texts.push_back(pipeline_->encode(text));
  if (pair) texts.push_back(pipeline_->encode(*pair));
  return pipeline_->post_processor.apply(texts, options, pipeline_->truncates_start);
}

std::string Tokenizer::decode(std::span<const int32_t> ids, bool skip_special_tokens) const {
  text::Decoder decoder = pipeline_->decoder;
  return decoder.feed(pipeline_->tokens_of(ids, skip_special_tokens), Flush::everything);
}

int32_t Tokenizer::vocab_size() const { return pipeline_->encoder->size(); }

std::optional<int32_t> Tokenizer::token_to_id(std::string_view token) const {
  return pipeline_->encoder->id_of(token);
}

std::optional<std::string> Tokenizer::id_to_token(int32_t id) const {
  return pipeline_->encoder->token_of(id);
}

std::optional<int64_t> Tokenizer::model_max_length() const { return pipeline_->model_max_length; }

std::optional<std::string> Tokenizer::special_token(std::string_view role) const {
  const auto found = pipeline_->special_tokens.find(role);
  return found == pipeline_->special_tokens.end() ? std::nullopt : std::optional(found->second);
}

const std::optional<std::string>& Tokenizer::chat_template() const {
  return pipeline_->chat_template;
}

std::string Tokenizer::apply_chat_template(std::span<const Message> messages,
                                           const TemplateOptions& options) const {
  const std::string& source = text::require_chat_template(chat_template());
  if (messages.empty()) fail<ValueError>("chat: there are no messages.");
  return text::render_chat(source, pipeline_->special_tokens, messages, options);
}

struct DecodeStream::State {
  std::string feed(std::span<const int32_t> ids, Flush flush) {
    return decoder.feed(pipeline->tokens_of(ids, skip_special_tokens), flush);
  }

  text::Decoder decoder;
  std::shared_ptr<const Tokenizer::Pipeline> pipeline;
  bool skip_special_tokens;
};

DecodeStream::DecodeStream(Tokenizer tokenizer, std::span<const int32_t> prompt,
                           bool skip_special_tokens)
    : state_(std::make_unique<State>(State{tokenizer.pipeline_->decoder,
                                           std::move(tokenizer.pipeline_), skip_special_tokens})) {
  state_->feed(prompt, Flush::characters);
}

DecodeStream::DecodeStream(DecodeStream&&) noexcept = default;
DecodeStream& DecodeStream::operator=(DecodeStream&&) noexcept = default;
DecodeStream::~DecodeStream() = default;

std::string DecodeStream::step(int32_t id) { return state_->feed({&id, 1}, Flush::nothing); }

std::string DecodeStream::finish() { return state_->feed({}, Flush::everything); }

}  // namespace weft
