#pragma once

// What a kernel can do only on a device with Features::debugging.

#include <span>
#include <string>

#include "lang/trace.h"

namespace weft::lang {

/// A part of a line: `text` as it is, and then `value` if that is defined.
struct Piece {
  std::string text;
  Value value = {};
};

/// Makes the kernel being traced a checked one.
void enable_checks();

/// Each active thread prints one line.
void print(std::span<const Piece> pieces, Source source);

}  // namespace weft::lang
