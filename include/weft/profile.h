#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace weft {

namespace plan {
class Profiler;
}

/// The totals of one kernel at one shape.
struct KernelProfile {
  std::string device;
  std::string kernel;  ///< Work that takes several dispatches names each of their kernels.
  std::string shape;
  uint64_t calls = 0;
  double seconds = 0;  ///< On the device.
  uint64_t bytes = 0;  ///< Of the elements read and written, each counted once a call.

  double bytes_per_s() const { return seconds > 0 ? static_cast<double>(bytes) / seconds : 0; }
};

/// Times every kernel that the process runs, on any device, until `stop` or its own end. Meanwhile
/// kernels run one at a time and each evaluation waits, so the program as a whole is slower.
class Profile {
 public:
  /// Throws ValueError if another profile is recording.
  Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile() { stop(); }

  /// Ends the recording, and keeps what it holds.
  void stop();

  /// The most time first.
  std::vector<KernelProfile> kernels() const;
  /// The same, for people.
  std::string table() const;

  /// Writes Chrome's JSON trace format, which Perfetto opens. It holds the first 250,000
  /// dispatches. Throws IoError.
  void write_trace(const std::filesystem::path& path) const;

 private:
  std::shared_ptr<plan::Profiler> profiler_;
};

}  // namespace weft
