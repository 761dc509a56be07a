#pragma once

#include <filesystem>

#include "export/program.h"

namespace weft::exported {

/// `text` is that of `program`, and `weights` are in its order.
void write_file(const std::filesystem::path& path, const std::string& text, const Program& program,
                std::span<const Array> weights);

}  // namespace weft::exported
