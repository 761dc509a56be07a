#include "lang/trace.h"

#include <algorithm>

#include "lang/recorder.h"
#include "lang/simplify.h"

namespace weft::lang {
namespace {

void mark(Op op, Source source, Id argument = no_id) {
  emit({.op = op, .args = {argument, no_id, no_id}}, source);
}

}  // namespace

Traced trace(std::string name, const Features& features, uint32_t threads,
             const std::function<void()>& body) {
  Recorder recorder(std::move(name), features, threads);
  body();
  return recorder.finish();
}

Kernel trace_function(std::string name, const Features& features, std::span<const Type> arguments,
                      const std::function<std::vector<Value>(std::span<const Value>)>& body) {
  Recorder recorder(std::move(name), features, 1);
  std::vector<Value> values;
  for (const Type type : arguments) {
    values.push_back(
        emit({.op = Op::argument, .type = type, .literal = values.size()}, Source::current()));
  }
  for (const Value result : body(values)) recorder.kernel().results.push_back(result.id);
  return recorder.finish().kernel;
}

const Features& features() { return Recorder::current().features(); }
uint32_t group_threads() { return Recorder::current().kernel().threads; }

Value emit(const Instruction& instruction, Source source) {
  if (const auto simpler = simplify(instruction, source)) return *simpler;
  return Recorder::current().append(instruction, source);
}

int16_t declare(const Memory& memory) {
  auto& memories = Recorder::current().kernel().memories;
  auto found = std::ranges::find(memories, memory.binding, &Memory::binding);
  if (memory.is_shared() || found == memories.end())
    found = memories.insert(memories.end(), memory);
  return static_cast<int16_t>(found - memories.begin());
}

void use_tiles(const TileShape& shape) {
  Recorder& recorder = Recorder::current();
  recorder.require(std::ranges::count(features().tiles, shape) > 0, Source::current(),
                   "the device has no matrix tiles of this shape. Pick one from its features.");
  recorder.kernel().tile = shape;
}

Value param(uint32_t value, Source source) { return named_param(-1, value, source); }

Value named_param(int name, uint32_t value, Source source) {
  const size_t word = Recorder::current().add_param(name, value);
  return emit({.op = Op::param, .type = Type::u32, .literal = word}, source);
}

Value local_index(Source source) {
  return emit({.op = Op::local_index, .type = Type::u32}, source);
}

Value group_index(int axis, Source source) {
  Recorder::current().require(axis >= 0 && axis < 3, source, "a grid has axes 0, 1 and 2.");
  return emit({.op = Op::group_index, .type = Type::u32, .literal = static_cast<uint64_t>(axis)},
              source);
}

Variable::Variable(const Arg& initial) {
  Recorder::current().require(initial.value.defined(), initial.source,
                              "a variable needs a typed value. Use constant(type, number).");
  slot_ = emit({Op::variable, initial.value.type, -1, {initial.value.id, no_id, no_id}},
               initial.source);
}

Value Variable::get(Source source) const {
  return emit({Op::get, slot_.type, -1, {slot_.id, no_id, no_id}}, source);
}

void Variable::set(const Arg& value) const {
  emit({.op = Op::set, .args = {slot_.id, constant(slot_.type, value).id, no_id}}, value.source);
}

void when(const Arg& condition, const std::function<void()>& then,
          const std::function<void()>& otherwise) {
  const Value test = constant(Type::boolean, condition);
  if (const auto known = known_bits(test)) {
    if (const auto& taken = *known ? then : otherwise) taken();
    return;
  }
  mark(Op::if_begin, condition.source, test.id);
  then();
  if (otherwise) {
    mark(Op::if_else, condition.source);
    otherwise();
  }
  mark(Op::if_end, condition.source);
}

void loop_while(const std::function<Value()>& condition, const std::function<void()>& body,
                Source source) {
  mark(Op::loop_begin, source);
  mark(Op::break_unless, source, constant(Type::boolean, {condition(), source}).id);
  body();
  mark(Op::loop_end, source);
}

// The test is at the bottom. With it at the top, lavapipe runs the body once more with every thread
// masked off, and still makes those loads whose address all threads share.
void loop(const Arg& first, const Arg& limit, const Arg& step,
          const std::function<void(Value)>& body) {
  const Value start = constant(Type::u32, first);
  when(start < limit, [&] {
    const Variable counter(start);
    mark(Op::loop_begin, first.source);
    const Value index = counter.get();
    body(index);
    const Value next = index + step;
    counter.set(next);
    mark(Op::break_unless, first.source, (next < limit).id);
    mark(Op::loop_end, first.source);
  });
}

void barrier(Source source) { mark(Op::barrier, source); }

}  // namespace weft::lang
