// From a call's arguments to its BoundCall.

#include <algorithm>
#include <map>
#include <numeric>

#include "core/os.h"
#include "core/parse.h"
#include "custom/signature.h"
#include "custom/tracer.h"
#include "kernels/gpu/launcher.h"
#include "ops/lost_device.h"
#include "plan/engine.h"

namespace weft::kernel {
namespace {

std::string name_of(const std::vector<Parameter>& parameters, size_t number) {
  const std::string& name = parameters[number].name;
  return name.empty() ? weft::format("parameter {}", number + 1) : name;
}

void check_argument(std::string_view operation, const Parameter& parameter, std::string_view name,
                    const Argument& argument) {
  const Array* array = std::get_if<Array>(&argument.value());
  const Scalar* number = std::get_if<Scalar>(&argument.value());
  const auto refuse = [&](std::string_view wanted) {
    const std::string given = array    ? weft::format("an array of shape {}", array->shape())
                              : number ? "a number"
                                       : "a type or text";
    fail<TypeError>("{}: {} takes {}, and got {}. Check the order of the arguments.", operation,
                    name, wanted, given);
  };
  const bool is_array = parameter.role == Role::in || parameter.role == Role::in_out;
  if (is_array && !array) refuse("an array");
  if (parameter.role == Role::value && !number && (!array || array->size() != 1)) {
    refuse("a number or an array of one element");
  }
  if (parameter.role == Role::constant && (array || (parameter.dtype && !number))) {
    refuse(parameter.dtype ? "a host number" : "a constant");
  }
  if (!parameter.dtype) return;
  const DType wanted = *parameter.dtype;
  const DType given = array ? array->dtype() : default_type(argument.number());
  if (is_array ? given != wanted : kind_of(given) > kind_of(wanted)) {
    fail<TypeError>("{}: {} takes {}, and got {}. Convert it first.", operation, name, wanted,
                    given);
  }
  if (number) ops::constant_bits(operation, *number, wanted, ops::Precision::of_elements);
}

/// Builds a BoundCall in three steps: slots, buffers, and the grid.
class Binder {
 public:
  Binder(std::string_view operation, const Arguments& arguments, const Launch& launch)
      : operation_(operation), launch_(launch), call_{.device = device_of_call(arguments, launch)} {
    for (const Argument& argument : arguments) {
      if (const Array* array = std::get_if<Array>(&argument.value())) arrays_.push_back(*array);
    }
    for (const Array& array : arrays_) {
      if (array.device() == call_.device) continue;
      fail<ValueError>("{}: it runs on {}, and an argument is on {}. Move that with to().",
                       operation, ops::id_unless_lost(call_.device),
                       ops::id_unless_lost(array.device()));
    }
    const backend::Capabilities capabilities = Internals::engine(call_.device).capabilities();
    call_.signature.features = capabilities.features;
    call_.signature.page_bytes = kernels::page_bytes(capabilities);
  }

  void add_slots(const std::vector<Parameter>& parameters, const Arguments& arguments) {
    const auto outs = std::ranges::count(parameters, Role::out, &Parameter::role);
    if (!launch_.outputs.empty() && std::ssize(launch_.outputs) != outs) {
      fail<ValueError>("{}: it has {} Out parameters, and {} outputs are given. Give one for each.",
                       operation_, outs, launch_.outputs.size());
    }
    auto argument = arguments.begin();
    size_t output = 0;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Parameter& parameter = parameters[i];
      Slot slot{name_of(parameters, i), parameter.role};
      const Array content = parameter.role == Role::out
                                ? first_content(parameter, slot.name, output++)
                                : take(slot, parameter, *argument++);
      call_.shapes.push_back(content.defined() ? content.shape() : Shape());
      if (content.defined()) slot.dtype = content.dtype();
      slot.rank = call_.shapes.back().size();
      if (slot.rank > 0) slot.row_multiple = std::gcd(content.shape(-1), widest_vector);
      call_.signature.slots.push_back(std::move(slot));
      contents_.push_back(content);
    }
    call_.offsets.resize(parameters.size());
  }

  /// Past the device's limit, arrays of one type share a buffer, which costs a copy.
  void add_buffers() {
    uint64_t bindings = 1;
    for (const Array& content : contents_) bindings += content.defined() ? pages_of(content) : 0;
    const bool packs = bindings > call_.signature.features.max_buffers;
    for (const bool results : {false, true}) {
      std::map<size_t, std::vector<size_t>> sharers;
      for (size_t i = 0; i < contents_.size(); ++i) {
        const Slot& slot = call_.signature.slots[i];
        if (!contents_[i].defined() || slot.is_result() != results) continue;
        sharers[packs ? static_cast<size_t>(slot.dtype) : i].push_back(i);
      }
      for (const auto& [key, slots] : sharers) add_buffer(slots, results);
    }
    call_.signature.pages.push_back(1);
  }

  BoundCall finish() {
    Signature& signature = call_.signature;
    int64_t largest = 0;
    for (const Array& content : contents_) {
      if (content.defined()) largest = std::max(largest, content.size());
    }
    call_.grid = resolve_grid(operation_, launch_, largest, signature.features);
    signature.group = call_.grid.group;
    const uint32_t limit = signature.features.max_groups;
    const int64_t groups = call_.grid.group_count();
    signature.is_folded = groups > 0 && std::ranges::max(call_.grid.groups) > limit;
    call_.dispatched =
        signature.is_folded ? kernels::gpu::fold_grid(groups, limit) : call_.grid.groups;
    signature.debug = launch_.debug || (signature.features.debugging &&
                                        parse_switch(os::environment("WEFT_DEBUG_KERNELS")));
    if (signature.debug && !signature.features.debugging) {
      fail<ValueError>("{}: {} has no debug mode. Call it on arrays of the device 'cpu'.",
                       operation_, call_.device.id());
    }
    return std::move(call_);
  }

 private:
  uint32_t pages_of(const Array& array) const {
    return kernels::page_count(array.nbytes(), call_.signature.page_bytes);
  }

  /// The zeros that an Out starts as, whether or not they are ever written.
  Array first_content(const Parameter& parameter, std::string_view name, size_t number) {
    if (launch_.outputs.empty() && arrays_.empty()) {
      fail<ValueError>("{}: nothing says the shape of {}. Give the launch's outputs.", operation_,
                       name);
    }
    const Output output =
        launch_.outputs.empty() ? Output{arrays_[0].shape()} : launch_.outputs[number];
    if (output.dtype && parameter.dtype && output.dtype != parameter.dtype) {
      fail<TypeError>("{}: {} is of {}, and its output is given as {}. Leave one of them out.",
                      operation_, name, *parameter.dtype, *output.dtype);
    }
    if (!output.zeroed) unseeded_.push_back(contents_.size());
    const DType usual = parameter.dtype.value_or(arrays_.empty() ? f32 : arrays_[0].dtype());
    return ops::constant(operation_, 0, output.shape, output.dtype.value_or(usual), call_.device);
  }

  /// Gives the array that the slot reads, if it has one.
  Array take(Slot& slot, const Parameter& parameter, const Argument& argument) {
    if (parameter.role == Role::constant) {
      slot.constant = argument;
      return {};
    }
    if (const Array* array = std::get_if<Array>(&argument.value())) {
      if (parameter.role != Role::value) return *array;
      const DType dtype = parameter.dtype.value_or(array->dtype());
      return ops::convert(operation_, ops::reshaped(operation_, *array, {}), dtype);
    }
    DType usual = default_type(argument.number());
    if (usual == f32 && std::ranges::count(arrays_, f64, &Array::dtype) > 0) usual = f64;
    slot.dtype = parameter.dtype.value_or(usual);
    slot.scalar = static_cast<int>(call_.inputs.scalars.size());
    call_.inputs.scalars.push_back(
        ops::constant(operation_, argument.number(), {}, slot.dtype, call_.device));
    return {};
  }

  /// Each piece starts where a vector is aligned.
  Array packed(const std::vector<size_t>& slots) {
    std::vector<Array> pieces;
    int64_t end = 0;
    for (const size_t i : slots) {
      const Array& content = contents_[i];
      call_.signature.slots[i].is_packed = true;
      call_.offsets[i] = end;
      const int64_t padding = -content.size() & (widest_vector - 1);
      pieces.push_back(ops::reshaped(operation_, content, {content.size()}));
      if (padding > 0) pieces.push_back(zeros({padding}, content.dtype(), call_.device));
      end += content.size() + padding;
    }
    return concat(pieces);
  }

  void add_buffer(const std::vector<size_t>& slots, bool is_result) {
    const Array content = slots.size() == 1 ? contents_[slots[0]] : packed(slots);
    std::vector<uint32_t>& pages = call_.signature.pages;
    for (const size_t i : slots) call_.signature.slots[i].buffer = static_cast<int>(pages.size());
    pages.push_back(pages_of(content));
    if (!is_result) return call_.inputs.reads.push_back(content);
    const bool is_seeded = slots.size() > 1 || std::ranges::count(unseeded_, slots[0]) == 0;
    call_.results.push_back({content.shape(), content.dtype(), is_seeded});
    if (is_seeded) call_.inputs.seeds.push_back(content);
  }

  std::string_view operation_;
  const Launch& launch_;
  std::vector<Array> arrays_;    ///< Among the arguments.
  std::vector<Array> contents_;  ///< By slot; undefined for one without a buffer.
  std::vector<size_t> unseeded_;
  BoundCall call_;
};

}  // namespace

void check_arguments(std::string_view operation, const std::vector<Parameter>& parameters,
                     const Arguments& arguments) {
  std::vector<size_t> taken;
  std::vector<std::string> names;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].role == Role::out) continue;
    taken.push_back(i);
    names.push_back(name_of(parameters, i));
  }
  if (arguments.size() != taken.size()) {
    fail<TypeError>("{}: it takes {} arguments ({}), and got {}. Pass none for an Out.", operation,
                    taken.size(), join(names), arguments.size());
  }
  for (size_t i = 0; i < taken.size(); ++i) {
    check_argument(operation, parameters[taken[i]], names[i], arguments[i]);
  }
}

BoundCall bind(std::string_view operation, const std::vector<Parameter>& parameters,
               const Arguments& arguments, const Launch& launch) {
  Binder binder(operation, arguments, launch);
  binder.add_slots(parameters, arguments);
  binder.add_buffers();
  return binder.finish();
}

}  // namespace weft::kernel
