#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "io/files.h"
#include "io/npy.h"
#include "weft/export.h"
#include "weft/ops/creation.h"
#include "weft/print.h"

namespace weft::cli {
namespace {

using Entries = std::vector<ExportSignature::Entry>;

std::vector<JsonObject> describe_entries(const Entries& entries) {
  std::vector<JsonObject> objects;
  for (const auto& [name, shape, dtype] : entries) {
    objects.emplace_back()
        .add("name", name)
        .add("dtype", to_string(dtype))
        .add("shape", std::vector(shape.begin(), shape.end()));
  }
  return objects;
}

void print_signatures(const std::vector<ExportSignature>& signatures, bool as_json) {
  std::vector<JsonObject> objects;
  for (const ExportSignature& signature : signatures) {
    if (!as_json) print(to_string(signature) + "\n");
    objects.emplace_back()
        .add("inputs", describe_entries(signature.inputs))
        .add("outputs", describe_entries(signature.outputs));
  }
  if (as_json) print(JsonObject().add("signatures", objects));
}

/// The file of each entry, or "". A word is NAME=FILE, or else the file of the first entry left.
std::vector<std::string> assign_files(const std::vector<std::string>& words, const Entries& entries,
                                      std::string_view role) {
  std::vector<std::string> names;
  for (const auto& entry : entries) names.push_back(entry.name);
  const auto refuse = [&](const std::string& word, std::string_view problem) {
    fail<ValueError>("run: \"{}\" {}. The {}s are: {}.", word, problem, role,
                     names.empty() ? "none" : join(names));
  };
  std::vector<std::string> files(names.size());
  std::vector<std::string> unnamed;
  for (const std::string& word : words) {
    const auto name =
        std::ranges::find_if(names, [&](auto& each) { return word.starts_with(each + "="); });
    if (word.empty() || word.ends_with('=')) refuse(word, "names no file");
    if (name != names.end()) {
      std::string& file = files[name - names.begin()];
      if (!file.empty()) refuse(*name, "is given twice");
      file = word.substr(name->size() + 1);
    } else if (word.find('=') < word.find_first_of("/\\") && !io::is_file(word)) {
      refuse(word, "starts with an unknown name");
    } else {
      unnamed.push_back(word);
    }
  }
  for (const std::string& word : unnamed) {
    const auto free = std::ranges::find(files, "");
    if (free == files.end()) refuse(word, "is one file too many");
    *free = word;
  }
  return files;
}

void check_output_files(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    if (file.empty()) continue;
    if (std::ranges::count(files, file) > 1) {
      fail<ValueError>("run: two outputs would go to {}. Give each a file of its own.", file);
    }
    check_npy_output(file);
  }
}

Array read_input(const std::string& file, const ExportedFunction& function, size_t place) try {
  const auto [dtype, shape, bytes] = io::read_npy(file);
  // A type that the device lacks fits no signature, and the function says so best.
  const Device& device = function.device();
  Array array =
      from_bytes(bytes, shape, dtype, device.supports(dtype) ? device : Device::open("cpu"));
  const auto some_take = [&](DType type) {
    return std::ranges::any_of(function.signatures(), [&](const ExportSignature& signature) {
      return signature.inputs[place].dtype == type;
    });
  };
  // NumPy has no bf16.
  return dtype == f32 && some_take(bf16) && !some_take(f32) ? astype(array, bf16) : array;
} catch (const TypeError& error) {
  const auto& [name, shape, dtype] = function.signatures()[0].inputs[place];
  fail<TypeError>("{} The input \"{}\" takes {} {}.", error.what(), name, dtype, shape);
}

}  // namespace

int run_exported(const RunArguments& arguments) {
  const std::vector<ExportSignature> signatures = exported_signatures(arguments.file);
  if (arguments.info) {
    print_signatures(signatures, arguments.json);
    return 0;
  }
  const auto& [takes, gives] = signatures[0];
  const std::vector<std::string> input_files = assign_files(arguments.inputs, takes, "input");
  const std::vector<std::string> output_files = assign_files(arguments.outputs, gives, "output");
  check_output_files(output_files);

  const ExportedFunction function = load_exported(arguments.file, open_device(arguments.device));
  NamedArrays inputs;
  for (size_t i = 0; i < takes.size(); ++i) {
    if (input_files[i].empty()) continue;
    inputs.emplace_back(takes[i].name, read_input(input_files[i], function, i));
  }
  const NamedArrays outputs = function.run(inputs);

  // All are read first, so that a fault on the device leaves no file behind.
  std::vector<PendingRead> reads;
  for (const auto& [name, array] : outputs) reads.emplace_back(array.read_async()).bytes();
  Entries shown;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [name, array] = outputs[i];
    shown.push_back({name, array.shape(), array.dtype()});
    if (!output_files[i].empty()) {
      io::write_npy(output_files[i], reads[i].bytes(), array.dtype(), array.shape());
    } else if (arguments.outputs.empty() && !arguments.json) {
      print(weft::format("{}: {} {}\n{}\n", name, array.dtype(), array.shape(), to_string(array)));
    }
  }
  if (arguments.json) {
    print(
        JsonObject().add("device", function.device().id()).add("outputs", describe_entries(shown)));
  }
  return 0;
}

}  // namespace weft::cli
