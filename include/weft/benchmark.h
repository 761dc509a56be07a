#pragma once

// Measures work on a device, and the device itself.

#include <functional>
#include <optional>
#include <string>

#include "weft/device.h"

namespace weft {

struct Timing {
  double seconds = 0;             ///< The median time of a call, on a device under load.
  double first_call_seconds = 0;  ///< From cold, compiling included.
};

/// Times `call`, which queues work on `device` (with `eval`, say) and need not wait for it. An idle
/// GPU lowers its clocks, so the calls first run untimed for `load_seconds`.
Timing benchmark(const Device& device, const std::function<void()>& call,
                 double load_seconds = 0.7);

struct Measurement {
  std::optional<double> value;  ///< Nothing if the device has no such thing to measure.
  std::string method;           ///< What was timed, at which size; or why nothing was.
};

struct DeviceBenchmark {
  /// Copies count the bytes read plus the bytes written.
  Measurement copy_bytes_per_s;
  Measurement texture_copy_bytes_per_s;
  Measurement upload_bytes_per_s;
  Measurement download_bytes_per_s;
  /// What `matmul` reaches, which is less than the hardware's peak.
  Measurement f32_flops;
  Measurement f16_flops;
  /// From submitting one small dispatch until the host sees that it is done.
  Measurement dispatch_seconds;
  /// What one more dispatch adds to a submission.
  Measurement queued_dispatch_seconds;
  Measurement buffer_creation_seconds;
  Measurement pipeline_creation_seconds;
};

/// Takes some seconds, at sizes that fit the device's limits and free memory. Other work on the
/// device lowers the figures.
DeviceBenchmark benchmark_device(const Device& device = {});

}  // namespace weft
