#include "weft/language_model.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include "core/interrupt.h"
#include "exclusive.h"
#include "loading.h"
#include "messages.h"
#include "weft/chat.h"
#include "weft/ops/creation.h"
#include "weft/quantize.h"

namespace weft::python {
namespace {

using Prompt = std::variant<std::string, std::vector<int32_t>>;
using StopStrings = std::variant<std::string, std::vector<std::string>>;
using CacheObject = Exclusive<KVCache>;
using ChatObject = Exclusive<Chat>;
using TextStream = Exclusive<Generator>;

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

Generator start_generator(const LanguageModel& model, const Prompt& prompt,
                          const GenerateOptions& options) {
  return std::visit([&](const auto& given) { return Generator(model, given, options); }, prompt);
}

Generation generate_text(const LanguageModel& model, const Prompt& prompt,
                         const GenerateOptions& options) {
  return without_gil([&] { return start_generator(model, prompt, options).finish(); });
}

/// A name is loaded. A model that is loaded already must be as asked.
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

ModelInfo save_quantized(nb::handle model, nb::handle folder, const std::string& kind,
                         const Device& device, std::optional<DType> dtype, std::string revision,
                         nb::handle on_progress) {
  const LoadOptions options =
      load_options(device, dtype, std::move(revision), true, on_progress, kind);
  return without_gil(
      [&, name = to_path(model), path = to_path(folder)] { return quantize(name, path, options); });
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

Array forward_ids(const LanguageModel& model, const std::variant<Array, std::vector<int32_t>>& ids,
                  CacheObject* cache, bool last_only) {
  const Array input =
      ids.index() == 0 ? std::get<0>(ids) : asarray(std::get<1>(ids), model.device());
  const auto positions = last_only ? LanguageModel::Positions::last : LanguageModel::Positions::all;
  CacheObject scratch{KVCache(model)};
  return (cache != nullptr ? *cache : scratch).use([&](KVCache& held) {
    return model.forward(input, held, positions);
  });
}

void bind_generation(nb::module_& module) {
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

void bind_model_info(nb::module_& module) {
  nb::class_<ModelInfo>(module, "ModelInfo", "What a language model's files say about it.")
      .def_ro("architecture", &ModelInfo::architecture, "The config's model_type.")
      .def_ro("vocab_size", &ModelInfo::vocab_size, "The length of a row of logits.")
      .def_ro("context_length", &ModelInfo::context_length, "The most tokens that it can see.")
      .def_ro("layers", &ModelInfo::layers, "The number of transformer blocks.")
      .def_ro("kv_heads", &ModelInfo::kv_heads, "The heads of keys and values in a layer.")
      .def_ro("head_size", &ModelInfo::head_size, "The length of a head's vectors.")
      .def_ro("dtype", &ModelInfo::dtype, "The type of the weights.")
      .def_prop_ro(
          "quantization",
          [](const ModelInfo& self) {
            return self.quantization ? std::optional(to_string(*self.quantization)) : std::nullopt;
          },
          "int8, int4 or None.")
      .def_ro("weight_bytes", &ModelInfo::weight_bytes, "On the device.")
      .def_ro("bos_token", &ModelInfo::bos_token, "The id that starts a text, or None.")
      .def_ro("eos_tokens", &ModelInfo::eos_tokens, "The ids that end a text.")
      .def_ro("sampling", &ModelInfo::sampling, "What generation_config.json recommends.");
}

void bind_cache(nb::module_& module) {
  const auto copy = [](CacheObject& self) {
    return CacheObject{self.use([](const KVCache& cache) { return cache; })};
  };
  const auto length = [](CacheObject& self) { return self.use(std::mem_fn(&KVCache::length)); };
  nb::class_<CacheObject>(module, "KVCache",
                          "The keys and values of the tokens that a model has seen.")
      .def(
          "__init__",
          [](CacheObject* self, const LanguageModel& model) {
            new (self) CacheObject{KVCache(model)};
          },
          "model"_a, "Empty, and holding no memory yet.")
      .def_prop_ro("length", length, "The number of tokens.")
      .def_prop_ro(
          "nbytes", [](CacheObject& self) { return self.use(std::mem_fn(&KVCache::nbytes)); },
          "On the device.")
      .def(
          "reserve",
          [](CacheObject& self, int64_t tokens) {
            self.use([=](KVCache& cache) { cache.reserve(tokens); });
          },
          "tokens"_a, "Makes room for `tokens` in all, which saves copies later.")
      .def(
          "truncate",
          [](CacheObject& self, int64_t tokens) {
            self.use([=](KVCache& cache) { cache.truncate(tokens); });
          },
          "tokens"_a, "Forgets all but the first `tokens`.")
      .def(
          "eval",
          [](CacheObject& self, const std::vector<Array>& results) {
            self.use([&](KVCache& cache) { cache.eval(results); });
          },
          "results"_a = std::vector<Array>(),
          "Queues the cache's pending updates, in one plan with `results`.")
      .def("copy", copy, "A cache that continues on its own from the same tokens.")
      .def("__copy__", copy);
}

nb::object tokenizer_of(nb::pointer_and_handle<LanguageModel> model) {
  const nb::object tokenizer = nb::cast(model.p->tokenizer(), nb::rv_policy::copy);
  tokenizer.attr("_origin") = model.h.attr("_origin");
  return tokenizer;
}

void bind_model_methods(nb::class_<LanguageModel>& model) {
  def_from_pretrained(model, "LanguageModel");
  model.def_prop_ro("info", &LanguageModel::info, "Its sizes and settings.")
      .def_prop_ro("device", &LanguageModel::device, "Where it runs.")
      .def_prop_ro(
          "dtype", [](const LanguageModel& self) { return self.info().dtype; },
          "The type of its weights.")
      .def_prop_ro("tokenizer", tokenizer_of,
                   nb::sig("def tokenizer(self, /) -> weft._core.Tokenizer"),
                   "Raises ValueError if it was not loaded.")
      .def("forward", forward_ids, "ids"_a, "cache"_a = nb::none(), nb::kw_only(),
           "last_only"_a = false,
           "Appends `ids` to `cache`, and gives the lazy float32 logits of the token after each: "
           "(tokens, vocabulary), or with `last_only` (1, vocabulary).");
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
}

void bind_chat(nb::module_& module) {
  nb::class_<ChatObject> chat(
      module, "Chat",
      "A conversation in the model's own chat template, which keeps the KV cache between turns.");
  chat.def(
          "__init__",
          [](ChatObject* self, nb::handle model, std::optional<std::string> system,
             const std::optional<Device>& device, std::optional<DType> dtype,
             const QuantizationName& quantize, const TemplateVariables& variables) {
            const ChatOptions options{std::move(system), to_json_text(variables)};
            new (self) ChatObject{
                Chat(language_model_of("chat", model, device, dtype, quantize), options)};
          },
          "model"_a, "system"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
          "dtype"_a = nb::none(), "quantize"_a = nb::none(), "variables"_a = nb::none(),
          "`model` is a name, a folder or a LanguageModel. `variables` go to the template, "
          "such as `enable_thinking`.")
      .def_prop_rw(
          "messages",
          [](ChatObject& self) { return to_dicts(self.use(std::mem_fn(&Chat::messages))); },
          [](ChatObject& self, const MessageDicts& messages) {
            self.use([&](Chat& held) { held.set_messages(from_dicts(messages)); });
          },
          "A copy of the conversation, as dicts of \"role\" and \"content\". Assign to change it.")
      .def(
          "make_room",
          [](ChatObject& self, std::string_view message) {
            return self.use([&](Chat& held) { return held.make_room(message); });
          },
          "message"_a,
          "If `message` would not fit the context, forgets the oldest turns until half of it is "
          "free. Returns how many.");
  def_generating<ChatObject&, std::string_view>(
      chat, "reply",
      [](ChatObject& self, std::string_view message, const GenerateOptions& options) {
        return self.use([&](Chat& held) { return held.reply(message, options); });
      },
      "message"_a, nb::kw_only(),
      "Adds the user's message and the model's reply. The options are LanguageModel.generate's.");
  def_generating<ChatObject&, std::string_view>(
      chat, "stream",
      [](ChatObject& self, std::string_view message, const GenerateOptions& options) {
        return TextStream{self.use([&](Chat& held) { return held.stream(message, options); }),
                          self.busy};
      },
      "message"_a, nb::kw_only(), "As `reply`, but yields the text in pieces as it is made.");
}

}  // namespace

void bind_language_models(nb::module_& module) {
  bind_generation(module);
  bind_model_info(module);
  nb::class_<LanguageModel> model(module, "LanguageModel",
                                  "A causal language model on a device. Threads may share one.",
                                  nb::dynamic_attr());
  bind_cache(module);
  bind_model_methods(model);
  bind_chat(module);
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
  module.def(
      "quantize", save_quantized, "model"_a, "folder"_a, "quantize"_a = "int8", nb::kw_only(),
      "device"_a = nb::none(), "dtype"_a = nb::none(), "revision"_a = "main",
      "on_progress"_a = nb::none(),
      nb::sig(
          "def quantize(model: str | os.PathLike[str], folder: str | os.PathLike[str], quantize: "
          "str = 'int8', *, device: weft._core.Device | str | None = None, dtype: weft._core.DType "
          "| numpy.typing.DTypeLike | None = None, revision: str = 'main', on_progress: "
          "collections.abc.Callable[[int, int], object] | None = None) -> weft._core.ModelInfo"),
      "Saves a language model with \"int8\" or \"int4\" weights in a new folder, which "
      "`from_pretrained` loads as it is.");
}

}  // namespace weft::python
