#include "io/npy.h"

#include <string>

#include "core/atomic_file.h"
#include "core/format.h"

namespace weft::io {

void write_npy(const std::filesystem::path& path, std::span<const float> values,
               const Shape& shape) {
  using namespace std::string_literals;
  constexpr size_t alignment = 64;
  std::string start = "\x93NUMPY\x01\x00"s;
  std::string header = format("{{'descr': '<f4', 'fortran_order': False, 'shape': {}}}", shape);
  const size_t unpadded = start.size() + sizeof(uint16_t) + header.size() + 1;
  header += std::string(alignment - unpadded % alignment, ' ') + '\n';
  start += static_cast<char>(header.size() & 0xff);
  start += static_cast<char>(header.size() >> 8);
  start += header;

  os::AtomicFile file(path);
  file.write(std::as_bytes(std::span(start)));
  file.write(std::as_bytes(values));
  file.commit();
}

}  // namespace weft::io
