#include "weft/chat.h"

#include "generation.h"
#include "messages.h"

namespace weft::python {

using ChatObject = Exclusive<Chat>;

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

}  // namespace weft::python
