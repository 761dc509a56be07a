#include "ops/trace.h"

#include <utility>

#include "core/interrupt.h"
#include "ops/tape.h"
#include "plan/routine.h"

namespace weft {
namespace ops {
namespace {

thread_local Trace* current_trace = nullptr;

}  // namespace

Array stored_value(const Variable& variable) {
  Internals::Place& place = Internals::place(variable);
  const auto lock = lock_or_block(place.mutex);
  return place.value;
}

Trace::Trace() { current_trace = this; }
Trace::~Trace() { current_trace = nullptr; }
Trace* Trace::current() { return current_trace; }

Untraced::Untraced() : hidden_(std::exchange(current_trace, nullptr)) {}
Untraced::~Untraced() { current_trace = hidden_; }

void Trace::note(const graph::NodePtr& node) {
  made_.insert(node.get());
  set_shared(node,
             std::holds_alternative<graph::View>(node->primitive) && is_shared(node->inputs[0]));
}

void Trace::set_shared(const graph::NodePtr& node, bool shared) {
  if (shared) {
    shared_.insert(node);
  } else {
    shared_.erase(node);
  }
}

Array Trace::read(const Variable& variable) {
  if (const auto known = variables.find(&Internals::place(variable)); known != variables.end()) {
    return known->second.value;
  }
  State state{.variable = variable, .was_read = true};
  if (const Array stored = stored_value(variable); stored.defined()) {
    const plan::Input input = plan::Input::prepare({&Internals::node(stored), 1})[0];
    const plan::Input blank = input.placeholder();
    Key key;
    input.describe(key);
    state.signature = key.take();
    set_shared(blank.array, input.is_shared);
    state.placeholder = blank.source;
    state.value = Internals::array(blank.array);
  }
  return variables.emplace(&Internals::place(variable), std::move(state)).first->second.value;
}

void Trace::write(const Variable& variable, Array value) {
  State& state = variables.try_emplace(&Internals::place(variable), State{variable}).first->second;
  state.was_written = true;
  state.value = std::move(value);
}

int Trace::find_key(random::Key key) const {
  const auto found = key_numbers_.find(key.bits);
  return found == key_numbers_.end() ? -1 : found->second;
}

void Trace::add_key(const RandomKey& key) {
  key_numbers_.try_emplace(key.key.bits, static_cast<int>(keys.size()));
  keys.push_back(key);
}

void Trace::note_folded_key(random::Key parent, uint64_t index, random::Key key) {
  if (const int known = find_key(parent); known >= 0) add_key({key, known, index});
}

void Trace::note_key_use(random::Key key, const std::array<Array, 2>& halves) {
  const int known = find_key(key);
  if (known < 0) return;
  key_uses.push_back({known, {Internals::node(halves[0]), Internals::node(halves[1])}});
  for (const graph::NodePtr& half : key_uses.back().halves) half->symbolic = true;
}

}  // namespace ops

Variable::Variable(Array value) : place_(std::make_shared<Place>()) {
  if (value.defined() && Internals::node(value)->symbolic) {
    set(std::move(value));
  } else {
    place_->value = std::move(value);
  }
}

Array Variable::get() const {
  ops::Trace* trace = ops::Trace::current();
  return ops::Tape::read(*this, trace != nullptr ? trace->read(*this) : ops::stored_value(*this));
}

void Variable::set(Array value) const {
  if (ops::Trace* trace = ops::Trace::current()) return trace->write(*this, std::move(value));
  const auto lock = lock_or_block(place_->mutex);
  std::swap(place_->value, value);
}

bool is_tracing() { return ops::Trace::current() != nullptr; }

void trace_while(std::function<bool()> holds) {
  if (ops::Trace* trace = ops::Trace::current()) trace->conditions.push_back(std::move(holds));
}

}  // namespace weft
