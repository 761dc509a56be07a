// The parts of src/text that need PCRE2, utf8proc or much code, which JavaScript supplies here.

#include "core/format.h"
#include "native/models/host.h"
#include "text/chat_template.h"
#include "text/encoder.h"
#include "text/pattern.h"
#include "text/spec.h"
#include "text/unicode.h"

namespace weft::text {
namespace {

using web::NamedValues;
using web::Value;
using web::Values;

class HostEncoder final : public Encoder {
 public:
  explicit HostEncoder(Value methods) : methods_(std::move(methods)) {}

  std::vector<int32_t> encode(std::string_view input) const override {
    return web::ids_of(call("encode", std::string(input)));
  }

  std::optional<int32_t> id_of(std::string_view token) const override {
    return call("idOf", std::string(token)).as<std::optional<int>>();
  }

  std::optional<std::string> token_of(int32_t id) const override {
    return call("tokenOf", id).as<std::optional<std::string>>();
  }

  int32_t size() const override { return web::field(methods_, "size").as<int>(); }

 private:
  Value call(std::string_view method, const Value& argument) const {
    return web::call_js(web::field(methods_, method), Values(1, argument));
  }

  Value methods_;
};

Value describe_added_tokens(std::span<const AddedTokenSpec> tokens) {
  Values list;
  for (const AddedTokenSpec& token : tokens) {
    list.emplace_back(web::record({{"content", token.content},
                                   {"special", token.special},
                                   {"normalized", token.normalized},
                                   {"lstrip", token.lstrip},
                                   {"rstrip", token.rstrip}}));
  }
  return list;
}

}  // namespace

std::unique_ptr<Encoder> make_encoder(const Description& description) {
  const io::Json model = description.tokenizer["model"];
  NamedValues parts{{"model", web::value_of(model)},
                    {"type", std::string(model_type(model))},
                    {"added_tokens", describe_added_tokens(description.added_tokens)}};
  for (const char* name : {"normalizer", "pre_tokenizer"}) {
    const auto step = description.step(name);
    parts.emplace_back(name, step ? web::value_of(*step) : Value());
  }
  return std::make_unique<HostEncoder>(web::call_host("makeEncoder", Values(1, std::move(parts))));
}

std::string render_chat(std::string_view source, const SpecialTokens& special_tokens,
                        std::span<const Message> messages, const TemplateOptions& options) {
  Values list;
  for (const Message& message : messages) {
    list.emplace_back(web::record({{"role", message.role}, {"content", message.content}}));
  }
  NamedValues variables{{"messages", std::move(list)},
                        {"add_generation_prompt", options.add_generation_prompt}};
  for (const auto& [role, token] : special_tokens) variables.emplace_back(role, token);
  return web::call_host("renderChat",
                        {std::string(source), std::move(variables), options.variables})
      .as<std::string>();
}

/// Only decoders use patterns here, and published ones replace plain strings.
class Pattern::Compiled {
 public:
  std::string text;
};

Pattern Pattern::literal(std::string_view text) {
  return Pattern(std::make_shared<Compiled>(Compiled{std::string(text)}));
}

Pattern Pattern::regex(std::string_view /*expression*/) {
  fail<ValueError>("in a browser, a decoder replaces only plain strings");
}

std::vector<Match> Pattern::find_all(std::string_view text) const {
  const std::string& wanted = compiled_->text;
  std::vector<Match> matches;
  for (size_t at = text.find(wanted); !wanted.empty() && at != std::string_view::npos;
       at = text.find(wanted, at + wanted.size())) {
    matches.push_back({at, at + wanted.size()});
  }
  return matches;
}

bool is_white_space(char32_t point) {
  return web::call_host("isWhiteSpace", Values(1, static_cast<int64_t>(point))).as<bool>();
}

std::string to_lower(std::string_view text) {
  return web::call_host("toLower", Values(1, std::string(text))).as<std::string>();
}

}  // namespace weft::text
