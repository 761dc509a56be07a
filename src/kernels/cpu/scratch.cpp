#include "kernels/cpu/scratch.h"

#include <algorithm>
#include <memory>
#include <new>
#include <vector>

#include "core/format.h"
#include "core/per_thread.h"

namespace weft::kernels::cpu {
namespace {

constexpr size_t cache_line = 64;
constexpr size_t least_block_bytes = size_t{2} << 20;
/// More than this, as a large sort needs, goes back to the system when its kernel ends.
constexpr size_t kept_bytes = size_t{32} << 20;

struct alignas(cache_line) Line {
  std::byte bytes[cache_line];
};

struct Block {
  std::unique_ptr<Line[]> lines;
  size_t size = 0;
};

Block allocate(size_t lines) {
  lines = std::max(lines, least_block_bytes / cache_line);
  Block block{std::unique_ptr<Line[]>(new (std::nothrow) Line[lines]), lines};
  if (!block.lines) {
    fail<MemoryError>("cpu is out of memory: a kernel asked for {} to work in. Use smaller arrays.",
                      format_bytes(lines * cache_line));
  }
  return block;
}

}  // namespace

struct Scratch::Stack {
  std::vector<Block> blocks;
  size_t lines = 0;  ///< In all the blocks.
  size_t block = 0;  ///< The one being taken from.
  size_t used = 0;   ///< Its lines that are taken.
};

Scratch::Scratch() : stack_(per_thread<Stack>()), block_(stack_.block), used_(stack_.used) {}

Scratch::~Scratch() {
  stack_.block = block_;
  stack_.used = used_;
  if (block_ == 0 && used_ == 0 && stack_.lines * cache_line > kept_bytes) stack_ = {};
}

void* Scratch::take_bytes(size_t bytes) {
  const size_t lines = (bytes + cache_line - 1) / cache_line;
  for (;; ++stack_.block, stack_.used = 0) {
    if (stack_.block == stack_.blocks.size()) {
      stack_.lines += stack_.blocks.emplace_back(allocate(lines)).size;
    }
    const Block& block = stack_.blocks[stack_.block];
    if (stack_.used + lines > block.size) continue;
    stack_.used += lines;
    return block.lines.get() + stack_.used - lines;
  }
}

}  // namespace weft::kernels::cpu
