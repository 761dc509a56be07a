#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/registry.h"

namespace weft {

namespace registry {
struct Recipe;
}

/// Steps that run as one graph: the values between them stay on the device, and fuse where they
/// can. It never changes, copies are cheap, and threads may share one.
class Pipeline {
 public:
  /// Queues the work, and does not wait for it. It runs on `device`, or else on the builder's, or
  /// else on that of the first array. Several outputs come as a list.
  registry::Value operator()(registry::Values inputs, registry::NamedValues named = {},
                             const std::optional<Device>& device = {}) const;
  template <std::same_as<Array>... Arrays>
  registry::Value operator()(const Array& first, const Arrays&... others) const {
    return (*this)(registry::Values{first, others...});
  }

  /// The steps, and the dispatches that this call would take.
  Explanation explain(registry::Values inputs, registry::NamedValues named = {},
                      const std::optional<Device>& device = {}) const;

  /// The pipeline as something to register, and so as a step of others.
  registry::Operation operation() const;

  /// A line for each step.
  friend std::string to_string(const Pipeline& pipeline);

 private:
  friend class PipelineBuilder;
  class State;
  explicit Pipeline(registry::Recipe recipe);

  std::shared_ptr<State> state_;
};

/// Chains named steps. One that does not fit raises at once, naming itself, and is not added.
///
///     auto dense = PipelineBuilder().step("matmul", {w}).step("add", {b}).step("gelu").build();
class PipelineBuilder {
 public:
  /// With a `device`, the pipeline runs there unless a call asks for another.
  explicit PipelineBuilder(const std::optional<Device>& device = {});
  PipelineBuilder(const PipelineBuilder& other);
  PipelineBuilder& operator=(const PipelineBuilder& other);
  ~PipelineBuilder();

  /// Declares the next input, before any step. If there is none, the pipeline has one, named "x".
  /// If all have a `shape`, steps are checked against those. Calls may bring other shapes.
  PipelineBuilder& input(const std::string& name, const std::optional<Shape>& shape = {},
                         DType dtype = f32);

  /// The previous result (at first, the first input) goes before `positional`, unless the
  /// arguments place it themselves with `registry::previous` or name the first parameter.
  /// `registry::Ref{name}` stands for an input or a kept result; arrays are constants. The name is
  /// looked up now: replacing it later does not change the pipeline.
  PipelineBuilder& step(std::string_view name, registry::Values positional = {},
                        registry::NamedValues named = {});
  PipelineBuilder& step(const registry::Operation& operation, registry::Values positional = {},
                        registry::NamedValues named = {});

  /// Goes on with one of the last step's several results: by its position, or by its name.
  PipelineBuilder& pick(const registry::Value& which);
  /// Names the previous result, for later steps and for `build`.
  PipelineBuilder& keep(const std::string& name);
  /// Goes on from an input or a kept result.
  PipelineBuilder& resume(const std::string& name);

  /// What the last step will be called with, by parameter. It includes a layer's weights.
  registry::NamedValues last_arguments() const;

  /// The outputs are inputs or kept results, or by default the previous result.
  Pipeline build(const std::vector<std::string>& outputs = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft
