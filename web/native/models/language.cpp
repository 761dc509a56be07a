// Language models, generation and chat.

#include "models/language/access.h"
#include "models/language/network.h"
#include "native/models/host.h"
#include "native/models/loading.h"
#include "weft/chat.h"

namespace weft::web {
namespace {

struct Generating {
  explicit Generating(Generator started) : generator(std::move(started)) {}

  /// Does a little of the work: the text of a token, or nothing if there is none yet.
  Value advance() {
    if (awaited) awaited->bytes();  // WouldBlock, until it has arrived
    awaited.reset();
    if (const PendingRead* read = models::Access::prepare_step(generator)) {
      awaited = *read;
      return {};
    }
    const std::optional<Token> token = generator.step();
    return record({{"text", token ? token->text : ""},
                   {"done", generator.result().finish_reason.has_value()}});
  }

  Generator generator;
  std::optional<PendingRead> awaited;
};

GenerateOptions generate_options(const Value& given) {
  const auto number = [&](const char* name) {
    return field(given, name).as<std::optional<double>>();
  };
  const auto count = [&](const char* name) {
    return field(given, name).as<std::optional<int64_t>>();
  };
  return {.max_tokens = count("maxTokens").value_or(GenerateOptions().max_tokens),
          .temperature = number("temperature"),
          .top_k = count("topK"),
          .top_p = number("topP"),
          .repetition_penalty = number("repetitionPenalty"),
          .seed = count("seed"),
          .stop = strings_of(field(given, "stop")),
          .ignore_eos = field(given, "ignoreEos").as<std::optional<bool>>().value_or(false),
          // With this, a long prompt is read in parts, between which JavaScript can stop.
          .on_progress = [](int64_t, int64_t) { return true; }};
}

Value describe_sampling(const Sampling& sampling) {
  return record({{"temperature", sampling.temperature},
                 {"topK", sampling.top_k},
                 {"topP", sampling.top_p},
                 {"repetitionPenalty", sampling.repetition_penalty}});
}

template <class Enum>
Value name_or_none(const std::optional<Enum>& value) {
  return value ? Value(std::string(to_string(*value))) : Value();
}

Value describe_generation(const Generation& result) {
  return record({{"text", result.text},
                 {"tokens", id_list(result.tokens)},
                 {"promptTokens", id_list(result.prompt_tokens)},
                 {"cachedTokens", result.cached_tokens},
                 {"finishReason", name_or_none(result.finish_reason)},
                 {"sampling", describe_sampling(result.sampling)},
                 {"seed", result.seed},
                 {"prefillTokensPerSecond", result.prefill_tokens_per_s()},
                 {"decodeTokensPerSecond", result.decode_tokens_per_s()}});
}

Value describe_language_model(const LanguageModel& model) {
  const ModelInfo& info = model.info();
  return record({{"architecture", info.architecture},
                 {"dtype", info.dtype},
                 {"quantization", name_or_none(info.quantization)},
                 {"weightBytes", info.weight_bytes},
                 {"vocabSize", info.vocab_size},
                 {"contextLength", info.context_length},
                 {"sampling", describe_sampling(info.sampling)},
                 {"canChat", model.has_tokenizer() && model.tokenizer().chat_template()}});
}

Value read_language_model(Values& a) {
  const auto loaded = unwrap<Loading>(a[0]).read<models::LoadedLanguageModel>();
  return handle(std::make_shared<LanguageModel>(models::Access::model(loaded)));
}

Value start_generating(Values& a) {
  const auto& model = unwrap<LanguageModel>(a[0]);
  const auto* text = a[1].get_if<std::string>();
  const std::vector<int32_t> prompt =
      text != nullptr ? model.tokenizer().encode(*text) : ids_of(a[1]);
  return handle(std::make_shared<Generating>(Generator(model, prompt, generate_options(a[2]))));
}

Value open_chat(Values& a) {
  return handle(std::make_shared<Chat>(unwrap<LanguageModel>(a[0]),
                                       ChatOptions{.variables = a[1].as<std::string>()}));
}

Value start_replying(Values& a) {
  std::vector<Message> history;
  for (const Value& message : list_of(a[1])) {
    history.push_back(
        {field(message, "role").as<std::string>(), field(message, "content").as<std::string>()});
  }
  auto& chat = unwrap<Chat>(a[0]);
  chat.set_messages(std::move(history));
  return handle(
      std::make_shared<Generating>(chat.stream(a[2].as<std::string>(), generate_options(a[3]))));
}

const Natives language_natives{
    {"language.read", read_language_model},
    {"language.info",
     [](Values& a) { return describe_language_model(unwrap<LanguageModel>(a[0])); }},
    {"language.generate", start_generating},
    {"chat.open", open_chat},
    {"chat.reply", start_replying},
    {"generation.check",
     [](Values& a) {
       generate_options(a[0]).validate();
       return Value();
     }},
    {"generation.advance", [](Values& a) { return unwrap<Generating>(a[0]).advance(); }},
    {"generation.cancel",
     [](Values& a) {
       unwrap<Generating>(a[0]).generator.cancel();
       return Value();
     }},
    {"generation.result",
     [](Values& a) { return describe_generation(unwrap<Generating>(a[0]).generator.result()); }},
};

}  // namespace
}  // namespace weft::web
