#include <algorithm>

#include "autograd/backward.h"
#include "autograd/unread_outputs.h"
#include "core/format.h"
#include "ops/gradient.h"
#include "ops/nodes.h"
#include "weft/autograd.h"

namespace weft {
namespace {

using ops::Tape;

void require_float(std::string_view operation, std::string_view role, size_t number,
                   const Array& x) {
  if (!x.defined()) {
    fail<ValueError>("{}: {} {} holds no array. Leave it out.", operation, role, number);
  }
  if (is_floating(x.dtype())) return;
  fail<TypeError>("{}: {} {} is {}, and only floats have gradients. Convert it with astype.",
                  operation, role, number, x.dtype());
}

/// One call of a function, on a tape.
class RecordedCall {
 public:
  RecordedCall(std::string_view operation, const ArrayFunction& function,
               std::span<const Array> arguments, std::span<const Variable> variables)
      : operation_(operation) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      require_float(operation, "argument", i, arguments[i]);
      watched_.push_back(tape_.watch(arguments[i]));
    }
    for (size_t i = 0; i < variables.size(); ++i) {
      require_float(operation, "variable", i, variables[i].get());
      watched_.push_back(tape_.watch(variables[i]));
    }
    const Tape::Recording recording(tape_);
    outputs_ = function(std::span(watched_).first(arguments.size()));
    autograd::note_outputs(outputs_);
  }

  const std::vector<Array>& outputs() const { return outputs_; }

  /// A gradient of zeros would hide that the function cannot be differentiated at all.
  void require_gradient(size_t output) const {
    tape_.require_own(operation_, outputs_[output]);
    const std::string_view culprit = tape_.lost_in(outputs_[output]);
    if (culprit.empty()) return;
    fail<ValueError>(
        "{}: the result depends on the inputs only through {}, which has no gradient. Use a smooth "
        "function in its place.",
        operation_, culprit);
  }

  std::vector<Array> pull_back(std::span<const Array> gradients) const {
    if (gradients.size() != outputs_.size()) {
      fail<ValueError>("{}: the function has {} outputs, and got {} gradients. Give one for each.",
                       operation_, outputs_.size(), gradients.size());
    }
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i].defined()) check_gradient(i, gradients[i]);
    }
    return autograd::run_backward(tape_, outputs_, gradients, watched_);
  }

 private:
  void check_gradient(size_t number, const Array& gradient) const {
    const Array& output = outputs_[number];
    tape_.require_own(operation_, output);
    require_float(operation_, "gradient", number, gradient);
    if (gradient.shape() == output.shape() && gradient.device() == output.device()) return;
    fail<ValueError>(
        "{}: gradient {} has shape {} on {}, and its output {} on {}. Make them alike.", operation_,
        number, gradient.shape(), gradient.device().id(), output.shape(), output.device().id());
  }

  std::string_view operation_;
  Tape tape_;
  std::vector<Array> watched_;
  std::vector<Array> outputs_;
};

ops::GradientRule users_rule(std::string name, BackwardFunction backward) {
  return [name = std::move(name), backward = std::move(backward)](const ops::Backward& pass) {
    std::vector<Array> gradients(pass.gradients.begin(), pass.gradients.end());
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) gradients[i] = zeros_like(pass.outputs[i]);
    }
    std::vector<Array> results = backward(pass.inputs, pass.outputs, gradients);
    if (results.size() == pass.inputs.size()) return results;
    fail<ValueError>(
        "{}: its backward function gave {} gradients for {} arguments. Give one for each.", name,
        results.size(), pass.inputs.size());
  };
}

}  // namespace

Array stop_gradient(const Array& x) { return Tape::is_recording() ? ops::untaped(x) : x; }

bool is_differentiating() { return Tape::is_recording(); }

void require_no_gradient(std::string_view operation, const Array& x) {
  ops::require_no_gradient(operation, x);
}

Vjp vjp(const ArrayFunction& function, std::span<const Array> arguments,
        std::span<const Variable> variables) {
  const auto call = std::make_shared<const RecordedCall>("vjp", function, arguments, variables);
  if (call->outputs().size() == 1) call->require_gradient(0);
  return {call->outputs(),
          [call](std::span<const Array> gradients) { return call->pull_back(gradients); }};
}

Differentiated differentiate(const ArrayFunction& function, std::span<const Array> arguments,
                             std::span<const Variable> variables) {
  const RecordedCall call("grad", function, arguments, variables);
  if (call.outputs().empty()) fail<ValueError>("grad: the function gave nothing. Return the loss.");
  const Array& loss = call.outputs()[0];
  call.require_gradient(0);
  require_float("grad", "output", 0, loss);
  if (loss.size() != 1) {
    fail<ValueError>("grad: the result has shape {}, not one element. Sum it, or use vjp.",
                     loss.shape());
  }
  std::vector<Array> gradients(call.outputs().size());
  gradients[0] = ones_like(loss);
  return {call.outputs(), call.pull_back(gradients)};
}

ArrayFunction custom_vjp(std::string name, ArrayFunction forward, BackwardFunction backward) {
  if (!forward || !backward) fail<ValueError>("custom_vjp: {} needs both of its functions.", name);
  ops::GradientRule rule = users_rule(name, std::move(backward));
  return [rule = std::move(rule), name = std::move(name),
          forward = std::move(forward)](std::span<const Array> arguments) {
    if (!Tape::is_recording()) return forward(arguments);
    std::vector<Array> constants(arguments.size());
    std::ranges::transform(arguments, constants.begin(), ops::untaped);
    std::vector<Array> results = forward(constants);
    if (ops::needs_gradient(results)) {
      fail<ValueError>("{}: it captures an array that needs a gradient. Pass that as an argument.",
                       name);
    }
    return ops::with_gradients(name, {arguments.begin(), arguments.end()}, std::move(results),
                               rule);
  };
}

ArrayFunction checkpoint(ArrayFunction function) {
  if (!function) {
    fail<ValueError>("checkpoint: the function is empty. Give one that can be called.");
  }
  return [function = std::move(function)](std::span<const Array> arguments) {
    if (!Tape::is_recording()) return function(arguments);
    Tape& tape = *Tape::active().back();
    const size_t begin = tape.entries.size();
    std::vector<Array> results = function(arguments);
    // Of checkpoints within each other, the outermost counts.
    std::erase_if(tape.checkpoints,
                  [&](const Tape::Checkpoint& inner) { return inner.begin >= begin; });
    if (tape.entries.size() > begin) tape.checkpoints.push_back({begin, tape.entries.size()});
    return results;
  };
}

}  // namespace weft
