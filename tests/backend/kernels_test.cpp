// One table of kernels, which covers the IR, on every device.

#include <cstdlib>

#include "backend/harness.h"
#include "core/format.h"
#include "core/os.h"
#include "io/scratch.h"
#include "lang/spirv/spirv.h"

namespace weft::backend::testing {
namespace {

void run_all_cases(const Target& target) {
  for (const auto& table : {arithmetic_cases(), memory_cases(), group_cases()}) {
    for (const KernelCase& row : table) {
      INFO(std::string(row.name), " on ", target.name);
      CHECK_NOTHROW(row.check(target));
    }
  }
}

bool passes_spirv_val(std::span<const uint32_t> module) {
  const Scratch folder;
  const auto previous = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  os::write_file_atomically(folder.path() / "module.spv", std::as_bytes(module));
  // NOLINTNEXTLINE(bugprone-command-processor): the command is a constant.
  const int status = std::system("spirv-val --target-env vulkan1.2 module.spv");
  std::filesystem::current_path(previous);
  return status == 0;
}

TEST_CASE("every device runs the IR as plain loops do") {
  for (const Target& target : all_targets()) run_all_cases(target);
}

TEST_CASE("spirv-val accepts the modules for a GPU with every feature") {
  const lang::spirv::Target full{
      .push_words = 64,
      .float_controls = {{16, true, true, true}, {32, true, true, true}, {64, true, true, true}}};
  Target target = simulated_large_gpu();
  std::vector<uint32_t> module;
  target.inspect = [&](const lang::Kernel& kernel) {
    module = lang::spirv::emit(kernel, full);
    CHECK_MESSAGE(passes_spirv_val(module), lang::to_string(kernel));
  };
  run_all_cases(target);

  module.pop_back();
  CHECK_FALSE(passes_spirv_val(module));
}

}  // namespace
}  // namespace weft::backend::testing
