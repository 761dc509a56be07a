#include "custom/code_tracer.h"

#include <algorithm>
#include <cstddef>
#include <mutex>

#include "core/find_or_add.h"
#include "core/key.h"
#include "core/lru_cache.h"
#include "lang/debug.h"

namespace weft::kernel {
namespace {

using kernels::ScalarOp;
using lang::Type;

lang::Value record(lang::Op op, Type type, lang::Value a = {}, lang::Value b = {}) {
  return lang::emit({op, type, -1, {a.id, b.id, lang::no_id}}, lang::Source::current());
}

lang::Variable zero_word() { return lang::Variable(lang::constant(Type::u32, 0)); }

/// One OpaqueCode for equal kernels, so that a function which is traced anew finds its old plans.
std::shared_ptr<const kernels::OpaqueCode> shared_code(lang::Kernel kernel) {
  Key lines;
  for (const lang::SourceLine& line : kernel.sources)
    lines.add(reinterpret_cast<uintptr_t>(line.file_name()), line.line());
  std::string key = lang::identity(kernel) + lines.take() + kernel.name;

  static std::mutex mutex;
  static LruCache<std::shared_ptr<const kernels::OpaqueCode>> known(size_t{16} << 20);
  const std::scoped_lock lock(mutex);
  if (const auto* found = known.find(key)) return *found;
  auto code = std::make_shared<const kernels::OpaqueCode>(std::move(kernel));
  const size_t bytes = key.size();
  known.insert(std::move(key), code, bytes);
  return code;
}

}  // namespace

Program trace_program(const std::string& name, const Signature& signature,
                      const Kernel::Body& body) {
  std::optional<Hindsight> news;
  {
    CodeTracer tracer(name, signature, {});
    tracer.trace_body(body);
    news = tracer.news();
    if (!news) return tracer.finish();
  }
  CodeTracer tracer(name, signature, std::move(*news));
  tracer.trace_body(body);
  if (tracer.news()) {
    tracer.reject("the function did something else when it ran again. Keep no state in it.");
  }
  return tracer.finish();
}

CodeTracer::CodeTracer(const std::string& name, const Signature& signature, Hindsight known)
    : Tracer("kernel " + name),
      signature_(signature),
      known_(std::move(known)),
      recorder_(name, signature.features, Grid{signature.group}.threads()),
      note_{zero_word(), zero_word(), zero_word(), zero_word()} {
  kernel().uniform_subgroups = true;
  if (signature.debug) lang::enable_checks();
}

CodeTracer& CodeTracer::of(const Call& call, std::string_view what) {
  if (auto* tracer = dynamic_cast<CodeTracer*>(&*call)) return *tracer;
  call->reject("a function of single elements has no {}. Write a Kernel.", what);
}

void CodeTracer::trace_body(const Kernel::Body& body) {
  const auto all = [&] {
    std::vector<Traced> parameters;
    parameters.reserve(signature_.slots.size());
    for (size_t i = 0; i < signature_.slots.size(); ++i) parameters.push_back(traced_parameter(i));
    run([&] { body(parameters); });
  };
  if (!signature_.is_folded) return all();
  lang::Value group = lang::group_index(2);
  lang::Value groups = grid_word(2);
  for (const int axis : {1, 0}) {
    group = group * grid_word(Word::dispatched + axis);
    group = group + lang::group_index(axis);
    groups = groups * grid_word(axis);
  }
  folded_group_ = group;
  lang::when(group < groups, all);
}

Traced CodeTracer::traced_parameter(size_t number) {
  const Slot& slot = signature_.slots[number];
  if (slot.constant) return *slot.constant;
  if (slot.scalar >= 0) {
    const Type type = lang::compute_type(slot.dtype);
    const lang::Value low = lang::named_param(Word::name(number, Word::scalar), 0);
    if (itemsize(slot.dtype) < 8) {
      return add({type == Type::boolean ? low != 0 : lang::bitcast(low, type)}, slot.dtype);
    }
    const lang::Value high = lang::named_param(Word::name(number, Word::scalar + 1), 0);
    return add({lang::join(type, low, high)}, slot.dtype);
  }
  const Buffer buffer =
      add(Memory{slot.name, slot.is_result() ? Memory::Kind::output : Memory::Kind::input,
                 slot.dtype, Shape::filled(slot.rank, 0), static_cast<int>(number)});
  if (slot.role == Role::value) return buffer.load({0});
  return buffer;
}

void CodeTracer::report_fault() {
  const lang::Value site = note_.site.get();
  lang::when(site != 0, [&] {
    using kernels::Fault;
    const lang::Span fault = bind_buffer(static_cast<int>(signature_.pages.size()) - 1, u32);
    const auto write = [&](size_t byte, lang::Value value) {
      fault.atomic(lang::Atomic::exchange, byte / 4, value);
    };
    const lang::Value before =
        fault.atomic(lang::Atomic::compare_exchange, 0, uint32_t{Fault::custom}, 0);
    lang::when(before == 0, [&] {
      write(offsetof(Fault, bound), note_.bound.get());
      write(offsetof(Fault, index), note_.low.get());
      write(offsetof(Fault, index) + 4, note_.high.get());
      write(offsetof(Fault, table), lang::param(kernels::remember_sites(sites_)));
      write(offsetof(Fault, site), site - 1);
    });
  });
}

std::optional<Hindsight> CodeTracer::news() const {
  const bool uses_old_floats =
      std::ranges::any_of(cooperation_.old_floats, [&](const Expr& old) { return is_used(old); });
  if (blocks_to_flatten().empty() && uses_old_floats == known_.uses_old_floats) return std::nullopt;
  return Hindsight{blocks_to_flatten(), uses_old_floats};
}

Program CodeTracer::finish() {
  if (!sites_.empty()) report_fault();
  lang::Traced traced = recorder_.finish();
  return {shared_code(std::move(traced.kernel)), std::move(buffers_), std::move(traced.params),
          std::move(traced.param_names), depends_on_rows_};
}

lang::Span CodeTracer::bind_buffer(int number, DType dtype) {
  std::vector<int> bindings;
  for (kernels::BufferPage page{number, 0}; page.page < signature_.pages[number]; ++page.page) {
    bindings.push_back(find_or_add(buffers_, page));
  }
  if (buffers_.size() > signature_.features.max_buffers) {
    reject<MemoryError>(
        "its arrays need more than the {} buffers that the device binds at once, of at most {} "
        "each. Work on them in pieces, or use fewer types.",
        signature_.features.max_buffers, format_bytes(signature_.page_bytes));
  }
  return lang::Span::paged(bindings, 0, signature_.page_bytes, dtype);
}

const lang::Span& CodeTracer::span(Memory& memory) {
  if (memory.span) return *memory.span;
  const int buffer = signature_.slots[memory.parameter].buffer;
  const size_t declared = kernel().memories.size();
  const lang::Span& span = memory.span.emplace(bind_buffer(buffer, memory.dtype));
  for (lang::Memory& page : std::span(kernel().memories).subspan(declared)) {
    page.name = memory.name;
    page.element_bytes = itemsize(memory.dtype);
  }
  return span;
}

int64_t CodeTracer::row_multiple(const Memory& memory) {
  if (memory.parameter < 0) return memory.shape.empty() ? 1 : memory.shape.back();
  depends_on_rows_ = true;
  return signature_.slots[memory.parameter].row_multiple;
}

Expr CodeTracer::count(lang::Value word, int64_t lowest, int64_t highest, int64_t multiple) {
  return add({lang::bitcast(word, Type::i32)}, i32, Range{lowest, highest, multiple});
}

Expr CodeTracer::run_time_word(size_t slot, int word) {
  return count(lang::named_param(Word::name(slot, word), 0), 0, INT32_MAX,
               word == Word::offset ? widest_vector : 1);
}

lang::Value CodeTracer::grid_word(int word) const {
  return lang::named_param(Word::name(signature_.slots.size(), word), 0);
}

Expr CodeTracer::group_count(int axis) { return count(grid_word(axis), 1, INT32_MAX); }

Expr CodeTracer::group_id(int axis) {
  lang::Value id = signature_.is_folded ? folded_group_ : lang::group_index(axis);
  if (signature_.is_folded) {
    for (int inner = 0; inner < axis; ++inner) id = id / grid_word(inner);
    id = id % grid_word(axis);
  }
  return count(id, 0, (int64_t{1} << 31) / signature_.group.at(axis) - 1);
}

void CodeTracer::barrier(bool is_collective) {
  cooperation_.tiles.clear();
  lang::emit({.op = lang::Op::barrier, .literal = is_collective}, lang::Source::current());
}

Expr CodeTracer::fma(const Expr& a, const Expr& b, const Expr& c) {
  return add({lang::fma(code(a), code(b), code(c))}, a.dtype());
}

Expr CodeTracer::bitcast(const Expr& x, DType dtype) {
  return add({lang::bitcast(code(x), lang::compute_type(dtype))}, dtype);
}

void CodeTracer::print(const std::vector<std::string>& texts, const std::vector<Expr>& values) {
  if (!signature_.features.debugging) {
    reject("only the CPU can print. Use arrays of the device 'cpu', or remove the print.");
  }
  std::vector<lang::Piece> pieces;
  pieces.reserve(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    pieces.push_back({texts[i], i < values.size() ? code(values[i]) : lang::Value()});
  }
  lang::print(pieces, lang::Source::current());
}

Held CodeTracer::emit_constant(const Scalar& number, DType dtype, ops::Precision precision) {
  return {lang::constant_bits(lang::compute_type(dtype),
                              ops::constant_bits("kernel", number, dtype, precision))};
}

/// Arithmetic on indices in u32, which the simplifier folds and which has no edge cases.
std::optional<lang::Value> CodeTracer::as_unsigned(ScalarOp op,
                                                   const std::vector<Expr>& arguments) {
  const Range first = range(arguments.front());
  const Range second = range(arguments.back());
  const lang::Value a = word(arguments.front());
  const lang::Value b = word(arguments.back());
  const bool divides = first.lowest >= 0 && second.lowest > 0;
  const bool shifts = second.lowest >= 0 && second.highest < 32;
  if (op == ScalarOp::add) return a + b;
  if (op == ScalarOp::multiply) return a * b;
  if (op == ScalarOp::floor_divide && divides) return a / b;
  if (op == ScalarOp::remainder && divides) return a % b;
  if (op == ScalarOp::shift_left && shifts) return a << b;
  if (op == ScalarOp::shift_right && shifts) return code(arguments[0]) >> b;
  return std::nullopt;
}

Held CodeTracer::emit_apply(ScalarOp op, const std::vector<Expr>& arguments, DType dtype) {
  if ((dtype == i32 || dtype == u32) && arguments.size() == 2) {
    if (const auto result = as_unsigned(op, arguments)) {
      return {lang::bitcast(*result, lang::compute_type(dtype))};
    }
  }
  std::vector<lang::Value> values;
  values.reserve(arguments.size());
  for (const Expr& argument : arguments) values.push_back(code(argument));
  return {kernels::apply(op, values, arguments.back().dtype(), dtype)};
}

Held CodeTracer::emit_variable(const Expr& initial) {
  return {record(lang::Op::variable, code(initial).type, code(initial))};
}

Held CodeTracer::emit_get(const Expr& variable) {
  return {record(lang::Op::get, code(variable).type, code(variable))};
}

void CodeTracer::emit_set(const Expr& variable, const Expr& value) {
  record(lang::Op::set, Type::none, code(variable), code(value));
}

void CodeTracer::emit_mark(lang::Op mark, const Expr* condition) {
  record(mark, Type::none, condition ? code(*condition) : lang::Value());
}

void CodeTracer::emit_fault(const Expr& index, const Expr& bound, kernels::FaultSite site) {
  sites_.push_back(std::move(site));
  const lang::Value value = code(index);
  lang::when(note_.site.get() == 0, [&] {
    note_.site.set(sites_.size());
    note_.bound.set(word(bound));
    const bool is_wide = value.type == Type::i64;
    note_.low.set(is_wide ? lang::word(value, 0) : word(index));
    if (is_wide) note_.high.set(lang::word(value, 1));
    if (value.type == Type::i32) note_.high.set(lang::bitcast(value >> 31, Type::u32));
  });
}

bool CodeTracer::flattens(int order) const {
  return std::ranges::count(known_.flattened, order) > 0;
}

void CodeTracer::on_place(Place place) { recorder_.attribute_to({place.file(), place.line()}); }

}  // namespace weft::kernel
