#pragma once

// The subcommands, once their arguments are parsed. Each returns the exit status, or throws.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/json_object.h"
#include "weft/generate.h"

namespace weft::cli {

inline constexpr int failure_status = 1;
/// As shells report a program that Ctrl-C ended.
inline constexpr int interrupted_status = 130;

inline Device open_device(const std::optional<std::string>& id) {
  return id ? Device::open(*id) : Device();
}

struct ModelArguments {
  std::string name;
  std::optional<std::string> device;
  std::optional<std::string> dtype;
  std::optional<std::string> quantize;
};

struct QuantizeArguments {
  ModelArguments model = {.quantize = "int8"};
  std::string folder;
  bool json = false;
};
int run_quantize(const QuantizeArguments& arguments);

struct GenerateArguments {
  ModelArguments model;
  std::string prompt;
  GenerateOptions options;
  bool json = false;
};
int run_generate(const GenerateArguments& arguments);

struct ChatArguments {
  ModelArguments model;
  std::optional<std::string> system;
  GenerateOptions options = {.max_tokens = 1024};
  bool json = false;
};
int run_chat(const ChatArguments& arguments);

struct BatchArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
  std::optional<std::string> file;
  int64_t batch_size = 32;
  bool json = false;
};

struct EmbedArguments {
  BatchArguments batch;
  std::optional<std::string> output;
};
int run_embed(const EmbedArguments& arguments);

struct ClassifyArguments {
  BatchArguments batch;
  int64_t top_k = 5;
};
int run_classify(const ClassifyArguments& arguments);

struct RunArguments {
  std::string file;
  std::vector<std::string> inputs;   ///< Each is FILE or NAME=FILE.
  std::vector<std::string> outputs;  ///< The same.
  std::optional<std::string> device;
  bool info = false;
  bool json = false;
};
int run_exported(const RunArguments& arguments);

struct DevicesArguments {
  std::optional<std::string> device;
  std::vector<std::string> wanted;
  bool verbose = false;
  bool json = false;

  bool detailed() const { return verbose || device.has_value(); }
};
int run_devices(const DevicesArguments& arguments);
/// What `weft devices DEVICE` says about an open device.
JsonObject describe_device(const Device& device);
void print_device_details(const Device& device);

struct BenchArguments {
  std::vector<std::string> names;
  std::optional<std::string> device;
  bool json = false;
};
int run_bench(const BenchArguments& arguments);

struct TuneArguments {
  ModelArguments model;  ///< With no name, for common work.
  bool json = false;
};
int run_tune(const TuneArguments& arguments);

struct SelftestArguments {
  std::optional<std::string> device;
  bool json = false;
};
int run_selftest(const SelftestArguments& arguments);

struct ProfileArguments {
  bool table = false;
  std::optional<std::string> trace;
};
/// Runs `command`, under a profile if one is asked for.
int run_profiled(const ProfileArguments& arguments, const std::function<int()>& command);

}  // namespace weft::cli
