#include "generation.h"

namespace weft::python {
namespace {

using Prompt = std::variant<std::string, std::vector<int32_t>>;

Generator start_generator(const LanguageModel& model, const Prompt& prompt,
                          const GenerateOptions& options) {
  return std::visit([&](const auto& given) { return Generator(model, given, options); }, prompt);
}

Generation generate_text(const LanguageModel& model, const Prompt& prompt,
                         const GenerateOptions& options) {
  return without_gil([&] { return start_generator(model, prompt, options).finish(); });
}

/// Skips the tokens whose text is held back.
std::string next_piece(TextStream& stream) {
  const auto piece = stream.use([](Generator& generator) -> std::optional<std::string> {
    while (const auto token = generator.step()) {
      if (!token->text.empty()) return token->text;
    }
    return std::nullopt;
  });
  if (!piece) throw nb::stop_iteration();
  return *piece;
}

}  // namespace

LanguageModel language_model_of(std::string_view operation, nb::handle model,
                                const std::optional<Device>& device, std::optional<DType> dtype,
                                const QuantizationName& quantize) {
  if (is_path(model)) {
    const LoadOptions options =
        load_options(device ? *device : Device(), dtype, "main", true, nb::none(), quantize);
    return without_gil(
        [&, name = to_path(model)] { return LanguageModel::from_pretrained(name, options); });
  }
  if (!nb::isinstance<LanguageModel>(model)) {
    fail<TypeError>("{}: the model is a {}. Give a name, a folder or a LanguageModel.", operation,
                    python::type_name(model));
  }
  const auto& loaded = nb::cast<const LanguageModel&>(model);
  if ((device && *device != loaded.device()) || (dtype && *dtype != loaded.info().dtype)) {
    fail<ValueError>("{}: the model is loaded on {} in {}. Leave out device and dtype.", operation,
                     loaded.device().id(), loaded.info().dtype);
  }
  if (quantize && parse_quantization(*quantize) != loaded.info().quantization) {
    fail<ValueError>(
        "{}: the model is loaded already, and not in {}. Give quantize to from_pretrained.",
        operation, *quantize);
  }
  return loaded;
}

void bind_generation_results(nb::module_& module) {
  nb::class_<Sampling>(module, "Sampling", "How the next token is drawn.")
      .def_ro("temperature", &Sampling::temperature, "0 takes the likeliest token.")
      .def_ro("top_k", &Sampling::top_k, "How many of the likeliest tokens are kept; 0 is all.")
      .def_ro("top_p", &Sampling::top_p, "How much of the probability is kept.")
      .def_ro("repetition_penalty", &Sampling::repetition_penalty, "1 is none.");

  nb::class_<Generation>(module, "Generation", "A continuation. `str` gives its text.")
      .def_ro("text", &Generation::text, "The continuation, without the prompt.")
      .def_ro("tokens", &Generation::tokens, "Its ids, with the token that ended it.")
      .def_ro("prompt_tokens", &Generation::prompt_tokens, "The prompt's ids.")
      .def_ro("cached_tokens", &Generation::cached_tokens,
              "How many of those a chat had read before.")
      .def_ro("sampling", &Generation::sampling, "What was used.")
      .def_ro("seed", &Generation::seed, "It repeats this generation.")
      .def_prop_ro(
          "finish_reason",
          [](const Generation& self) {
            return self.finish_reason ? std::optional(to_string(*self.finish_reason))
                                      : std::nullopt;
          },
          "eos, stop_string, max_tokens, context_full or cancelled; None until it has finished.")
      .def_prop_ro("prefill_tokens_per_s", &Generation::prefill_tokens_per_s, "Reading the prompt.")
      .def_prop_ro("decode_tokens_per_s", &Generation::decode_tokens_per_s,
                   "After the first token.")
      .def("__str__", [](const Generation& self) { return self.text; })
      .def("__repr__", [](const Generation& self) {
        return nb::str("Generation(text={!r}, tokens={})").format(self.text, self.tokens);
      });

  nb::class_<TextStream>(module, "TextStream", "Iterates over a text's pieces as they are made.")
      .def(
          "__iter__", [](TextStream& self) -> TextStream& { return self; }, nb::rv_policy::none)
      .def("__next__", next_piece)
      .def(
          "cancel", [](TextStream& self) { self.use(std::mem_fn(&Generator::cancel)); },
          "Finishes now.")
      .def_prop_ro(
          "result", [](TextStream& self) { return self.use(std::mem_fn(&Generator::result)); },
          "What has been generated so far.");
}

void bind_generation(nb::module_& module) {
  auto model = bound_class<LanguageModel>();
  def_generating<const LanguageModel&, const Prompt&>(
      model, "generate", generate_text, "prompt"_a, nb::kw_only(),
      "Continues a text or a list of ids. Without `temperature`, the model's own settings apply; "
      "0 is greedy. The text ends just before any `stop` string.");
  def_generating<const LanguageModel&, const Prompt&>(
      model, "stream",
      [](const LanguageModel& self, const Prompt& prompt, const GenerateOptions& options) {
        return TextStream{start_generator(self, prompt, options)};
      },
      "prompt"_a, nb::kw_only(), "As `generate`, but yields the text in pieces as it is made.");
  def_generating<nb::handle, const Prompt&, const std::optional<Device>&, std::optional<DType>,
                 const QuantizationName&>(
      module, "generate",
      [](nb::handle given, const Prompt& prompt, const std::optional<Device>& device,
         std::optional<DType> dtype, const QuantizationName& quantize,
         const GenerateOptions& options) {
        return generate_text(language_model_of("generate", given, device, dtype, quantize), prompt,
                             options);
      },
      "model"_a, "prompt"_a, nb::kw_only(), "device"_a = nb::none(), "dtype"_a = nb::none(),
      "quantize"_a = nb::none(),
      "LanguageModel.generate in one call. `model` is a name, a folder or a LanguageModel.");
}

}  // namespace weft::python
