#include "weft/kernel.h"

#include <algorithm>
#include <mutex>

#include "core/lru_cache.h"
#include "custom/code_tracer.h"
#include "lang/spirv/spirv.h"
#include "lang/wgsl/wgsl.h"
#include "ops/picking.h"

namespace weft {

using kernel::BoundCall;
using kernel::Program;
using kernel::Word;

struct Kernel::Definition {
  std::string operation() const { return "kernel " + name; }

  BoundCall bind(const kernel::Arguments& arguments, const kernel::Launch& launch) const {
    kernel::check_arguments(operation(), parameters, arguments);
    return kernel::bind(operation(), parameters, arguments,
                        rule ? kernel::overlay(launch, rule(arguments)) : launch);
  }

  std::shared_ptr<const Program> find(const std::string& key) {
    const std::scoped_lock lock(mutex);
    const auto* known = programs.find(key);
    return known ? *known : nullptr;
  }

  /// No lock is held while the user's function runs, which may wait for locks of its own.
  std::shared_ptr<const Program> program(const kernel::Signature& signature) {
    const std::string key = signature.identity();
    const std::string row_key = key + signature.row_identity();
    if (auto known = find(key)) return known;
    if (auto known = find(row_key)) return known;
    auto traced = std::make_shared<const Program>(kernel::trace_program(name, signature, body));
    const std::string& own_key = traced->depends_on_rows ? row_key : key;
    const std::scoped_lock lock(mutex);
    if (!programs.find(own_key)) programs.insert(own_key, traced);
    return traced;
  }

  std::string name;
  std::vector<kernel::Parameter> parameters;
  Body body;
  kernel::LaunchRule rule;
  std::mutex mutex;
  LruCache<std::shared_ptr<const Program>> programs{128};
};

namespace {

kernels::OpaqueCall dispatch_of(const Program& program, const BoundCall& call) {
  kernels::OpaqueCall dispatch{.code = program.code,
                               .results = call.results,
                               .groups = call.dispatched,
                               .buffers = program.buffers,
                               .params = program.params};
  for (size_t param = 0; param < program.params.size(); ++param) {
    const int name = program.param_names[param];
    if (name < 0) continue;
    const int half = name % Word::count - Word::scalar;
    if (half < 0) {
      dispatch.params[param] = call.word(name);
    } else {
      dispatch.scalars.push_back(
          {param, 2 * call.signature.slots[name / Word::count].scalar + half});
    }
  }
  return dispatch;
}

/// What a grid without threads leaves.
std::vector<Array> untouched_results(const BoundCall& call) {
  std::vector<Array> results;
  auto seed = call.inputs.seeds.begin();
  results.reserve(call.results.size());
  for (const auto& result : call.results) {
    results.push_back(result.is_seeded ? ops::unshared("kernel", *seed++)
                                       : zeros(result.shape, result.dtype, call.device));
  }
  return results;
}

std::ptrdiff_t count_results(const std::vector<kernel::Parameter>& parameters) {
  return std::ranges::count_if(parameters, [](const kernel::Parameter& parameter) {
    return parameter.role == kernel::Role::out || parameter.role == kernel::Role::in_out;
  });
}

}  // namespace

Kernel::Kernel(std::string name, std::vector<kernel::Parameter> parameters, Body body,
               kernel::LaunchRule rule)
    : definition_(std::make_shared<Definition>()) {
  if (count_results(parameters) == 0) {
    fail<TypeError>("kernel {}: it has no result. Give it an Out or InOut parameter.", name);
  }
  if (!body) fail<TypeError>("kernel {}: it has no function. Give it one.", name);
  definition_->name = std::move(name);
  definition_->parameters = std::move(parameters);
  definition_->body = std::move(body);
  definition_->rule = std::move(rule);
}

const std::string& Kernel::name() const { return definition_->name; }
const std::vector<kernel::Parameter>& Kernel::parameters() const { return definition_->parameters; }

Kernel Kernel::with(const kernel::Launch& launch) const {
  Kernel changed = *this;
  changed.launch_ = kernel::overlay(launch, launch_);
  return changed;
}

Kernel Kernel::named(const std::vector<std::string>& names) const {
  std::vector<kernel::Parameter> renamed = parameters();
  if (names.size() != renamed.size()) {
    fail<ValueError>("kernel {}: it has {} parameters, and {} names are given. Give one for each.",
                     name(), renamed.size(), names.size());
  }
  for (size_t i = 0; i < names.size(); ++i) renamed[i].name = names[i];
  return Kernel(name(), std::move(renamed), definition_->body, definition_->rule).with(launch_);
}

std::vector<Array> Kernel::call(const kernel::Arguments& arguments) const {
  const BoundCall call = definition_->bind(arguments, launch_);
  const std::shared_ptr<const Program> program = definition_->program(call.signature);
  if (call.grid.group_count() == 0) return call.unpack(untouched_results(call));
  return call.unpack(ops::call_opaque(definition_->operation(), dispatch_of(*program, call),
                                      call.inputs, call.device));
}

Array Kernel::call_for_one(const kernel::Arguments& arguments) const {
  if (const auto results = count_results(parameters()); results > 1) {
    fail<TypeError>("kernel {}: it has {} results. Use call({{...}}), which gives them all.",
                    name(), results);
  }
  return call(arguments)[0];
}

std::string Kernel::wgsl(const kernel::Arguments& arguments) const {
  kernel::Signature signature = definition_->bind(arguments, launch_).signature;
  signature.features = lang::wgsl::restrict_features(signature.features);
  signature.features.debugging = signature.debug = false;
  return lang::wgsl::emit(definition_->program(signature)->code->kernel(),
                          {lang::wgsl::Dialect::Compiler::dawn});
}

std::vector<uint32_t> Kernel::spirv(const kernel::Arguments& arguments) const {
  kernel::Signature signature = definition_->bind(arguments, launch_).signature;
  signature.features.int64 = false;  // As on every Vulkan device.
  signature.features.debugging = signature.debug = false;
  return lang::spirv::emit(definition_->program(signature)->code->kernel(), {});
}

}  // namespace weft
