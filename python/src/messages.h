#pragma once

// A conversation as Python has it: a list of dicts.

#include <nanobind/stl/map.h>

#include "binding.h"
#include "core/format.h"
#include "weft/tokenizer.h"

namespace weft::python {

using MessageDicts = std::vector<std::map<std::string, std::string>>;

inline std::vector<Message> from_dicts(const MessageDicts& dicts) {
  std::vector<Message> messages;
  for (const auto& dict : dicts) {
    if (dict.size() != 2 || !dict.contains("role") || !dict.contains("content")) {
      fail<ValueError>(R"(chat: message {} must have the keys "role" and "content", and no other.)",
                       messages.size());
    }
    messages.push_back({dict.at("role"), dict.at("content")});
  }
  return messages;
}

inline MessageDicts to_dicts(const std::vector<Message>& messages) {
  MessageDicts dicts;
  for (const auto& [role, content] : messages)
    dicts.push_back({{"role", role}, {"content", content}});
  return dicts;
}

/// More variables for a chat template.
using TemplateVariables = std::optional<nb::typed<nb::dict, nb::str, nb::any>>;

inline std::string to_json_text(const TemplateVariables& variables) {
  if (!variables) return "{}";
  return nb::cast<std::string>(nb::module_::import_("json").attr("dumps")(*variables));
}

}  // namespace weft::python
