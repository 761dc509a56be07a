#include "lang/recorder.h"

#include <algorithm>

#include "lang/check.h"
#include "lang/dead_code.h"
#include "lang/int64.h"

namespace weft::lang {
namespace {

thread_local Recorder* active = nullptr;

/// Its result depends on its arguments alone.
bool is_pure(Op op) { return op <= Op::unpack_half; }

}  // namespace

void reject(std::string_view kernel, SourceLine source, std::string_view problem) {
  fail<TypeError>("kernel {}: {}:{}: {}", kernel, source.file_name(), source.line(), problem);
}

Recorder::Recorder(std::string name, Features features, uint32_t threads)
    : features_(std::move(features)), outer_(active) {
  traced_.kernel.name = std::move(name);
  traced_.kernel.threads = threads;
  active = this;
}

Recorder::~Recorder() { active = outer_; }

Recorder& Recorder::current() {
  if (active == nullptr) {
    fail<TypeError>("a kernel's value was used outside a kernel. Use it inside trace().");
  }
  return *active;
}

size_t Recorder::Hash::operator()(const Instruction& instruction) const {
  uint64_t hash = instruction.literal * 31 + static_cast<uint64_t>(instruction.op);
  for (const Id arg : instruction.args) {
    hash = (hash ^ static_cast<uint32_t>(arg)) * 0x9e3779b97f4a7c15U;
  }
  return static_cast<size_t>(hash ^ (hash >> 32));
}

size_t Recorder::add_param(int name, uint32_t value) {
  auto& names = traced_.param_names;
  const auto found = name < 0 ? names.end() : std::ranges::find(names, name);
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  names.push_back(name);
  traced_.params.push_back(value);
  return names.size() - 1;
}

void Recorder::leave_block() {
  const auto& code = traced_.kernel.code;
  for (auto id = static_cast<size_t>(block_starts_.back()); id < code.size(); ++id) {
    if (visible_[id] && is_pure(code[id].op)) known_.erase(code[id]);
    visible_[id] = false;
  }
  block_starts_.pop_back();
}

Value Recorder::append(const Instruction& instruction, Source source) {
  for (const Id arg : instruction.args) {
    require(arg == no_id || (static_cast<size_t>(arg) < visible_.size() && visible_[arg]), source,
            "a value is used outside the block that made it. Carry it out in a Variable.");
  }
  const Op op = instruction.op;
  const auto id = static_cast<Id>(traced_.kernel.code.size());
  if (is_pure(op)) {
    const auto [entry, is_new] = known_.try_emplace(instruction, id);
    if (!is_new) return value(entry->second);
  }
  if (op == Op::if_else || op == Op::if_end || op == Op::loop_end) leave_block();
  if (op == Op::if_begin || op == Op::if_else || op == Op::loop_begin) block_starts_.push_back(id);
  traced_.kernel.code.push_back(instruction);
  traced_.kernel.sources.push_back(attributed_.value_or(source));
  visible_.push_back(true);
  return {id, instruction.type};
}

Traced Recorder::finish() {
  remove_dead_code(traced_);
  Kernel& kernel = traced_.kernel;
  if (!features_.int64 && uses_int64(kernel)) return lower_int64(traced_, features_);
  for (const Instruction& instruction : kernel.code) {
    if (instruction.op >= Op::subgroup_add) kernel.subgroup_size = features_.subgroup_size;
    if (instruction.memory < 0) continue;
    Memory& memory = kernel.memories[instruction.memory];
    memory.read |= instruction.op == Op::load || instruction.op == Op::tile_load;
    memory.written |= instruction.op == Op::store || instruction.op == Op::tile_store;
    memory.atomic |= instruction.op == Op::atomic;
  }
  for (const Memory& memory : kernel.memories) {
    kernel.buffer_count = std::max(kernel.buffer_count, static_cast<uint32_t>(memory.binding + 1));
  }
  kernel.param_count = static_cast<uint32_t>(traced_.params.size());
  check(kernel, features_);
  return std::move(traced_);
}

}  // namespace weft::lang
