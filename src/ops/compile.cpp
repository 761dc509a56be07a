#include "weft/compile.h"

#include <algorithm>
#include <list>

#include "core/format.h"
#include "ops/autocast.h"
#include "ops/lost_device.h"
#include "ops/picking.h"
#include "ops/tape.h"
#include "ops/trace.h"
#include "plan/routine.h"

namespace weft {
namespace {

using graph::NodePtr;
using ops::Trace;
using plan::Input;
using Argument = plan::Routine::Argument;

/// Shapes that keep changing must not grow memory without end.
constexpr size_t max_traces = 64;

Argument argument_for(const Input& input, bool is_replaced = false) {
  if (input.constant) return {.bits = *input.constant};
  // A view's holder gives up the view, and says nothing about the data under it.
  return {.data = input.source, .is_replaced = is_replaced && !input.layout};
}

void require_one_device(std::span<const NodePtr> outputs) {
  for (const NodePtr& output : outputs) {
    if (output->engine == outputs[0]->engine) continue;
    fail<ValueError>("compile: the function has results on {} and on {}. Compile one for each.",
                     outputs[0]->engine->device().info().id, output->engine->device().info().id);
  }
}

/// A function as it was traced for one signature. Its routine takes the arguments, the variables
/// that are read and the random keys, and gives the results and the variables that are written.
class TracedFunction {
 public:
  TracedFunction(const CompiledFunction::Function& function, std::span<const Input> arguments,
                 std::string signature)
      : signature_(std::move(signature)) {
    Trace trace;
    std::vector<NodePtr> placeholders;
    std::vector<Array> symbols;
    for (const Input& argument : arguments) {
      const Input blank = argument.placeholder();
      trace.set_shared(blank.array, argument.is_shared);
      placeholders.push_back(blank.source);
      symbols.push_back(Internals::array(blank.array));
    }
    std::vector<NodePtr> outputs;
    for (const Array& result : function(symbols)) outputs.push_back(Internals::node(result));
    results_ = outputs.size();

    for (const auto& [place, state] : trace.variables) {
      const bool gets_array = state.was_written && state.value.defined();
      variables_.push_back(
          {state.variable, state.was_read, state.signature, state.was_written, gets_array});
      if (state.placeholder) placeholders.push_back(state.placeholder);
      if (gets_array) outputs.push_back(Internals::node(state.value));
    }
    for (const Trace::KeyUse& use : trace.key_uses) {
      key_uses_.push_back(use.key);
      placeholders.insert(placeholders.end(), use.halves.begin(), use.halves.end());
    }
    keys_ = trace.keys;
    conditions_ = trace.conditions;
    if (outputs.empty()) return;
    require_one_device(outputs);
    device_ = Internals::device(outputs[0]->engine);
    routine_.emplace(placeholders, outputs,
                     [&](const graph::Node& node) { return trace.made(node); });
  }

  const std::string& signature() const { return signature_; }
  bool is_current() const {
    if (device_ && ops::is_lost(*device_)) return false;
    return std::ranges::all_of(conditions_, [](const auto& holds) { return holds(); });
  }

  /// Nothing, if a variable has changed its shape, type or device. The call that made the trace has
  /// drawn its keys already.
  std::optional<std::vector<Array>> run(std::span<const Input> inputs, bool draws_keys) {
    std::vector<Argument> arguments;
    for (const Input& input : inputs) arguments.push_back(argument_for(input));
    std::vector<std::unique_lock<std::mutex>> locks;
    if (!add_variables(arguments, locks)) return std::nullopt;
    add_keys(arguments, draws_keys);

    // Once variables are updated in place, nothing may fail before they have their new arrays.
    std::vector<Array> results;
    results.reserve(results_ + variables_.size());
    if (routine_) {
      for (NodePtr& node : routine_->run(arguments))
        results.push_back(Internals::array(std::move(node)));
    }
    auto next = results.begin() + static_cast<ptrdiff_t>(results_);
    for (const Use& use : variables_) {
      if (use.is_written) Internals::place(use.variable).value = use.gets_array ? *next++ : Array();
    }
    results.resize(results_);
    detach_from_shared_memory(results);
    return results;
  }

 private:
  struct Use {
    Variable variable;
    bool is_read;
    std::string signature;  ///< Empty if it held nothing.
    bool is_written;
    bool gets_array;
  };

  /// Those that are written stay locked, so that no other thread reads what is updated in place.
  bool add_variables(std::vector<Argument>& arguments,
                     std::vector<std::unique_lock<std::mutex>>& locks) const {
    std::vector<NodePtr> values;
    for (const Use& use : variables_) {
      Internals::Place& place = Internals::place(use.variable);
      std::unique_lock lock(place.mutex);
      if (use.is_read && place.value.defined() == use.signature.empty()) return false;
      if (!use.signature.empty()) values.push_back(Internals::node(place.value));
      if (use.is_written) locks.push_back(std::move(lock));
    }
    const std::vector<Input> inputs = Input::prepare(values);
    auto input = inputs.begin();
    Key key;
    for (const Use& use : variables_) {
      if (use.signature.empty()) continue;
      key.clear();
      input->describe(key);
      if (key.view() != use.signature) return false;
      arguments.push_back(argument_for(*input++, use.is_written));
    }
    return true;
  }

  /// A trace passes shared memory through, even in `copy`, so what comes out would change with it.
  void detach_from_shared_memory(std::span<Array> results) const {
    for (Array& result : results) result = ops::unshared("compile", result);
    for (const Use& use : variables_) {
      Array& value = Internals::place(use.variable).value;
      if (use.gets_array) value = ops::unshared("compile", value);
    }
  }

  void add_keys(std::vector<Argument>& arguments, bool draws) const {
    std::vector<random::Key> keys;
    keys.reserve(keys_.size());
    for (const Trace::RandomKey& traced : keys_) {
      keys.push_back(!draws              ? traced.key
                     : traced.parent < 0 ? random::next_key()
                                         : random::fold_in(keys[traced.parent], traced.index));
    }
    for (const int key : key_uses_) {
      arguments.push_back({.bits = keys[key].bits & UINT32_MAX});
      arguments.push_back({.bits = keys[key].bits >> 32});
    }
  }

  std::string signature_;
  size_t results_ = 0;
  std::vector<Use> variables_;
  std::vector<Trace::RandomKey> keys_;
  std::vector<int> key_uses_;
  std::vector<std::function<bool()>> conditions_;
  std::optional<Device> device_;
  std::optional<plan::Routine> routine_;
};

}  // namespace

/// The lock is never held while the user's code runs.
struct CompiledFunction::State {
  using Entry = std::shared_ptr<TracedFunction>;

  Entry find(std::string_view signature) {
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find(traces, signature, &TracedFunction::signature);
    if (found == traces.end()) return nullptr;
    traces.splice(traces.begin(), traces, found);
    return traces.front();
  }

  void replace(const Entry& old, Entry made) {
    Entry evicted;
    const std::scoped_lock lock(mutex);
    traces.remove(old);
    traces.push_front(std::move(made));
    if (traces.size() <= max_traces) return;
    evicted = std::move(traces.back());
    traces.pop_back();
  }

  Function function;
  std::mutex mutex;
  std::list<Entry> traces;  ///< The latest used comes first.
};

CompiledFunction::CompiledFunction(Function function) : state_(std::make_shared<State>()) {
  if (!function) fail<ValueError>("compile: the function is empty. Give one that can be called.");
  state_->function = std::move(function);
}

std::vector<Array> CompiledFunction::operator()(std::span<const Array> arguments) const {
  if (is_tracing() || ops::Tape::is_recording()) return state_->function(arguments);
  std::vector<NodePtr> nodes;
  nodes.reserve(arguments.size());
  for (const Array& argument : arguments) nodes.push_back(Internals::node(argument));
  const std::vector<Input> inputs = Input::prepare(nodes);
  Key signature;
  signature.add(ops::autocast_type());
  for (const Input& input : inputs) input.describe(signature);

  const auto noted = [&](std::vector<Array> results) {
    ops::Tape::note_elsewhere(arguments, results);
    return results;
  };
  State::Entry trace = state_->find(signature.view());
  if (trace && trace->is_current()) {
    if (auto results = trace->run(inputs, true)) return noted(*std::move(results));
  }
  // Only another thread that changes a variable's shape meanwhile makes this go round again.
  while (true) {
    const auto made =
        std::make_shared<TracedFunction>(state_->function, inputs, std::string(signature.view()));
    state_->replace(trace, made);
    if (auto results = made->run(inputs, false)) return noted(*std::move(results));
    trace = made;
  }
}

}  // namespace weft
