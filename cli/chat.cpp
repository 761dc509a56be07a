#include "weft/chat.h"

#include <csignal>
#include <cstdio>

#include "cli/generate.h"
#include "cli/lines.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "core/os.h"

namespace weft::cli {
namespace {

/// The next line of standard input, as soon as it is whole; nothing at the end.
std::optional<std::string> read_message(LineReader& input, bool interactive) {
  std::signal(SIGINT, SIG_DFL);  // with no reply to stop, Ctrl-C ends the chat
  if (interactive) std::fputs("> ", stderr);
  auto line = input.next();
  if (interactive && std::feof(stdin) != 0) std::fputs("\n", stderr);
  return line;
}

/// Finds a template that is missing, or that refuses a system message, before the weights load.
void try_template(const ChatArguments& arguments) {
  const auto goes_on = [](const hub::Progress&) { return !interrupted(); };
  hub::Repository repository(arguments.model.name, {.on_progress = goes_on});
  repository.file("config.json");  // its absence tells best that this is no model
  std::vector<Message> messages = {{"user", "Hello"}};
  if (arguments.system) messages.insert(messages.begin(), {"system", *arguments.system});
  Tokenizer::from_pretrained(repository)
      .apply_chat_template(messages, {.add_generation_prompt = true});
}

void answer(Chat& chat, const LoadedModel& loaded, const std::string& message,
            const ChatArguments& arguments) {
  catch_interrupt();
  if (const int64_t forgotten = chat.make_room(message); forgotten > 0) {
    print_error(format("The model's context of {} tokens is full: forgot the oldest {}.",
                       loaded.model.info().context_length,
                       forgotten == 1 ? "turn" : format("{} turns", forgotten)));
  }
  print_generation(loaded, arguments.options, arguments.json, [&](GenerateOptions options) {
    return chat.reply(message, std::move(options));
  });
}

}  // namespace

int run_chat(const ChatArguments& arguments) {
  arguments.options.validate();
  catch_interrupt();
  try_template(arguments);
  const LoadedModel loaded = load_language_model(arguments.model);
  Chat chat(loaded.model, {.system = arguments.system});

  const bool interactive = os::stdin_is_terminal();
  LineReader input(stdin, "standard input");
  while (const auto message = read_message(input, interactive)) {
    try {
      if (!is_blank(*message)) answer(chat, loaded, *message, arguments);
    } catch (const ValueError& error) {
      if (!interactive) throw;
      print_error(error.what());  // a person can try again
    }
  }
  return 0;
}

}  // namespace weft::cli
