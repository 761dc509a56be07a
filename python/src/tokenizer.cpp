#include "weft/tokenizer.h"

#include <nanobind/stl/string_view.h>

#include "core/interrupt.h"
#include "loading.h"
#include "messages.h"

namespace weft::python {
namespace {

using Ids = std::vector<int32_t>;

nb::object load_tokenizer(nb::handle model, const std::string& revision) {
  const std::string name = to_path(model);
  const auto on_progress = [](const hub::Progress&) {
    check_interrupt();
    return true;
  };
  const FileLog log;
  const auto load = [&] { return Tokenizer::from_pretrained(name, {revision, on_progress}); };
  return with_origin(nb::cast(without_gil(load)), log);
}

nb::object read_tokenizer(nb::handle path) {
  const std::string file = to_path(path);
  const FileLog log;
  FileLog::note("tokenizer.json", file);
  nb::dict options;
  options["alone"] = true;
  return with_origin(nb::cast(without_gil([&] { return Tokenizer::from_file(file); })), log,
                     options);
}

Encoding encode_input(const Tokenizer& self, std::string_view text,
                      std::optional<std::string_view> pair, bool add_special_tokens,
                      std::optional<int64_t> max_length) {
  return self.encode_input(text, pair, {add_special_tokens, max_length});
}

void bind_tokenizer_class(nb::module_& module) {
  const nb::call_guard<WithoutGil> released;
  nb::class_<Tokenizer>(module, "Tokenizer",
                        "Text to token ids and back: BPE, WordPiece or Unigram, as published.",
                        nb::dynamic_attr())
      .def_static("from_pretrained", load_tokenizer, "model"_a, nb::kw_only(),
                  "revision"_a = "main",
                  nb::sig("def from_pretrained(model: str | os.PathLike[str], *, revision: str = "
                          "'main') -> weft._core.Tokenizer"),
                  "From a folder or a Hugging Face name, as transformers' AutoTokenizer reads it.")
      .def_static("from_file", read_tokenizer, "path"_a,
                  nb::sig("def from_file(path: str | os.PathLike[str]) -> weft._core.Tokenizer"),
                  "From a tokenizer.json alone.")
      .def(
          "encode",
          [](const Tokenizer& self, std::string_view text, std::optional<std::string_view> pair,
             bool add_special_tokens, std::optional<int64_t> max_length) {
            return encode_input(self, text, pair, add_special_tokens, max_length).ids;
          },
          "text"_a, "text_pair"_a = nb::none(), nb::kw_only(), "add_special_tokens"_a = true,
          "max_length"_a = nb::none(), released,
          "The ids of a text, or of two as one input. `max_length` truncates, and keeps the "
          "special tokens.")
      .def("encode_input", encode_input, "text"_a, "text_pair"_a = nb::none(), nb::kw_only(),
           "add_special_tokens"_a = true, "max_length"_a = nb::none(), released,
           "As `encode`, with the type ids.")
      .def(
          "decode",
          [](const Tokenizer& self, const Ids& ids, bool skip) { return self.decode(ids, skip); },
          "ids"_a, "skip_special_tokens"_a = true, released,
          "The text of `ids`. Bytes that form no character become U+FFFD.")
      .def("token_to_id", &Tokenizer::token_to_id, "token"_a, "None for an unknown token.")
      .def("id_to_token", &Tokenizer::id_to_token, "id"_a, "None for an unknown id.")
      .def("special_token", &Tokenizer::special_token, "role"_a,
           "The token with a role such as \"pad_token\", or None.")
      .def(
          "apply_chat_template",
          [](const Tokenizer& self, const MessageDicts& messages, bool add_generation_prompt,
             const TemplateVariables& variables) {
            const TemplateOptions options{add_generation_prompt, to_json_text(variables)};
            const WithoutGil rendering;
            return self.apply_chat_template(from_dicts(messages), options);
          },
          "messages"_a, nb::kw_only(), "add_generation_prompt"_a = false,
          "variables"_a = nb::none(),
          "The text that the model reads for messages with a \"role\" and a \"content\". "
          "`variables` gives the template more, such as `tools`.")
      .def_prop_ro("vocab_size", &Tokenizer::vocab_size, "Added tokens included.")
      .def_prop_ro("model_max_length", &Tokenizer::model_max_length,
                   "The most ids that the model takes, if its files say.")
      .def_prop_ro("chat_template", &Tokenizer::chat_template, "Its Jinja source, or None.");
}

}  // namespace

void bind_tokenizer(nb::module_& module) {
  nb::class_<Encoding>(module, "Encoding", "What an encoder reads.")
      .def_ro("ids", &Encoding::ids, "The tokens.")
      .def_ro("type_ids", &Encoding::type_ids, "For each id, the text of a pair that it is from.");
  bind_tokenizer_class(module);
  nb::class_<DecodeStream>(module, "DecodeStream", "Decodes one id at a time, in whole characters.")
      .def(nb::init<Tokenizer, const Ids&, bool>(), "tokenizer"_a, "prompt"_a = Ids(),
           "skip_special_tokens"_a = true, "The text continues `prompt`, which is not returned.")
      .def("step", &DecodeStream::step, "id"_a,
           "The text that `id` completes; empty while later ids can still change it.")
      .def("finish", &DecodeStream::finish, "The text still held back, once no more ids follow.");
}

}  // namespace weft::python
