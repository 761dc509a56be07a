#include "lang/wgsl/emitter.h"

#include <algorithm>
#include <functional>
#include <span>

#include "core/format.h"

namespace weft::lang::wgsl {
namespace {

/// A kernel's name may come from a user, and must not end the comment that it stands in.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

}  // namespace

std::string name(Id id) { return weft::format("v{}", id); }

std::string Emitter::run() {
  choose_layouts();
  for (size_t id = 0; id < kernel_.code.size(); ++id) translate(static_cast<Id>(id));
  return weft::format("// {}\n{}\n{}{}\n{}{}}}\n", printable(kernel_.name), directives(),
                      declarations(), functions(), entry_point(), body_);
}

std::string Emitter::directives() const {
  if (kernel_.subgroup_size == 0 || dialect_.compiler != Dialect::Compiler::dawn) return "";
  // Kernels branch on a subgroup's index, and WGSL cannot see that whole subgroups go together.
  return "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n";
}

std::string Emitter::entry_point() const {
  const std::string head =
      weft::format("@compute @workgroup_size({})\nfn main(@builtin(workgroup_id) group: vec3<u32>,",
                   kernel_.threads);
  if (kernel_.subgroup_size == 0) {
    return head + " @builtin(local_invocation_index) local_index: u32) {\n";
  }
  // WGSL does not promise that a subgroup is a run of local_invocation_index.
  return weft::format(
      "{} @builtin(subgroup_id) subgroup: u32,\n"
      "        @builtin(subgroup_invocation_id) lane: u32) {{\n"
      "  let local_index = subgroup * {}u + lane;\n",
      head, kernel_.subgroup_size);
}

void Emitter::translate(Id id) {
  const Instruction& instruction = kernel_.code[id];
  const std::string a = name(instruction.args[0]);
  switch (instruction.op) {
    case Op::store: store(instruction); break;
    case Op::atomic: atomic(id); break;
    case Op::variable: line(weft::format("var {} = {};", name(id), a)); break;
    case Op::set: line(weft::format("{} = {};", a, name(instruction.args[1]))); break;
    case Op::if_begin: open_block("if " + a); break;
    case Op::if_else:
      close_block();
      open_block("else");
      break;
    case Op::loop_begin: open_block("loop"); break;
    case Op::break_unless: line(weft::format("if !{} {{ break; }}", a)); break;
    case Op::if_end:
    case Op::loop_end: close_block(); break;
    case Op::barrier: line("workgroupBarrier();"); break;
    default: line(weft::format("let {} = {};", name(id), expression(instruction)));
  }
}

void Emitter::line(std::string_view text) {
  body_.append(2 * depth_, ' ').append(text).push_back('\n');
}

void Emitter::open_block(std::string_view text) {
  line(weft::format("{} {{", text));
  ++depth_;
}

void Emitter::close_block() {
  --depth_;
  line("}");
}

void Emitter::unsupported(const Instruction& instruction) const {
  fail<TypeError>("kernel {}: WGSL has no such {} of {}. Trace it for the device's features.",
                  kernel_.name, to_string(instruction.op), to_string(instruction.type));
}

Features restrict_features(Features features) {
  features.narrow_storage = false;
  // WGSL leaves open how a conversion to f16 rounds, and what it gives out of range. Widening is
  // exact, needs no shader-f16, and differs only on a driver that flushes f16 subnormals.
  features.half_packing = false;
  features.half_unpacking = true;
  features.int64 = false;
  features.float64 = false;
  features.tiles.clear();
  return features;
}

std::string emit(const Kernel& kernel, const Dialect& dialect) {
  return Emitter(kernel, dialect).run();
}

}  // namespace weft::lang::wgsl
