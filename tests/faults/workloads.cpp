#include "faults/workloads.h"

#include <new>
#include <optional>

#include "models/counting_model.h"
#include "weft/compile.h"
#include "weft/error.h"
#include "weft/future.h"
#include "weft/generate.h"
#include "weft/kernel.h"
#include "weft/ops.h"
#include "weft/optim.h"
#include "weft/pipeline.h"

namespace weft::testing {
namespace {

using Floats = std::vector<float>;

Array upload(const Floats& values, const Device& device, const Retry& retry) {
  Array x;
  retry([&] { x = asarray(values, device); });
  return x;
}

Floats download(const Array& x, const Retry& retry) {
  Floats values;
  retry([&] { values = x.to_vector<float>(); });
  return values;
}

/// Large enough for staging memory. Updated twice, it would start with 9.
Floats update_in_place(const Device& device, const Retry& retry) {
  Array x = upload(Floats(2048, 1), device, retry);
  retry([&] { x = update_slice(x, slice(x, 0, 0, 2) * 3, 0, asarray(std::vector{0}, device)); });
  retry([&] { eval(x); });
  return download(slice(x, 0, 0, 3), retry);
}

/// The second lookup asks after the first one's error record.
Floats chained_lookups(const Device& device, const Retry& retry) {
  Array x = upload({1, 2, 3}, device, retry);
  for (int i = 0; i < 2; ++i) {
    retry([&] { x = update_slice(x, cumulative_sum(x), 0, asarray(std::vector{0}, device)); });
    retry([&] { eval(x); });
  }
  return download(x, retry);
}

Floats product_and_sum(const Device& device, const Retry& retry) {
  const Array x = reshape(upload({1, 2, 3, 4}, device, retry), {2, 2});
  Array y;
  retry([&] { y = sum(matmul(x, x), {0}) + max(x); });
  return download(y, retry);
}

Floats compiled_variables(const Device& device, const Retry& retry) {
  const Variable total(upload({1, 2, 3}, device, retry));
  const Variable calls(upload({0}, device, retry));
  const CompiledFunction step = compile([&](std::span<const Array> /*given*/) {
    total.set(update_slice(total.get(), cumulative_sum(total.get()), 0, 0));
    calls.set(calls.get() + 1);
    return std::vector<Array>{};
  });
  for (int i = 0; i < 2; ++i) retry([&] { step(std::span<const Array>()); });
  return download(concat({total.get(), calls.get()}, 0), retry);
}

/// The momentum is g and then 1.5 g, so the weights fall by 1.25 g.
Floats optimizer_steps(const Device& device, const Retry& retry) {
  const Variable weights(upload({10, 20}, device, retry));
  const std::vector gradients{upload({4, 8}, device, retry)};
  std::optional<optim::SGD> sgd;
  retry([&] { sgd.emplace(std::vector{weights}, optim::SgdOptions{.lr = 0.5, .momentum = 0.5}); });
  for (int i = 0; i < 2; ++i) retry([&] { sgd->step(gradients); });
  return download(concat({weights.get(), reshape(astype(sgd->step_count(), f32), {1})}, 0), retry);
}

Floats future_read(const Device& device, const Retry& retry) {
  const Array doubled = upload({1, 2, 3}, device, retry) * 2;
  Floats values;
  retry([&] { values = read_async({doubled}).get().at(0).to_vector<float>(); });
  return values;
}

Floats own_kernel(const Device& device, const Retry& retry) {
  using namespace kernel;
  const Kernel saxpy("saxpy", [](const In<float>& x, const InOut<float>& y, const Value<float>& a) {
    const auto i = global_id().x;
    when(i < x.size(), [&] { y[i] = a * x[i] + y[i]; });
  });
  const Array x = upload({1, 2, 3}, device, retry);
  Array y = upload({10, 20, 30}, device, retry);
  for (int i = 0; i < 2; ++i) {
    retry([&] { y = saxpy(x, y, 2); });
    retry([&] { eval(y); });
  }
  return download(y, retry);
}

/// The second call replays what the first one traced.
Floats pipeline_calls(const Device& device, const Retry& retry) {
  const Pipeline pipeline = PipelineBuilder().step("square").step("cumulative_sum").build();
  Array x = upload({1, 2}, device, retry);
  for (int i = 0; i < 2; ++i) retry([&] { x = pipeline(x).as<Array>(); });
  return download(x, retry);
}

Floats generation(const Device& device, const Retry& retry) {
  std::optional<LanguageModel> model;
  retry([&] { model = load_counting_model({.device = device}); });
  std::vector<int32_t> tokens;
  GenerateOptions options;
  options.max_tokens = 3;
  options.temperature = 0;
  retry([&] { tokens = generate(*model, std::vector<int32_t>{1, 2}, options).tokens; });
  return {tokens.begin(), tokens.end()};
}

bool is_fault(const std::exception& error) {
  return dynamic_cast<const MemoryError*>(&error) || dynamic_cast<const DeviceError*>(&error) ||
         dynamic_cast<const std::bad_alloc*>(&error);
}

bool mentions(const std::exception& error, std::string_view words) {
  return std::string_view(error.what()).find(words) != std::string_view::npos;
}

}  // namespace

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all{{"an update in place", update_in_place, {3, 3, 1}},
                                         {"chained lookups", chained_lookups, {1, 4, 10}},
                                         {"a product and a sum", product_and_sum, {26, 36}},
                                         {"compiled variables", compiled_variables, {1, 4, 10, 2}},
                                         {"optimizer steps", optimizer_steps, {5, 10, 2}},
                                         {"a future", future_read, {2, 4, 6}},
                                         {"a kernel", own_kernel, {14, 28, 42}},
                                         {"a pipeline", pipeline_calls, {1, 26}},
                                         {"generation", generation, {3, 4, 5}}};
  return all;
}

Outcome run_with_retries(const Workload& workload, const Device& device, const Retry& guarded) {
  const Retry retry = [&](const Step& step) {
    try {
      guarded ? guarded(step) : step();
    } catch (const std::exception& error) {
      if (!is_fault(error)) throw;
      step();
    }
  };
  try {
    return workload.run(device, retry) == workload.expected ? Outcome::right : Outcome::wrong;
  } catch (const DeviceError& error) {
    if (mentions(error, "the device was lost")) return Outcome::device_lost;
    if (mentions(error, "interrupted an update in place")) return Outcome::update_lost;
    throw;
  }
}

}  // namespace weft::testing
