#pragma once

#include <array>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "kernels/choices.h"
#include "kernels/job.h"

namespace weft::kernels {

/// A word of the params that is filled at run time, from half `word % 2` of scalar `word / 2`.
struct ScalarParam {
  size_t param = 0;
  int word = 0;
};

/// A page of one of the job's buffers.
struct BufferPage {
  int buffer = 0;
  uint32_t page = 0;

  friend bool operator==(const BufferPage&, const BufferPage&) = default;
};

/// One dispatch, which waits for the one before it.
struct Launch {
  lang::Kernel kernel;  ///< Only the name is set when `host` is.
  backend::HostFunction host;
  std::array<uint32_t, 3> groups{1, 1, 1};
  std::vector<BufferPage> buffers;  ///< By binding.
  std::vector<uint32_t> params;
  std::vector<ScalarParam> scalars;
};

struct Lowering {
  std::vector<Launch> launches;
  /// The sizes of the extra buffers that it needs, which are numbered after the jobs' own.
  std::vector<uint64_t> scratch_bytes;
  Choice choice;
};

/// Picks and traces the kernels for one job, or for several matvecs that share their buffer and
/// scalar numbers.
Lowering lower(std::span<const Job> jobs, const backend::Capabilities& device,
               const Choices& choices = {});

std::string_view to_string(Job::Kind kind);

}  // namespace weft::kernels
