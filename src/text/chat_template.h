#pragma once

#include <optional>
#include <span>
#include <string>

#include "text/description.h"
#include "weft/tokenizer.h"

namespace weft::text {

/// Throws `ValueError` when there is none.
void require_chat_template(const std::optional<std::string>& source);

/// With the variables that transformers gives a template.
std::string render_chat(const std::optional<std::string>& source,
                        const SpecialTokens& special_tokens, std::span<const Message> messages,
                        const TemplateOptions& options);

}  // namespace weft::text
