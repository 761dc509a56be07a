#pragma once

// What the bindings of generation and of chat share.

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include "core/interrupt.h"
#include "exclusive.h"
#include "loading.h"
#include "weft/generate.h"

namespace weft::python {

using StopStrings = std::variant<std::string, std::vector<std::string>>;
using TextStream = Exclusive<Generator>;

/// A name is loaded. A model that is loaded already must be as asked.
LanguageModel language_model_of(std::string_view operation, nb::handle model,
                                const std::optional<Device>& device, std::optional<DType> dtype,
                                const QuantizationName& quantize);

/// Binds `function(Leading..., GenerateOptions)`, with a keyword for each option. `extra` names the
/// leading arguments, ends the positional ones, and gives the docstring.
template <class... Leading, class Scope, class Function, class... Extra>
void def_generating(Scope& scope, const char* name, Function function, const Extra&... extra) {
  const auto with_keywords = [function](Leading... leading, int64_t max_tokens,
                                        std::optional<double> temperature,
                                        std::optional<int64_t> top_k, std::optional<double> top_p,
                                        std::optional<double> penalty, std::optional<uint64_t> seed,
                                        const std::optional<StopStrings>& stop, bool ignore_eos) {
    GenerateOptions options{.max_tokens = max_tokens,
                            .temperature = temperature,
                            .top_k = top_k,
                            .top_p = top_p,
                            .repetition_penalty = penalty,
                            .seed = seed,
                            .ignore_eos = ignore_eos};
    if (stop)
      options.stop = stop->index() == 0 ? std::vector{std::get<0>(*stop)} : std::get<1>(*stop);
    options.validate();
    // Ctrl-C can then stop a long prompt between its parts.
    options.on_progress = [](int64_t, int64_t) {
      check_interrupt();
      return true;
    };
    return function(leading..., options);
  };
  scope.def(name, with_keywords, extra..., "max_tokens"_a = GenerateOptions().max_tokens,
            "temperature"_a = nb::none(), "top_k"_a = nb::none(), "top_p"_a = nb::none(),
            "repetition_penalty"_a = nb::none(), "seed"_a = nb::none(), "stop"_a = nb::none(),
            "ignore_eos"_a = false);
}

}  // namespace weft::python
