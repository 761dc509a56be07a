#include "kernels/opaque.h"

#include <atomic>

namespace weft::kernels {

OpaqueCode::OpaqueCode(lang::Kernel kernel) : kernel_(std::move(kernel)) {
  static std::atomic<uint64_t> made = 0;
  serial_ = ++made;
}

void OpaqueCall::describe(Key& key) const {
  key.add(code->serial(), reads, groups, results.size(), buffers.size(), params.size(),
          scalars.size());
  for (const Result& result : results) key.add(result.is_seeded);
  for (const BufferPage& page : buffers) key.add(page);
  for (const uint32_t param : params) key.add(param);
  for (const ScalarParam& scalar : scalars) key.add(scalar.param, scalar.word);
}

Lowering OpaqueCall::lowering() const {
  return {.launches = {{code->kernel(), {}, groups, buffers, params, scalars}}};
}

}  // namespace weft::kernels
