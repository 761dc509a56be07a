// A function of single elements, recorded as nodes of the graph where it can be.

#include "custom/tracer.h"
#include "ops/picking.h"
#include "ops/tape.h"

namespace weft {
namespace kernel {
namespace {

class GraphTracer final : public Tracer {
 public:
  explicit GraphTracer(const Array& like)
      : Tracer("map"), shape_(like.shape()), device_(like.device()) {}

  /// The function did what no node can, and only the types of its results are right.
  bool needs_kernel() const { return needs_kernel_; }

  Expr fma(const Expr& a, const Expr& b, const Expr& c) override { return a * b + c; }
  Expr bitcast(const Expr&, DType dtype) override {
    needs_kernel_ = true;
    return add(emit_constant(0, dtype, ops::Precision::of_elements), dtype);
  }
  void print(const std::vector<std::string>&, const std::vector<Expr>&) override {
    needs_kernel_ = true;
  }

 private:
  Held emit_constant(const Scalar& number, DType dtype, ops::Precision precision) override {
    return {.array = ops::constant(position(), number, shape_, dtype, device_, precision)};
  }
  Held emit_apply(kernels::ScalarOp op, const std::vector<Expr>& arguments, DType dtype) override {
    std::vector<Array> inputs;
    inputs.reserve(arguments.size());
    for (const Expr& argument : arguments) {
      const Array& input = held(argument).array;
      // A select also carries the values of those that are not in the branch.
      inputs.push_back(op == kernels::ScalarOp::where ? input : with_branch_gradient(input));
    }
    return {.array = ops::make(position(), graph::Apply{op}, shape_, dtype, inputs)};
  }
  Held emit_variable(const Expr& initial) override { return held(initial); }
  Held emit_get(const Expr& variable) override { return held(variable); }
  void emit_set(const Expr& variable, const Expr& value) override { slot(variable) = held(value); }
  void emit_mark(lang::Op, const Expr*) override { needs_kernel_ = true; }
  void emit_fault(const Expr&, const Expr&, kernels::FaultSite) override { needs_kernel_ = true; }
  bool flattens(int) const override { return true; }

  /// `x`, which takes a gradient only where the open branches are taken. Elsewhere its user's
  /// gradient is 0, but that times a slope such as sqrt's at -1 would be NaN.
  Array with_branch_gradient(const Array& x) const {
    const std::optional<Expr> taken = ops::needs_gradient({x}) ? branch_predicate() : std::nullopt;
    if (!taken) return x;
    return ops::make(position(), graph::Apply{kernels::ScalarOp::where}, shape_, x.dtype(),
                     {held(*taken).array, x, ops::untaped(x)});
  }

  Shape shape_;
  Device device_;
  bool needs_kernel_ = false;
};

/// `like` has the shapes and types of the results.
std::vector<Array> map_as_kernel(const ScalarFunction& function, const std::vector<Array>& arrays,
                                 const std::vector<Array>& like) {
  std::vector<Parameter> parameters(arrays.size());
  Launch launch;
  for (const Array& result : like) {
    parameters.push_back({"", Role::out});
    launch.outputs.push_back({result.shape(), result.dtype(), false});
  }
  const auto body = [&](const std::vector<Traced>& traced) {
    const auto buffer = [&](size_t number) { return std::get<Buffer>(traced[number]); };
    const Expr i = global_id().x;
    when(i < buffer(0).size(), [&] {
      std::vector<Expr> elements;
      elements.reserve(arrays.size());
      for (size_t k = 0; k < arrays.size(); ++k) elements.push_back(buffer(k).load({i}));
      const Args results = function(elements);
      const Tracer::Call tracer(Tracer::latest_place());
      tracer->with_exited_threads([&] {
        for (size_t k = 0; k < like.size(); ++k)
          buffer(arrays.size() + k).store({i}, results.at(k));
      });
    });
  };
  return Kernel("map", parameters, body).with(launch).call({arrays.begin(), arrays.end()});
}

}  // namespace
}  // namespace kernel

std::vector<Array> map(const ScalarFunction& function, std::span<const Array> arrays) {
  if (arrays.empty()) fail<TypeError>("map: there are no arrays. Give at least one.");
  Shape shape;
  for (const Array& array : arrays) {
    shape = ops::broadcast_shapes("map", shape, array.shape());
    ops::check_same_device("map", arrays[0], array);
  }
  std::vector<Array> inputs;
  for (const Array& array : arrays) inputs.push_back(ops::broadcast("map", array, shape));

  std::vector<Array> results;
  {
    kernel::GraphTracer tracer(inputs[0]);
    tracer.run([&] {
      std::vector<kernel::Expr> elements;
      elements.reserve(inputs.size());
      for (const Array& input : inputs)
        elements.push_back(tracer.add({.array = input}, input.dtype()));
      for (const kernel::Arg& result : function(elements)) {
        const kernel::Tracer::Call call(result.place());
        results.push_back(ops::unshared("map", tracer.held(tracer.typed(result)).array));
      }
    });
    if (results.empty()) fail<TypeError>("map: the function gives no result. Return a value.");
    if (!tracer.needs_kernel()) return results;
  }
  return kernel::map_as_kernel(function, inputs, results);
}

}  // namespace weft
