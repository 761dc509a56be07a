#include "io/download.h"

#include <cerrno>
#include <fstream>
#include <utility>

#include "core/format.h"
#include "core/log.h"
#include "core/parse.h"
#include "core/writing.h"
#include "io/files.h"
#include "io/retries.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;

class PartialFile {
 public:
  explicit PartialFile(fs::path path) : path_(std::move(path)) {
    if (!fs::is_regular_file(fs::symlink_status(path_))) fs::remove_all(path_);
    stream_.open(path_, std::ios::binary | std::ios::app);
    check(stream_.good());
    size_ = fs::file_size(path_);
  }

  const fs::path& path() const { return path_; }
  uint64_t size() const { return size_; }

  void append(std::string_view bytes) {
    check(stream_.write(bytes.data(), static_cast<std::streamsize>(bytes.size())).flush().good());
    size_ += bytes.size();
  }

  void cut_to(uint64_t size) {
    fs::resize_file(path_, size);
    size_ = size;
  }

  void move_to(const fs::path& target) {
    stream_.close();
    check(stream_.good() && os::send_to_disk(path_));
    if (fs::is_directory(fs::symlink_status(target))) fs::remove_all(target);
    if (const std::error_code error = os::replace_file(path_, target)) {
      throw fs::filesystem_error("rename", target, error);
    }
  }

 private:
  void check(bool succeeded) const {
    if (succeeded) return;
    const std::string reason = std::generic_category().message(errno);
    fail<IoError>("Cannot write {}: {}. Put that right, and run again to resume the download.",
                  path_.string(), reason);
  }

  fs::path path_;
  uint64_t size_ = 0;
  std::ofstream stream_;
};

/// Where in the file a body belongs. A server may ignore a range, or round it down.
std::optional<uint64_t> first_byte_of(const http::Response& response) {
  if (response.status != http::partial_content) return 0;
  constexpr std::string_view unit = "bytes ";
  const std::string range = response.header("content-range");
  if (!range.starts_with(unit)) return std::nullopt;
  return parse_integer<uint64_t>(range.substr(unit.size(), range.find('-') - unit.size()));
}

class Downloader {
 public:
  Downloader(http::Client& client, const Download& download)
      : client_(client),
        download_(download),
        size_(download.facts.size),
        file_(partial_path(download.target)) {}

  void run() {
    if (size_ && file_.size() > *size_) file_.cut_to(0);
    check_free_space();
    do {
      fill();
    } while (!passes_checksum());
    file_.move_to(download_.target);
  }

 private:
  void check_free_space() const {
    const uint64_t needed = size_ ? *size_ - file_.size() : 0;
    const fs::path folder = download_.target.parent_path();
    std::error_code unknown;
    const fs::space_info space = fs::space(folder, unknown);
    // Some network file systems report no capacity at all.
    if (!unknown && space.capacity > 0 && space.available < needed) {
      fail<IoError>("{} needs {}, and {} has {} free. Make room, or point HF_HOME elsewhere.",
                    download_.url, format_bytes(needed), folder.string(),
                    format_bytes(space.available));
    }
  }

  /// Only new ground restores the tries, so a server that starts over each time is given up.
  void fill() {
    Retries retries;
    for (uint64_t furthest = file_.size(); file_.size() != size_;) {
      const http::Response response = fetch_rest();
      if (size_ ? file_.size() == *size_ : response.succeeded()) return;
      if (file_.size() > furthest) {
        furthest = file_.size();
        retries = {};
      }
      const bool is_range_refused = response.status == http::range_refused;
      if (is_range_refused) file_.cut_to(0);
      const bool may_improve = response.succeeded() || response.is_transient() || is_range_refused;
      if (!may_improve || !retries.pause(response, [this] { report(); })) give_up(response);
    }
  }

  http::Response fetch_rest() {
    std::string fault;
    bool is_first_part = true;
    const auto store = [&](const http::Response& response, std::string_view bytes) {
      if (std::exchange(is_first_part, false) && !align_with(response)) {
        fault = "the server sent another range than was asked for";
      } else if (size_ && file_.size() + bytes.size() > *size_) {
        fault = "the server sent more than it announced";
      } else {
        file_.append(bytes);
        report();
      }
      return fault.empty();
    };
    http::Response response = client_.send({.url = download_.url,
                                            .timeout_seconds = download_.timeout_seconds,
                                            .first_byte = file_.size(),
                                            .on_body = store,
                                            .on_tick = [this] { report(); }});
    if (!fault.empty()) {
      file_.cut_to(0);
      response.failure = fault;
    }
    return response;
  }

  bool align_with(const http::Response& response) {
    const auto first = first_byte_of(response);
    if (!first || *first > file_.size()) return false;
    file_.cut_to(*first);
    return true;
  }

  /// On a mismatch it empties the file for another try.
  bool passes_checksum() {
    constexpr int most_mismatches = 3;
    const auto& checksum = download_.facts.checksum;
    if (!checksum) return true;
    const std::string found = checksum->measure(file_.path());
    if (found == checksum->expected) return true;

    const bool is_repeated = std::exchange(last_mismatch_, found) == found;
    if (is_repeated && !checksum->is_certain) {
      log(LogLevel::warning,
          weft::format("The ETag of {} is not its checksum. Two downloads agree, so it is kept.",
                       download_.url));
      return true;
    }
    file_.cut_to(0);
    if (is_repeated || ++mismatches_ == most_mismatches) {
      fail<IoError>(
          "{} keeps arriving damaged: its checksum is {}, not {}. Check any proxy or mirror.",
          download_.url, found, checksum->expected);
    }
    return false;
  }

  void report() const {
    if (file_.size() != size_) download_.on_progress(file_.size());
  }

  [[noreturn]] void give_up(const http::Response& response) const {
    const auto wait = wait_asked_by(response);
    fail<IoError>("The download of {} stopped at {}{} bytes ({}). Run again{} to resume it.",
                  download_.url, file_.size(), size_ ? weft::format(" of {}", *size_) : "",
                  response.succeeded() ? "the server sent no more" : response.describe(),
                  wait ? weft::format(" in {} s", wait->count()) : "");
  }

  http::Client& client_;
  const Download& download_;
  std::optional<uint64_t> size_;
  PartialFile file_;
  std::string last_mismatch_;
  int mismatches_ = 0;
};

}  // namespace

bool FileFacts::hold_for(const fs::path& path) const {
  return is_file(path) && (!size || fs::file_size(path) == *size) &&
         (!checksum || checksum->matches(path));
}

fs::path partial_path(fs::path target) { return target += ".incomplete"; }

void download_file(http::Client& client, const Download& download) {
  Downloader(client, download).run();
}

}  // namespace weft::io
