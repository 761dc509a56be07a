// What kernels print: each thread builds a line, phrase by phrase.

#include <cstdio>
#include <mutex>
#include <utility>

#include "backend/cpu/workgroup.h"
#include "core/format.h"
#include "weft/settings.h"

namespace weft::backend::cpu {
namespace {

class LineSink {
 public:
  static LineSink& get() {
    // Never destroyed: the sink may belong to a host language that is gone by then.
    static auto* const instance = new LineSink();
    return *instance;
  }

  void set(KernelPrintSink sink) {
    auto next = sink ? std::make_shared<const KernelPrintSink>(std::move(sink)) : nullptr;
    const std::scoped_lock lock(mutex_);
    sink_.swap(next);
  }

  void send(std::string line) {
    if (const auto sink = current()) return (*sink)(line);
    line += '\n';
    std::fwrite(line.data(), 1, line.size(), stdout);
  }

 private:
  std::shared_ptr<const KernelPrintSink> current() {
    const std::scoped_lock lock(mutex_);
    return sink_;
  }

  std::mutex mutex_;
  std::shared_ptr<const KernelPrintSink> sink_;
};

std::string lane_text(const Workgroup& group, const Step& step, size_t lane) {
  const lang::Id value = group.instruction(step).args[0];
  if (value == lang::no_id) return {};
  const Register from = step.in[0];
  switch (group.kernel->code[value].type) {
    case lang::Type::boolean: return group.view<uint32_t>(from)[lane] != 0 ? "true" : "false";
    case lang::Type::i32: return weft::format("{}", group.view<int32_t>(from)[lane]);
    case lang::Type::i64: return weft::format("{}", group.view<int64_t>(from)[lane]);
    case lang::Type::f32: return weft::format("{}", group.view<float>(from)[lane]);
    case lang::Type::f64: return weft::format("{}", group.view<double>(from)[lane]);
    default: return weft::format("{}", group.view<uint32_t>(from)[lane]);
  }
}

}  // namespace

void print_step(const Step& step, Machine& machine) {
  Workgroup& group = Workgroup::of(machine);
  const lang::Phrase& phrase = group.kernel->phrases[step.literal];
  const auto active = group.view<uint32_t>(step.mask);
  group.lines.resize(group.kernel->threads);
  for (size_t lane = 0; lane < group.lines.size(); ++lane) {
    if (active[lane] == 0) continue;
    std::string& line = group.lines[lane];
    line += phrase.text + lane_text(group, step, lane);
    if (phrase.ends_line) LineSink::get().send(std::exchange(line, {}));
  }
}

}  // namespace weft::backend::cpu

void weft::set_kernel_print_sink(KernelPrintSink sink) {
  backend::cpu::LineSink::get().set(std::move(sink));
}
