#pragma once

#include <filesystem>
#include <string>

#include "io/http.h"

namespace weft::hub {

/// What the `HF_*` variables say, read as huggingface_hub reads them.
struct Settings {
  static Settings from_environment();

  std::string endpoint;  ///< Without any password, so it may be printed.
  std::filesystem::path cache;
  io::http::Credentials credentials;
  bool makes_links = true;
  bool offline = false;
  long metadata_timeout_seconds = 0;
  long download_timeout_seconds = 0;
};

}  // namespace weft::hub
