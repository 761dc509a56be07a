#include "text/chat_template.h"

#include "core/format.h"
#include "core/utf8.h"
#include "text/jinja/render.h"

namespace weft::text {
namespace {

jinja::List to_values(std::span<const Message> messages) {
  jinja::List values;
  for (const Message& message : messages) {
    check_utf8("chat", message.role);
    check_utf8("chat", message.content);
    values.emplace_back(jinja::Dict{{"role", message.role}, {"content", message.content}});
  }
  return values;
}

}  // namespace

std::string render_chat(std::string_view source, const SpecialTokens& special_tokens,
                        std::span<const Message> messages, const TemplateOptions& options) {
  jinja::Dict variables = {{"messages", to_values(messages)},
                           {"add_generation_prompt", options.add_generation_prompt},
                           {"tools", jinja::Value::none()},
                           {"documents", jinja::Value::none()}};
  for (const auto& [role, token] : special_tokens) variables.emplace_back(role, token);
  const io::Json more = io::Json::parse(options.variables, "The chat template's variables");
  for (const auto& [name, value] : more.members()) {
    jinja::assign(variables, name, jinja::Value::from_json(value));
  }
  try {
    return jinja::render(source, variables);
  } catch (const ValueError& error) {
    fail<ValueError>("chat: the model's chat template failed at {}.", error.what());
  }
}

}  // namespace weft::text
