#include "io/download.h"

#include <chrono>
#include <fstream>
#include <thread>
#include <utility>

#include "core/format.h"
#include "io/files.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;

class PartialFile {
 public:
  explicit PartialFile(fs::path path)
      : path_(std::move(path)), size_(is_file(path_) ? fs::file_size(path_) : 0) {
    stream_.open(path_, std::ios::binary | std::ios::app);
    check();
  }

  uint64_t size() const { return size_; }

  void append(std::string_view bytes) {
    stream_.write(bytes.data(), static_cast<std::streamsize>(bytes.size())).flush();
    check();
    size_ += bytes.size();
  }

  void clear() {
    fs::resize_file(path_, 0);
    size_ = 0;
  }

  void move_to(const fs::path& target) {
    stream_.close();
    check();
    fs::rename(path_, target);
  }

 private:
  void check() const {
    if (!stream_) {
      fail<IoError>("Cannot write {}. Check its permissions and the free space.", path_.string());
    }
  }

  fs::path path_;
  uint64_t size_;
  std::ofstream stream_;
};

void check_free_space(const Download& download, uint64_t needed) {
  std::error_code unknown;
  const fs::path folder = download.target.parent_path();
  const fs::space_info space = fs::space(folder, unknown);
  // Some network file systems report no capacity at all.
  if (!unknown && space.capacity > 0 && space.available < needed) {
    fail<IoError>("{} needs {}, and {} has {} free. Make room, or point HF_HOME elsewhere.",
                  download.url, format_bytes(needed), folder.string(),
                  format_bytes(space.available));
  }
}

/// A server may ignore a range and send the whole file.
void align_with(const http::Response& response, const Download& download, PartialFile& file) {
  constexpr long partial_content = 206;
  if (response.status != partial_content) {
    file.clear();
  } else if (!response.header("content-range")
                  .starts_with(weft::format("bytes {}-", file.size()))) {
    file.clear();
    fail<IoError>("{} sent another range than was asked for. Try again.", download.url);
  }
}

http::Response fetch_rest(http::Client& client, const Download& download, PartialFile& file) {
  const auto report = [&] {
    if (file.size() < download.size) download.on_progress(file.size());
  };
  bool aligned = false;
  const auto store = [&](const http::Response& response, std::string_view bytes) {
    if (!std::exchange(aligned, true)) align_with(response, download, file);
    if (file.size() + bytes.size() > download.size) {
      file.clear();
      fail<IoError>("{} sent more than the {} bytes that it announced. Try again.", download.url,
                    download.size);
    }
    file.append(bytes);
    report();
  };
  return client.send({.url = download.url,
                      .timeout_seconds = download.timeout_seconds,
                      .first_byte = file.size(),
                      .on_body = store,
                      .on_tick = report});
}

}  // namespace

void download_file(http::Client& client, const Download& download) {
  constexpr long range_refused = 416;
  PartialFile file(fs::path(download.target) += ".incomplete");
  if (file.size() > download.size) file.clear();
  check_free_space(download, download.size - file.size());

  Retries retries;
  uint64_t furthest = file.size();
  while (file.size() < download.size) {
    const http::Response response = fetch_rest(client, download, file);
    if (file.size() > furthest) {
      furthest = file.size();
      retries = {};
    }
    if (file.size() == download.size) break;
    if (response.status == range_refused) file.clear();
    const bool may_improve =
        response.succeeded() || response.is_transient() || response.status == range_refused;
    if (!may_improve || !retries.pause()) {
      fail<IoError>("The download of {} stopped at {} of {} bytes ({}). Run again to resume it.",
                    download.url, file.size(), download.size,
                    response.succeeded() ? "the server sent no more" : response.describe());
    }
  }
  file.move_to(download.target);
}

bool Retries::pause() {
  constexpr int most = 4;
  constexpr std::chrono::milliseconds first_pause(250);
  if (used_ == most) return false;
  std::this_thread::sleep_for(first_pause * (1 << used_++));
  return true;
}

}  // namespace weft::io
