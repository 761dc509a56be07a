// Language models, their caches, and quantising them.

#include "weft/language_model.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include "exclusive.h"
#include "loading.h"
#include "weft/ops/creation.h"
#include "weft/quantize.h"

namespace weft::python {
namespace {

using CacheObject = Exclusive<KVCache>;

ModelInfo save_quantized(nb::handle model, nb::handle folder, const std::string& kind,
                         const Device& device, std::optional<DType> dtype, std::string revision,
                         nb::handle on_progress) {
  const LoadOptions options =
      load_options(device, dtype, std::move(revision), true, on_progress, kind);
  return without_gil(
      [&, name = to_path(model), path = to_path(folder)] { return quantize(name, path, options); });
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
}

}  // namespace

void bind_language_models(nb::module_& module) {
  bind_model_info(module);
  nb::class_<LanguageModel> model(module, "LanguageModel",
                                  "A causal language model on a device. Threads may share one.",
                                  nb::dynamic_attr());
  bind_cache(module);
  bind_model_methods(model);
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
