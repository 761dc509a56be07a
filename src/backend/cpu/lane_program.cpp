#include "backend/cpu/lane_program.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "backend/cpu/lane_analysis.h"
#include "backend/cpu/strip_function.h"
#include "core/format.h"
#include "core/per_thread.h"
#include "core/rounding.h"

namespace weft::backend::cpu {
namespace {

using lang::Id;
using lang::Instruction;
using lang::no_id;
using lang::Op;
using lang::Type;

constexpr size_t cache_line = 64;
constexpr Register outermost_mask{};

size_t value_bytes(Type type) {
  if (type == Type::words4) return 16;
  return type == Type::words2 ? 8 : lane_bytes(type);
}

void repeat_loop(const Step& step, Machine& machine) {
  if (++machine.iterations % iterations_per_pause == 0 && machine.pause != nullptr)
    machine.pause(step, machine);
  machine.next = &step + step.literal;
}

class Compiler {
 public:
  Compiler(const lang::Kernel& kernel, size_t lanes, StepFinder find_other,
           const std::vector<bool>& uniform_arguments)
      : kernel_(kernel),
        lanes_(lanes),
        find_other_(find_other),
        liveness_(kernel),
        uniform_(uniform_values(kernel, uniform_arguments)),
        registers_(kernel.code.size()),
        dying_(kernel.code.size() + 1) {
    blocks_.push_back({.mask = allocate(Type::boolean)});
    bind_arguments();
    program_.uniform_arguments = uniform_arguments;
    program_.uniform_arguments.resize(program_.argument_bytes.size());
    bind_results();
    for (size_t id = 0; id < kernel.code.size(); ++id) translate(static_cast<Id>(id));
    copy_results();
  }

  LaneProgram take() { return std::move(program_); }

 private:
  struct Block {
    Register mask;
    size_t first_step = 0;
    std::vector<size_t> exits;  ///< Steps that jump to the block's end.
  };

  Type type_of(Id id) const { return id == no_id ? Type::none : kernel_.code[id].type; }
  Register register_of(Id id) const {
    return id == no_id ? Register{} : *registers_[liveness_.owner[id]];
  }
  Register result_register(size_t index) const {
    const size_t bank = first_argument_bank + program_.argument_bytes.size() + index;
    return {.bank = static_cast<uint16_t>(bank)};
  }

  size_t register_bytes(Type type) const {
    const size_t elements = tile_elements(kernel_.tile, type);
    if (elements == 0) return lanes_ * value_bytes(type);
    return round_up(lanes_ / std::max(kernel_.subgroup_size, 1U) * elements * 4, cache_line);
  }

  /// The register freed last comes first, because it is the likeliest to be in the cache.
  Register allocate(Type type) {
    const size_t bytes = register_bytes(type);
    std::vector<Register>& free = free_[bytes];
    if (free.empty()) {
      program_.scratch_bytes += bytes;
      return {.offset = static_cast<uint32_t>(program_.scratch_bytes - bytes)};
    }
    const Register reused = free.back();
    free.pop_back();
    return reused;
  }

  void release_dying(Id id) {
    for (const Id value : std::exchange(dying_[id], {})) {
      free_[register_bytes(type_of(value))].push_back(*registers_[value]);
    }
  }

  Register define(Id id) {
    if (is_lanewise(kernel_.code[id].op)) release_dying(id);
    if (!registers_[id]) {
      registers_[id] = allocate(type_of(id));
      dying_[liveness_.last_use[id]].push_back(id);
    }
    return *registers_[id];
  }

  bool is_result(Id id) const {
    return std::cmp_equal(liveness_.last_use[id], kernel_.code.size());
  }

  void bind_arguments() {
    for (Id id = 0; std::cmp_less(id, kernel_.code.size()); ++id) {
      const Instruction& instruction = kernel_.code[id];
      if (instruction.op != Op::argument) continue;
      std::vector<size_t>& bytes = program_.argument_bytes;
      bytes.resize(std::max<size_t>(bytes.size(), instruction.literal + 1));
      if (liveness_.last_use[id] != id) bytes[instruction.literal] = lane_bytes(instruction.type);
      last_argument_read_ =
          std::max(last_argument_read_, is_result(id) ? id : liveness_.last_use[id]);
    }
  }

  /// A result may be an argument's array, so it is computed in place only after their last read.
  void bind_results() {
    for (size_t index = 0; index < kernel_.results.size(); ++index) {
      const Id id = liveness_.owner[kernel_.results[index]];
      program_.result_bytes.push_back(lane_bytes(type_of(id)));
      if (id >= last_argument_read_ && !registers_[id] && !uniform_[id]) {
        registers_[id] = result_register(index);
      }
    }
  }

  void copy_results() {
    for (size_t index = 0; index < kernel_.results.size(); ++index) {
      const Id id = kernel_.results[index];
      const Register target = result_register(index);
      if (register_of(id).bank != target.bank) add_copy(id, type_of(id), target, register_of(id));
    }
  }

  StepFunction find(const Signature& signature) const {
    for (const StepFinder finder : {find_other_, &find_simd_step, &find_scalar_step}) {
      if (finder == nullptr) continue;
      if (const StepFunction function = finder(signature)) return function;
    }
    fail<DeviceError>("cpu: kernel '{}' needs {} from {} to {}, which cannot run here.",
                      kernel_.name, to_string(signature.op), to_string(signature.operand),
                      to_string(signature.result));
  }

  void add(Id id, const Signature& signature, Register out, const std::array<Register, 3>& in) {
    program_.steps.push_back({.run = find(signature),
                              .out = out,
                              .in = in,
                              .mask = blocks_.back().mask,
                              .literal = static_cast<int32_t>(signature.literal),
                              .id = id});
  }

  void add_copy(Id id, Type type, Register to, Register from) {
    add(id, {Op::get, type, type}, to, {from});
  }

  void add_constant(Id id) {
    const Instruction& instruction = kernel_.code[id];
    const uint64_t bits =
        instruction.type == Type::boolean && instruction.literal != 0 ? ~0U : instruction.literal;
    const Words4 words{static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)};
    const auto lane = std::as_bytes(std::span(words)).first(value_bytes(instruction.type));
    std::vector<std::byte>& constants = program_.constants;
    registers_[id] = Register{static_cast<uint32_t>(constants.size()), constant_bank, true};
    for (size_t i = 0; i < lane_multiple; ++i) {
      constants.insert(constants.end(), lane.begin(), lane.end());
    }
  }

  /// Its register is never reused, because these steps run ahead of the others.
  Register add_uniform(Id id, const Signature& signature, const std::array<Register, 3>& in) {
    Register out{.offset = static_cast<uint32_t>(program_.scratch_bytes)};
    program_.scratch_bytes += lane_multiple * value_bytes(signature.result);
    program_.uniform_steps.push_back({.run = find(signature),
                                      .out = out,
                                      .in = in,
                                      .literal = static_cast<int32_t>(signature.literal),
                                      .id = id});
    out.uniform = true;
    return out;
  }

  void add_operation(Id id) {
    const Instruction& instruction = kernel_.code[id];
    const auto [a, b, c] = instruction.args;
    const Signature signature{instruction.op, instruction.type, type_of(a), instruction.literal};
    const std::array in{register_of(a), register_of(b), register_of(c)};
    if (uniform_[id])
      registers_[id] = add_uniform(id, signature, in);
    else
      add(id, signature, instruction.type == Type::none ? Register{} : define(id), in);
  }

  void add_argument(Id id) {
    const Type type = type_of(id);
    const Register source{
        .bank = static_cast<uint16_t>(first_argument_bank + kernel_.code[id].literal),
        .uniform = uniform_[id]};
    if (!is_result(id))
      registers_[id] = source;
    else if (uniform_[id])
      registers_[id] = add_uniform(id, {Op::get, type, type}, {source});
    else
      add_copy(id, type, define(id), source);
  }

  void add_set(Id id, Id variable, Id value) {
    const Register target = register_of(variable);
    const Type type = type_of(value);
    if (blocks_.size() == 1)
      add_copy(id, type, target, register_of(value));
    else
      add(id, {Op::select, type, Type::boolean}, target,
          {blocks_.back().mask, register_of(value), target});
  }

  void open_block() {
    program_.has_branches = true;
    blocks_.push_back({.mask = allocate(Type::boolean), .first_step = program_.steps.size()});
  }

  Register outer_mask() const { return blocks_[blocks_.size() - 2].mask; }

  /// Sets the block's mask from two bools, and skips to its end if that leaves no lane active.
  void add_branch(Id id, Op op, Register within, Register condition) {
    blocks_.back().exits.push_back(program_.steps.size());
    add(id, {op}, blocks_.back().mask, {within, condition});
  }

  void land_exits() {
    for (const size_t exit : std::exchange(blocks_.back().exits, {})) {
      program_.steps[exit].literal = static_cast<int32_t>(program_.steps.size() - exit);
    }
  }

  void close_block() {
    land_exits();
    free_[register_bytes(Type::boolean)].push_back(blocks_.back().mask);
    blocks_.pop_back();
  }

  void add_loop_end(Id id) {
    const size_t body_steps = program_.steps.size() - (blocks_.back().first_step + 1);
    program_.steps.push_back(
        {.run = repeat_loop, .literal = -static_cast<int32_t>(body_steps), .id = id});
    close_block();
  }

  void translate(Id id) {
    const Instruction& instruction = kernel_.code[id];
    const Id a = instruction.args[0];
    switch (instruction.op) {
      case Op::bitcast: break;
      case Op::constant: add_constant(id); break;
      case Op::argument: add_argument(id); break;
      case Op::variable:
      case Op::get: add_copy(id, instruction.type, define(id), register_of(a)); break;
      case Op::set: add_set(id, a, instruction.args[1]); break;
      case Op::if_begin:
        open_block();
        add_branch(id, Op::if_begin, outer_mask(), register_of(a));
        break;
      case Op::if_else:
        land_exits();
        add_branch(id, Op::if_else, outer_mask(), blocks_.back().mask);
        break;
      case Op::if_end: close_block(); break;
      case Op::loop_begin:
        open_block();
        add_copy(id, Type::boolean, blocks_.back().mask, outer_mask());
        break;
      case Op::break_unless:
        add_branch(id, Op::if_begin, blocks_.back().mask, register_of(a));
        break;
      case Op::loop_end: add_loop_end(id); break;
      default: add_operation(id);
    }
    release_dying(id);
  }

  const lang::Kernel& kernel_;
  size_t lanes_;
  StepFinder find_other_;
  Liveness liveness_;
  std::vector<bool> uniform_;
  Id last_argument_read_ = 0;
  std::vector<std::optional<Register>> registers_;
  std::vector<std::vector<Id>> dying_;  ///< By instruction: the values whose registers it frees.
  std::map<size_t, std::vector<Register>> free_;  ///< By size.
  std::vector<Block> blocks_;
  LaneProgram program_;
};

}  // namespace

void LaneProgram::activate(const Machine& machine, size_t count) {
  std::byte* mask = machine.data(outermost_mask);
  std::memset(mask, 0xff, count * 4);
  std::memset(mask + count * 4, 0, (machine.lanes - count) * 4);
}

void LaneProgram::run(Machine& machine) const {
  const size_t lanes = std::exchange(machine.lanes, lane_multiple);
  for (const Step& step : uniform_steps) step.run(step, machine);
  machine.lanes = lanes;

  const Step* const end = steps.data() + steps.size();
  machine.next = steps.data();
  while (machine.next != end) {
    const Step& step = *machine.next++;
    step.run(step, machine);
  }
}

LaneProgram compile_lanes(const lang::Kernel& kernel, size_t lanes, StepFinder find_other,
                          const std::vector<bool>& uniform_arguments) {
  return Compiler(kernel, lanes, find_other, uniform_arguments).take();
}

size_t tile_elements(const lang::TileShape& shape, Type type) {
  switch (type) {
    case Type::tile_a: return size_t{shape.m} * shape.k;
    case Type::tile_b: return size_t{shape.k} * shape.n;
    case Type::tile_sum: return size_t{shape.m} * shape.n;
    default: return 0;
  }
}

std::byte* thread_scratch(size_t bytes) {
  struct alignas(cache_line) Line {
    std::array<std::byte, cache_line> bytes;
  };
  auto& lines = per_thread<std::vector<Line>>();
  if (lines.size() * cache_line < bytes) lines.resize(divide_up(bytes, cache_line));
  return reinterpret_cast<std::byte*>(lines.data());
}

}  // namespace weft::backend::cpu
