#include <filesystem>
#include <functional>
#include <span>

#include "core/format.h"
#include "core/os.h"
#include "lang/wgsl/wgsl.h"

namespace weft::lang::wgsl {

void dump_if_asked(const Kernel& kernel, Dialect dialect) {
  const auto folder = os::environment("WEFT_DUMP_WGSL");
  if (!folder) return;
  dialect.compiler = Dialect::Compiler::dawn;
  const std::string text = emit(kernel, dialect);
  const std::string file = weft::format("{:016x}.wgsl", std::hash<std::string>{}(text));
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(*folder, reported_by_the_write);
  os::write_file_atomically(std::filesystem::path(*folder) / file, std::as_bytes(std::span(text)));
}

}  // namespace weft::lang::wgsl
