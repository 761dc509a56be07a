// Lets the Python tests drive the hub client: `fetch MODEL REVISION FILE CANCEL_AT`.
// An empty FILE means the whole model. The download is cancelled once a file has CANCEL_AT bytes,
// unless that is 0. Prints a line for each progress report, then the path.

#include <cstdio>
#include <string>

#include "core/format.h"
#include "weft/hub.h"

int main(int argc, char** argv) try {
  if (argc != 5) throw weft::ValueError("usage: fetch MODEL REVISION FILE CANCEL_AT");
  const std::string model = argv[1];
  const std::string file = argv[3];
  const uint64_t cancel_at = std::stoull(argv[4]);
  const auto report = [&](const weft::hub::Progress& progress) {
    std::puts(weft::format("{} {} {}", progress.file, progress.done, progress.total).c_str());
    std::fflush(stdout);
    return cancel_at == 0 || progress.done < cancel_at;
  };
  const weft::hub::Options options{.revision = argv[2], .on_progress = report};
  const auto path = file.empty() ? weft::hub::download(model, options)
                                 : weft::hub::Repository(model, options).file(file);
  std::puts(path.string().c_str());
  return 0;
} catch (const weft::Error& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
