#pragma once

// The checks that every access to a Buffer passes.

#include "custom/tracer.h"

namespace weft::kernel {

struct Location {
  Expr position;  ///< An i32 that counts the elements of the memory; any value unless `inside`.
  Expr inside;
};

enum class Stray : uint8_t { allowed, reported };

/// Of the `count` neighbours from `index` on.
Location locate(const Tracer::Call& tracer, const Buffer& buffer, const Args& index, Stray stray,
                int count = 1);

/// Raises for an input, and tells the tracer that the memory changes.
Memory& writable(const Tracer::Call& tracer, const Buffer& buffer);

inline Place place_of(const Args& index) {
  return index.empty() ? Tracer::latest_place() : index[0].place();
}

}  // namespace weft::kernel
