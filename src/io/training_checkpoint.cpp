// What a training checkpoint holds. safetensors_arrays.cpp takes it to and from the disk.

#include <algorithm>

#include "core/format.h"
#include "core/parse.h"
#include "io/array_files.h"
#include "weft/random.h"

namespace weft::io {
namespace {

using optim::Optimizer;
using optim::Training;

constexpr uint64_t checkpoint_version = 1;
constexpr const char* version_key = "weft.checkpoint";
constexpr std::string_view user_prefix = "user.";

/// The model, an optimizer or the scaler.
struct Part {
  std::string name;
  /// Saved as metadata, and equal for any two parts that can take each other's state.
  std::string description;
  std::function<NamedArrays()> state;
  std::function<void(const NamedArrays&)> load;
};

template <class T>
Part part_of(std::string name, std::string description, const T& holder) {
  return {std::move(name), std::move(description), [&holder] { return holder.state_dict(); },
          [&holder](const NamedArrays& state) { holder.load_state_dict(state); }};
}

/// Such as "AdamW(weight, bias)". Moments are saved by number, so the order counts.
std::string describe(std::string_view operation, const Optimizer& optimizer,
                     const nn::Module& model) {
  const nn::Named<Variable> known = model.named_parameters();
  std::vector<std::string> names;
  for (const Variable& parameter : optimizer.parameters()) {
    const auto found =
        std::ranges::find(known, parameter, &std::pair<std::string, Variable>::second);
    if (found == known.end()) {
      fail<ValueError>("{}: parameter {} of {} is not the model's. Give a module that holds all.",
                       operation, names.size(), optimizer.kind());
    }
    names.push_back(found->first);
  }
  return weft::format("{}({})", optimizer.kind(), join(names));
}

std::vector<Part> parts_of(std::string_view operation, const Training& training) {
  if (is_tracing()) {
    fail<ValueError>("{}: a compiled function would do this only once. Call it outside.",
                     operation);
  }
  std::vector<Part> parts{part_of("model", "Module", training.model)};
  for (size_t i = 0; i < training.optimizers.size(); ++i) {
    const Optimizer& optimizer = training.optimizers[i];
    parts.push_back(part_of(weft::format("optimizer.{}", i),
                            describe(operation, optimizer, training.model), optimizer));
  }
  if (training.scaler) parts.push_back(part_of("scaler", "LossScaler", *training.scaler));
  return parts;
}

/// The entries whose keys start with `prefix`, without it.
template <class Entries>
Entries below(std::string_view prefix, const Entries& entries) {
  Entries found;
  for (const auto& [key, value] : entries) {
    if (key.starts_with(prefix)) found.insert(found.end(), {key.substr(prefix.size()), value});
  }
  return found;
}

/// A checkpoint's metadata, as it is read.
class SavedText {
 public:
  SavedText(std::string file, Metadata entries)
      : file_(std::move(file)), entries_(std::move(entries)) {
    if (!entries_.contains(version_key)) {
      fail<ValueError>(
          "load_checkpoint: {} is not a training checkpoint. For weights alone, use the model's "
          "load.",
          file_);
    }
    if (const uint64_t version = number(version_key); version != checkpoint_version) {
      fail<ValueError>("load_checkpoint: {} has version {}, and this Weft reads {}. Update Weft.",
                       file_, version, checkpoint_version);
    }
  }

  const std::string& text(const std::string& key) const {
    const auto found = entries_.find(key);
    if (found != entries_.end()) return found->second;
    fail<ValueError>("load_checkpoint: {} holds no {}. Load only what was saved.", file_, key);
  }

  uint64_t number(const std::string& key) const {
    if (const auto value = parse_integer<uint64_t>(text(key))) return *value;
    fail<ValueError>("load_checkpoint: {} is damaged: its {} is not a number.", file_, key);
  }

  void require(const Part& part) const {
    if (text(part.name) == part.description) return;
    fail<ValueError>(
        "load_checkpoint: {} in {} is {:.300}, and here it is {:.300}. Make it as it was made "
        "then, with its parameters in the same order.",
        part.name, file_, text(part.name), part.description);
  }

  Metadata users() const { return below(user_prefix, entries_); }

 private:
  std::string file_;
  Metadata entries_;
};

/// Each part loads whole or not at all, so only those before a failure need to be put back.
void load_all_or_none(const std::vector<Part>& parts, const NamedArrays& arrays) {
  std::vector<NamedArrays> earlier;
  try {
    for (const Part& part : parts) {
      NamedArrays state = part.state();
      part.load(below(part.name + ".", arrays));
      earlier.push_back(std::move(state));
    }
  } catch (...) {
    for (size_t i = 0; i < earlier.size(); ++i) parts[i].load(earlier[i]);
    throw;
  }
}

}  // namespace

FileLayout training_layout(const Training& training, const Metadata& metadata) {
  const random::State keys = random::get_state();
  Metadata text{{version_key, std::to_string(checkpoint_version)},
                {"random.seed", std::to_string(keys.seed)},
                {"random.drawn", std::to_string(keys.drawn)}};
  for (const auto& [key, value] : metadata) text[std::string(user_prefix) + key] = value;
  NamedArrays arrays;
  for (const Part& part : parts_of("save_checkpoint", training)) {
    text[part.name] = part.description;
    for (const auto& [key, value] : part.state()) arrays.emplace_back(part.name + "." + key, value);
  }
  return safetensors_layout(arrays, text);
}

Metadata resume_training(const Training& training, const Checkpoint& file,
                         const std::string& source) {
  const std::vector<Part> parts = parts_of("load_checkpoint", training);
  const SavedText saved(source, file.metadata());
  for (const Part& part : parts) saved.require(part);
  const random::State keys{saved.number("random.seed"), saved.number("random.drawn")};
  // By way of the CPU, which has every type that a file may hold.
  load_all_or_none(parts, upload_all(file, Device::open("cpu")));
  random::set_state(keys);
  return saved.users();
}

}  // namespace weft::io
