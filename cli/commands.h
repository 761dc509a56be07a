#pragma once

// The subcommands, once their arguments are parsed. Each returns the exit status, or throws.

#include <optional>
#include <string>
#include <vector>

#include "weft/generate.h"

namespace weft::cli {

/// As shells report a program that Ctrl-C ended.
inline constexpr int interrupted_status = 130;

inline Device open_device(const std::optional<std::string>& id) {
  return id ? Device::open(*id) : Device();
}

struct GenerateArguments {
  std::string model;
  std::string prompt;
  std::optional<std::string> device;
  std::optional<std::string> dtype;
  GenerateOptions options;
  bool json = false;
};
int run_generate(GenerateArguments arguments);

int run_devices(bool json);

struct BenchArguments {
  std::vector<std::string> names;
  std::optional<std::string> device;
  std::optional<std::string> save;
  bool json = false;
};
int run_bench(const BenchArguments& arguments);

}  // namespace weft::cli
