// Differentiation over flat lists of arrays. src/autograd takes nests and modules apart.

#include "weft/autograd.h"

#include "native/conversions.h"
#include "weft/autocast.h"

namespace weft::web {
namespace {

Value array_list(std::span<const Array> arrays) { return Values(arrays.begin(), arrays.end()); }

/// The callback takes one list of arrays, and gives another.
ArrayFunction array_function(const Value& callback) {
  return [callback](std::span<const Array> arrays) {
    return call_js(callback, Values(1, array_list(arrays))).arrays();
  };
}

/// Takes the callback, the arrays and the variables. Gives their gradients.
Value differentiate_callback(Values& a) {
  return differentiate(array_function(a[0]), a[1].arrays(), variables_in(a[2])).gradients;
}

/// Takes the same, and gives the pullback.
Value record_callback(Values& a) {
  return handle(std::make_shared<ArrayFunction>(
      vjp(array_function(a[0]), a[1].arrays(), variables_in(a[2])).pullback));
}

Value run_pullback(Values& a) { return unwrap<ArrayFunction>(a[0])(arrays_with_gaps(a[1])); }

/// Takes the name, the forward and backward callbacks, and the arguments.
Value call_with_vjp(Values& a) {
  const auto backward = [callback = a[2]](std::span<const Array> arguments,
                                          std::span<const Array> outputs,
                                          std::span<const Array> gradients) {
    return arrays_with_gaps(
        call_js(callback, {array_list(arguments), array_list(outputs), array_list(gradients)}));
  };
  return custom_vjp(a[0].as<std::string>(), array_function(a[1]), backward)(a[3].arrays());
}

Value call_as_checkpoint(Values& a) { return checkpoint(array_function(a[0]))({}); }

Value call_with_autocast(Values& a) {
  const Autocast scope(a[0].as<DType>());
  return call_js(a[1], {});
}

const Natives autograd_natives{
    {"autograd.differentiate", differentiate_callback},
    {"autograd.record", record_callback},
    {"autograd.pull_back", run_pullback},
    {"autograd.custom", call_with_vjp},
    {"autograd.checkpoint", call_as_checkpoint},
    {"autograd.autocast", call_with_autocast},
};

}  // namespace
}  // namespace weft::web
