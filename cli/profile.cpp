#include "weft/profile.h"

#include <cstdio>

#include "cli/commands.h"
#include "core/atomic_file.h"

namespace weft::cli {

int run_profiled(const ProfileArguments& arguments, const std::function<int()>& command) {
  if (!arguments.table && !arguments.trace) return command();
  const Profile profile;
  if (arguments.trace && !os::is_stream(*arguments.trace)) {
    const os::AtomicFile trial(*arguments.trace);  // a bad path fails before the work
  }
  const int status = command();
  if (arguments.table) std::fputs(profile.table().c_str(), stderr);
  if (arguments.trace) profile.write_trace(*arguments.trace);
  return status;
}

}  // namespace weft::cli
