#pragma once

#include <filesystem>
#include <string>

namespace weft::hub {

/// What the `HF_*` variables say, read as huggingface_hub reads them.
struct Settings {
  static Settings from_environment();

  std::string endpoint;
  std::filesystem::path cache;
  std::string token;
  bool offline = false;
  long metadata_timeout_seconds = 0;
  long download_timeout_seconds = 0;
};

}  // namespace weft::hub
