#include "backend/cpu/strip_function.h"

#include <cstring>
#include <vector>

#include "backend/cpu/lane_program.h"
#include "core/format.h"
#include "core/per_thread.h"
#include "core/rounding.h"

namespace weft::backend::cpu {
namespace {

constexpr size_t padded_copy_bytes = strip_length * lane_bytes(lang::Type::f64);

// The machine never writes to the banks that are passed through this.
std::byte* as_bank(const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); }

}  // namespace

StripFunction::StripFunction(const lang::Kernel& function, const std::vector<bool>& uniform)
    : program_(
          std::make_shared<LaneProgram>(compile_lanes(function, strip_length, nullptr, uniform))) {}

void StripFunction::run(size_t count, std::span<const void* const> arguments,
                        std::span<void* const> results) const {
  const LaneProgram& program = *program_;
  const size_t inputs = program.argument_bytes.size();
  const size_t outputs = program.result_bytes.size();
  if (count > strip_length || arguments.size() < inputs || results.size() != outputs) {
    fail<ValueError>(
        "cpu: a function of {} arguments and {} results was given {} and {}, of {} lanes.", inputs,
        outputs, arguments.size(), results.size(), count);
  }
  if (count == 0) return;

  // Steps work on whole vectors, so a ragged strip runs on padded copies.
  const bool ragged = count % lane_multiple != 0;
  std::byte* const scratch =
      thread_scratch(program.scratch_bytes + (ragged ? (inputs + outputs) * padded_copy_bytes : 0));
  const auto padded_copy = [&](size_t index) {
    return scratch + program.scratch_bytes + index * padded_copy_bytes;
  };

  auto& bank_table = per_thread<std::vector<std::byte*>, StripFunction>();
  if (bank_table.size() < first_argument_bank + inputs + outputs) {
    bank_table.resize(first_argument_bank + inputs + outputs);
  }
  std::byte** const banks = bank_table.data();
  banks[scratch_bank] = scratch;
  banks[constant_bank] = as_bank(program.constants.data());
  for (size_t i = 0; i < inputs; ++i) {
    const bool is_whole = program.uniform_arguments[i] ? count >= lane_multiple : !ragged;
    const size_t bytes = is_whole ? 0 : count * program.argument_bytes[i];
    if (bytes > 0) std::memcpy(padded_copy(i), arguments[i], bytes);
    banks[first_argument_bank + i] = is_whole ? as_bank(arguments[i]) : padded_copy(i);
  }
  for (size_t i = 0; i < outputs; ++i) {
    banks[first_argument_bank + inputs + i] =
        ragged ? padded_copy(inputs + i) : as_bank(results[i]);
  }

  Machine machine{.banks = banks, .lanes = round_up(count, lane_multiple)};
  if (program.has_branches) LaneProgram::activate(machine, count);
  program.run(machine);

  if (!ragged) return;
  for (size_t i = 0; i < outputs; ++i) {
    std::memcpy(results[i], padded_copy(inputs + i), count * program.result_bytes[i]);
  }
}

}  // namespace weft::backend::cpu
