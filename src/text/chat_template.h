#pragma once

#include <span>
#include <string>
#include <string_view>

#include "text/description.h"
#include "weft/tokenizer.h"

namespace weft::text {

/// With the variables that transformers gives a template.
std::string render_chat(std::string_view source, const SpecialTokens& special_tokens,
                        std::span<const Message> messages, const TemplateOptions& options);

}  // namespace weft::text
