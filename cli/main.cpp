// The command line. CLI11 is slow to compile, so this is the only file that sees it.

#include <CLI/CLI.hpp>
#include <charconv>
#include <exception>
#include <new>
#include <span>
#include <sstream>
#include <utility>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/system.h"
#include "core/writing.h"

namespace weft::cli {
namespace {

constexpr int usage_status = 2;

/// CLI11 alone would take "" for an option that was left out.
CLI::Option* add_text(CLI::App& command, const std::string& name,
                      std::optional<std::string>& target, const std::string& help) {
  const auto read = [&target](const std::string& text) { target = text; };
  return command.add_option_function<std::string>(name, read, help);
}

void add_path(CLI::App& command, const std::string& name, std::optional<std::string>& target,
              const std::string& help) {
  add_text(command, name, target, help)->type_name("FILE");
}

void add_device_option(CLI::App& command, std::optional<std::string>& device) {
  add_text(command, "--device", device,
           "cpu, vulkan[:N] or webgpu[:N]. Default: WEFT_DEVICE, else the best GPU, else cpu");
}

/// CLI11 alone would read "010" as octal and "" as 0.
template <class Integer, class Target>
CLI::Option* add_integer(CLI::App& command, const std::string& name, Target& target,
                         const std::string& help) {
  const auto read = [name, &target](const std::string& text) {
    Integer value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end) {
      throw CLI::ValidationError(name, '"' + text + "\" is not a decimal integer in its range");
    }
    target = value;
  };
  return command.add_option_function<std::string>(name, read, help)->type_name("INT");
}

/// CLI11 alone would take "" for an option that was left out.
void add_real(CLI::App& command, const std::string& name, std::optional<double>& target,
              const std::string& help) {
  command.add_option(name, target, help)->check(CLI::Number.description(""));
}

void add_model(CLI::App& command, ModelArguments& model) {
  command.add_option("MODEL", model.name, "A folder or a Hugging Face name")->required();
  add_device_option(command, model.device);
  add_text(command, "--dtype", model.dtype, "f32, f16 or bf16. Default: the checkpoint's");
  add_text(command, "--quantize", model.quantize,
           "int8 or int4: smaller and faster weights, a little less exact")
      ->default_str(model.quantize.value_or(""));
}

void add_sampling(CLI::App& command, GenerateOptions& options) {
  add_integer<int64_t>(command, "--max-tokens", options.max_tokens, "The most tokens to generate")
      ->default_str(std::to_string(options.max_tokens));
  add_real(command, "--temperature", options.temperature,
           "0 is greedy. Default: what the model recommends, else 0");
  add_integer<int64_t>(command, "--top-k", options.top_k, "Sample from the K likeliest tokens");
  add_real(command, "--top-p", options.top_p,
           "Sample from the likeliest tokens that hold this much probability");
  add_real(command, "--repetition-penalty", options.repetition_penalty,
           "Above 1, discourages tokens that the text has. Default: the model's, else 1");
  add_integer<uint64_t>(command, "--seed", options.seed, "Makes sampling repeatable");
  command
      .add_option_function<std::string>(
          "--stop", [&options](const std::string& text) { options.stop.push_back(text); },
          "End just before this text. May be repeated")
      ->trigger_on_parse();
  command.add_flag("--ignore-eos", options.ignore_eos, "Go on past the end-of-text token");
}

CLI::App* add_generate(CLI::App& app, GenerateArguments& arguments) {
  CLI::App* command = app.add_subcommand("generate", "Continue a text with a language model");
  add_model(*command, arguments.model);
  command->add_option("PROMPT", arguments.prompt, "The text to continue")->required();
  add_sampling(*command, arguments.options);
  command->add_flag("--json", arguments.json, "Print the text, tokens and rates as JSON");
  return command;
}

CLI::App* add_chat(CLI::App& app, ChatArguments& arguments) {
  CLI::App* command = app.add_subcommand("chat", "Talk with a language model, one turn a line");
  add_model(*command, arguments.model);
  add_text(*command, "--system", arguments.system,
           "The system message. Default: the template's own, if it has one");
  add_sampling(*command, arguments.options);
  command->add_flag("--json", arguments.json, "Print each reply as a line of JSON");
  return command;
}

CLI::App* add_quantize(CLI::App& app, QuantizeArguments& arguments) {
  CLI::App* command = app.add_subcommand("quantize", "Save a language model with smaller weights");
  add_model(*command, arguments.model);
  command->add_option("FOLDER", arguments.folder, "A new folder for the result")->required();
  command->add_flag("--json", arguments.json, "Print JSON");
  return command;
}

void add_batch(CLI::App& command, BatchArguments& arguments, const std::string& name,
               const std::string& help) {
  add_model(command, arguments.model);
  command.add_option(name, arguments.inputs, help);
  add_path(command, "--file", arguments.file, "Read more inputs, one a line. - is standard input");
  add_integer<int64_t>(command, "--batch-size", arguments.batch_size, "Inputs to run at once")
      ->default_str(std::to_string(arguments.batch_size));
  command.add_flag("--json", arguments.json, "Print JSON");
}

CLI::App* add_embed(CLI::App& app, EmbedArguments& arguments) {
  CLI::App* command = app.add_subcommand("embed", "Turn texts into vectors");
  add_batch(*command, arguments.batch, "TEXT", "The texts");
  add_path(*command, "-o,--output", arguments.output, "Write the vectors to this .npy file");
  return command;
}

CLI::App* add_classify(CLI::App& app, ClassifyArguments& arguments) {
  CLI::App* command = app.add_subcommand("classify", "Label images or texts");
  add_batch(*command, arguments.batch, "INPUT", "JPEG or PNG files, or texts for a text model");
  add_integer<int64_t>(*command, "--top-k", arguments.top_k, "The most labels for each input")
      ->default_str(std::to_string(arguments.top_k));
  return command;
}

CLI::App* add_run(CLI::App& app, RunArguments& arguments) {
  CLI::App* command = app.add_subcommand("run", "Run an exported model on .npy files");
  command->add_option("FILE", arguments.file, "A file that weft.export wrote")->required();
  CLI::Option* inputs =
      command->add_option("INPUT", arguments.inputs, "A .npy file for each input, or NAME=FILE");
  CLI::Option* outputs =
      command->add_option("-o,--output", arguments.outputs,
                          "A .npy file for the next output, or NAME=FILE. Default: print them all");
  outputs->type_name("FILE")->allow_extra_args(false);
  command->add_flag("--info", arguments.info, "List the inputs and outputs, and run nothing")
      ->excludes(inputs, outputs);
  add_device_option(*command, arguments.device);
  command->add_flag("--json", arguments.json, "Print names, types and shapes as JSON");
  return command;
}

CLI::App* add_devices(CLI::App& app, DevicesArguments& arguments) {
  CLI::App* command = app.add_subcommand("devices", "List the devices, best first");
  add_text(*command, "DEVICE", arguments.device,
           "Show all about one: an id, an index or a part of a name");
  command->add_flag("-v,--verbose", arguments.verbose, "Show all about each");
  command->add_option("--want", arguments.wanted, "Features to look for, such as f16,subgroups")
      ->delimiter(',')
      ->allow_extra_args(false);
  command->add_flag("--json", arguments.json, "Print JSON");
  return command;
}

CLI::App* add_bench(CLI::App& app, BenchArguments& arguments) {
  CLI::App* command = app.add_subcommand("bench", "Time Weft's kernels, or the device itself");
  command->add_option("NAME", arguments.names,
                      "Cases, such as matmul_f16; groups, such as matmul; or device, for its "
                      "bandwidths, FLOP/s and latencies");
  add_device_option(*command, arguments.device);
  command->add_flag("--json", arguments.json, "Print JSON");
  return command;
}

CLI::App* add_tune(CLI::App& app, TuneArguments& arguments) {
  CLI::App* command = app.add_subcommand("tune", "Find and store a GPU's fastest kernels");
  add_model(*command, arguments.model);
  command->get_option("MODEL")->required(false)->description(
      "A folder or a Hugging Face name. Default: common matmuls and convolutions, in f16");
  command->add_flag("--json", arguments.json, "Print JSON");
  return command;
}

CLI::App* add_selftest(CLI::App& app, SelftestArguments& arguments) {
  CLI::App* command = app.add_subcommand("selftest", "Check that a device computes correctly");
  add_device_option(*command, arguments.device);
  command->add_flag("--json", arguments.json, "Print JSON");
  return command;
}

/// The program itself too, which has options of its own.
std::vector<CLI::App*> all_commands(CLI::App& app) {
  std::vector<CLI::App*> commands = app.get_subcommands({});
  commands.push_back(&app);
  return commands;
}

/// They may stand before the command's name or after it.
void add_profile_options(CLI::App& app, ProfileArguments& arguments) {
  for (CLI::App* command : all_commands(app)) {
    command->add_flag("--profile", arguments.table, "Print time and bandwidth by kernel to stderr");
    add_path(*command, "--trace", arguments.trace, "Write a trace of the kernels, for Perfetto");
  }
}

/// CLI11 alone would split the text "[a, b]" in two, and give "{}", "%%" and "++" meanings too. So
/// they pass through it behind a mark, which each option takes off. So does all that follows "--".
void parse_verbatim(CLI::App& app, int argc, char** argv) {
  static constexpr char mark = '\x01';
  for (CLI::App* command : all_commands(app)) {
    for (CLI::Option* option : command->get_options()) {
      option->transform(
          [](const std::string& word) { return word.substr(word[0] == mark ? 1 : 0); });
    }
  }
  std::vector<std::string> words;
  bool past_options = false;
  for (const std::string word : std::span(argv, static_cast<size_t>(argc)).subspan(1)) {
    if (word == "--" && !std::exchange(past_options, true)) continue;
    const bool special =
        word[0] == '[' || word[0] == mark || word == "{}" || word == "%%" || word == "++";
    words.push_back(special || past_options ? mark + word : word);
  }
  app.parse(std::vector(words.rbegin(), words.rend()));
}

struct Command {
  const CLI::App* parser;
  std::function<int()> run;
};

template <class Arguments>
Command add_command(CLI::App& app, CLI::App* (*add)(CLI::App&, Arguments&),
                    int (*run)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  return {add(app, *arguments), [arguments, run] { return run(*arguments); }};
}

int run_command(const Command& command) {
  try {
    return command.run();
  } catch (const Cancelled&) {
    return interrupted_status;
  }
}

int run(int argc, char** argv) {
  CLI::App app("Arrays and language models on any GPU.", "weft");
  argv = app.ensure_utf8(argv);
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(0, 1);

  const std::array commands{
      add_command(app, add_generate, run_generate), add_command(app, add_chat, run_chat),
      add_command(app, add_quantize, run_quantize), add_command(app, add_embed, run_embed),
      add_command(app, add_classify, run_classify), add_command(app, add_run, run_exported),
      add_command(app, add_devices, run_devices),   add_command(app, add_bench, run_bench),
      add_command(app, add_tune, run_tune),         add_command(app, add_selftest, run_selftest),
  };
  ProfileArguments profile_arguments;
  add_profile_options(app, profile_arguments);

  try {
    parse_verbatim(app, argc, argv);
  } catch (const CLI::Success& help_or_version) {
    std::ostringstream text;
    const int status = app.exit(help_or_version, text);
    print(text.str());
    return status;
  } catch (const CLI::ParseError& error) {
    print_error(std::string(error.what()) + ". See --help.");
    return usage_status;
  }
  for (const Command& command : commands) {
    if (!command.parser->parsed()) continue;
    return run_profiled(profile_arguments, [&] { return run_command(command); });
  }
  std::fputs(app.help().c_str(), stderr);
  return usage_status;
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
  using namespace weft::cli;
  weft::os::reserve_standard_streams();
  weft::os::use_utf8_streams();
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    print_error("The host is out of memory. Close other programs, or try a smaller model.");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return failure_status;
}
