#include "autograd/backward.h"

#include <algorithm>
#include <unordered_map>

#include "autograd/rules.h"
#include "core/format.h"
#include "ops/demote.h"
#include "ops/nodes.h"
#include "weft/autocast.h"

namespace weft::autograd {
namespace {

using ops::address_of;
using ops::Tape;
using ByNode = std::unordered_map<const graph::Node*, Array>;

void check_result(const Tape::Entry& entry, size_t number, const Array& gradient) {
  const Array& input = entry.inputs[number];
  if (gradient.shape() == input.shape() && gradient.device() == input.device()) return;
  fail<ValueError>(
      "grad: {} gave a gradient of shape {} on {} for its argument {}, of shape {} on {}. Make "
      "them alike.",
      entry.operation, gradient.shape(), gradient.device().id(), number, input.shape(),
      input.device().id());
}

class BackwardWalk {
 public:
  explicit BackwardWalk(const Tape& tape) : tape_(tape) {}

  void add_gradient(const Array& x, const Array& gradient) {
    if (!gradient.defined() || !tape_.carries_gradient(x)) return;
    Array& total = gradients_[address_of(x)];
    const Array own = ops::demoted(gradient, x.dtype());
    total = total.defined() ? total + own : own;
  }

  void run() {
    auto checkpoint = tape_.checkpoints.rbegin();
    for (size_t end = tape_.entries.size(); end > 0; --end) {
      Tape::BackwardPass::next_stage();
      if (checkpoint != tape_.checkpoints.rend() && checkpoint->end == end) {
        recompute(*checkpoint++);
      }
      step(tape_.entries[end - 1]);
    }
  }

  Array gradient_of(const Array& x) const {
    const auto found = gradients_.find(address_of(x));
    return found != gradients_.end() ? found->second : zeros_like(x);
  }

 private:
  void step(const Tape::Entry& entry) {
    std::vector<Array> gradients;
    for (const Array& output : entry.outputs) {
      const auto found = gradients_.extract(address_of(output));
      gradients.push_back(found ? found.mapped() : Array());
    }
    if (std::ranges::none_of(gradients, &Array::defined)) return;

    const std::vector<Array> inputs = current(entry.inputs);
    const std::vector<Array> outputs = current(entry.outputs);
    const std::vector<Array> saved = current(entry.saved);
    Backward pass{inputs, outputs, std::span(saved).subspan(entry.rule ? outputs.size() : 0),
                  gradients};
    for (const Array& input : entry.inputs) pass.wanted.push_back(tape_.carries_gradient(input));
    const Gradients results =
        entry.rule ? entry.rule(pass) : primitive_gradients(entry.operation, entry.primitive, pass);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!pass.wanted[i] || !results.at(i).defined()) continue;
      check_result(entry, i, results[i]);
      add_gradient(entry.inputs[i], results[i]);
    }
  }

  /// The copies are lazy, so only those that a rule uses are ever computed. Kernels are not run
  /// again: theirs may differ from run to run.
  void recompute(const Tape::Checkpoint& checkpoint) {
    copies_.clear();
    for (size_t number = checkpoint.begin; number < checkpoint.end; ++number) {
      const Tape::Entry& entry = tape_.entries[number];
      if (entry.rule) {
        const std::vector<Array> copies = ops::with_gradients(
            entry.operation, current(entry.inputs),
            current(std::span(entry.saved).first(entry.outputs.size())), entry.rule,
            current(std::span(entry.saved).subspan(entry.outputs.size())));
        for (size_t i = 0; i < copies.size(); ++i)
          copies_[address_of(entry.outputs[i])] = copies[i];
      } else if (!std::holds_alternative<graph::Call>(entry.primitive)) {
        const Array& output = entry.outputs[0];
        copies_[address_of(output)] = ops::make(entry.operation, entry.primitive, output.shape(),
                                                output.dtype(), current(entry.inputs));
      }
    }
  }

  std::vector<Array> current(std::span<const Array> arrays) const {
    std::vector<Array> result(arrays.begin(), arrays.end());
    for (Array& x : result) {
      if (const auto copy = copies_.find(address_of(x)); copy != copies_.end()) x = copy->second;
    }
    return result;
  }

  const Tape& tape_;
  Tape::BackwardPass pass_;
  Autocast no_autocast_{f32};  ///< The rules follow the types of the forward pass.
  ByNode gradients_;
  ByNode copies_;  ///< Of the values of the checkpoint that the walk is in.
};

}  // namespace

std::vector<Array> run_backward(const Tape& tape, std::span<const Array> outputs,
                                std::span<const Array> gradients, std::span<const Array> watched) {
  BackwardWalk walk(tape);
  for (size_t i = 0; i < outputs.size(); ++i) walk.add_gradient(outputs[i], gradients[i]);
  walk.run();
  std::vector<Array> results(watched.size());
  std::ranges::transform(watched, results.begin(),
                         [&](const Array& x) { return walk.gradient_of(x); });
  return results;
}

}  // namespace weft::autograd
