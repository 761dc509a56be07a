#include <fmt/format.h>

#include "core/format.h"

namespace weft {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace weft

// The formatters in format.h call this, and fmt's light header only declares it.
template fmt::appender
fmt::detail::native_formatter<fmt::string_view, char, fmt::detail::type::string_type>::format(
    const fmt::string_view&, fmt::context&) const;
