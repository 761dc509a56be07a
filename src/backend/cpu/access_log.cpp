#include "backend/cpu/access_log.h"

#include <algorithm>
#include <bit>

#include "core/format.h"

namespace weft::backend::cpu {

// calloc leaves untouched pages unmapped, so a small write to a large buffer stays cheap.
AccessLog::AccessLog(uint64_t bytes, uint32_t piece_bytes)
    : piece_shift_(std::countr_zero(piece_bytes)),
      count_(bytes / piece_bytes + 1),
      pieces_(static_cast<uint64_t*>(std::calloc(count_, sizeof(uint64_t)))) {
  if (!pieces_) {
    fail<MemoryError>("cpu: there is too little memory to check {} for races. Use smaller arrays.",
                      format_bytes(bytes));
  }
}

void AccessLog::clear() { std::fill_n(pieces_.get(), count_, 0); }

}  // namespace weft::backend::cpu
