#include "core/format.h"
#include "images.h"
#include "loading.h"
#include "weft/classify.h"
#include "weft/embed.h"

namespace weft::python {
namespace {

/// A lone input counts as a list of one.
nb::list as_list(nb::handle inputs) {
  const bool alone =
      nb::isinstance<nb::str>(inputs) || holds_image(inputs) || !nb::hasattr(inputs, "__iter__");
  return alone ? nb::list(nb::make_tuple(inputs)) : nb::list(inputs);
}

/// Converts each input, and says in an error which one it was.
template <class Convert>
auto convert_each(std::string_view operation, nb::handle inputs, const Convert& convert) {
  const nb::list items = as_list(inputs);
  std::vector<decltype(convert(inputs))> converted;
  converted.reserve(items.size());
  const auto explain = [&](const Error& error) {
    return weft::format("{}: input {} of {}: {}", operation, converted.size() + 1, items.size(),
                        error.what());
  };
  try {
    for (const nb::handle item : items) converted.push_back(convert(item));
  } catch (const IoError& error) {
    throw IoError(explain(error));
  } catch (const TypeError& error) {
    throw TypeError(explain(error));
  } catch (const ValueError& error) {
    throw ValueError(explain(error));
  }
  return converted;
}

std::string to_text(nb::handle text) {
  if (!nb::isinstance<nb::str>(text)) {
    fail<TypeError>("this model reads text, so it must be a str, not {}.", python::type_name(text));
  }
  // A lone surrogate passes here, and is then refused with the other faults of encoding.
  const nb::bytes encoded(text.attr("encode")("utf-8", "surrogatepass"));
  return {encoded.c_str(), encoded.size()};
}

Classifier::Input to_text_input(nb::handle input) {
  const bool is_pair =
      (nb::isinstance<nb::tuple>(input) || nb::isinstance<nb::list>(input)) && nb::len(input) == 2;
  if (is_pair) return TextPair{to_text(input[0]), to_text(input[1])};
  return to_text(input);
}

/// A file stays a path, to be read when its batch comes.
Classifier::Input to_image_input(nb::handle input) {
  if (is_path(input)) return to_path(input);
  return to_image(input);
}

Array embed(const Embedder& model, nb::handle texts, int64_t batch_size, nb::handle on_progress) {
  const std::vector<std::string> list = convert_each("embed", texts, to_text);
  const EmbedOptions options{batch_size, count_callback(on_progress)};
  return without_gil([&] { return model.embed(list, options); });
}

nb::list classify(const Classifier& model, nb::handle inputs, std::optional<int64_t> top_k,
                  int64_t batch_size, nb::handle on_progress) {
  const auto list =
      convert_each("classify", inputs, model.takes_images() ? to_image_input : to_text_input);
  const ClassifyOptions options{top_k, batch_size, count_callback(on_progress)};
  nb::list results;
  for (const auto& predictions : without_gil([&] { return model.classify(list, options); })) {
    nb::list entries;
    for (const auto& [label, score] : predictions) {
      nb::dict entry;
      entry["label"] = label;
      entry["score"] = score;
      entries.append(entry);
    }
    results.append(entries);
  }
  return results;
}

template <class Model>
nb::class_<Model> bind_model(nb::module_& module, const char* name, const char* doc,
                             const char* first_argument, const char* forward_doc) {
  nb::class_<Model> type(module, name, doc, nb::dynamic_attr());
  def_from_pretrained(type, name);
  return type
      .def(
          "forward",
          [](const Model& model, const Array& inputs, const OptionalArray& mask,
             const OptionalArray& types) { return model.forward(inputs, mask, types); },
          nb::arg(first_argument), "attention_mask"_a = nb::none(), "token_type_ids"_a = nb::none(),
          forward_doc)
      .def_prop_ro("architecture", &Model::architecture, "The config's `model_type`.")
      .def_prop_ro("device", &Model::device, "Where the weights are.")
      .def_prop_ro("dtype", &Model::dtype, "The type of the weights.")
      .def("__repr__", [name](const Model& model) {
        return weft::format("<{}: {} in {} on {}>", name, model.architecture(), model.dtype(),
                            model.device().id());
      });
}

void bind_embedder(nb::module_& module) {
  bind_model<Embedder>(
      module, "Embedder", "Turns texts into vectors, as sentence-transformers does.", "input_ids",
      "Lazy: ids of shape (batch, tokens) to the last hidden states, (batch, tokens, width).")
      .def("embed", embed, "texts"_a, nb::kw_only(), "batch_size"_a = 32,
           "on_progress"_a = nb::none(),
           nb::sig("def embed(self, texts: str | collections.abc.Iterable[str], *, batch_size: int "
                   "= 32, on_progress: collections.abc.Callable[[int, int], object] | None = None) "
                   "-> weft._core.Array"),
           "float32 of shape (texts, dimension). A lone text counts as a list of one.\n\n"
           "A text of more than `max_length` tokens is cut, with a warning.\n"
           "`on_progress(done, total)` counts texts.")
      .def(
          "pool",
          [](const Embedder& model, const Array& hidden_states, const OptionalArray& mask) {
            return model.pool(hidden_states, mask);
          },
          "hidden_states"_a, "attention_mask"_a = nb::none(),
          "Lazy: hidden states to embeddings, by the model's pooling and the modules after it.")
      .def_prop_ro("dimension", &Embedder::dimension, "The length of an embedding.")
      .def_prop_ro("max_length", &Embedder::max_length, "The most tokens of a text that are read.");
}

void bind_classifier(nb::module_& module) {
  bind_model<Classifier>(
      module, "Classifier", "Labels images or texts, as transformers' pipelines do.", "inputs",
      "Lazy: pixels of shape (batch, channels, height, width), or ids of shape (batch, tokens),\n"
      "to float32 logits of shape (batch, labels).")
      .def("classify", classify, "inputs"_a, nb::kw_only(), "top_k"_a.none() = 5,
           "batch_size"_a = 32, "on_progress"_a = nb::none(),
           nb::sig("def classify(self, inputs: object, *, top_k: int | None = 5, batch_size: int = "
                   "32, on_progress: collections.abc.Callable[[int, int], object] | None = None) "
                   "-> list[list[dict[str, typing.Any]]]"),
           "For each input, its `top_k` best labels (None for all) as dicts of label and score.\n\n"
           "An image is anything that `Image` takes. A text is a str, or a pair of them. A lone\n"
           "input counts as a list of one. `on_progress(done, total)` counts inputs.")
      .def(
          "preprocess",
          [](const Classifier& model, nb::handle source) {
            return without_gil([&, image = to_image(source)] { return model.preprocess(image); });
          },
          "image"_a, "An image model's input for one image: float32 of shape (3, height, width).")
      .def_prop_ro("labels", &Classifier::labels, "In the order of the logits.")
      .def_prop_ro("takes_images", &Classifier::takes_images, "False for a text model.");
}

}  // namespace

void bind_encoders(nb::module_& module) {
  bind_embedder(module);
  bind_classifier(module);
}

}  // namespace weft::python
