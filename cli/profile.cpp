#include "weft/profile.h"

#include <cstdio>

#include "cli/commands.h"

namespace weft::cli {

int run_profiled(const ProfileArguments& arguments, const std::function<int()>& command) {
  if (!arguments.table && !arguments.trace) return command();
  const Profile profile;
  // An empty trace first, so that a path that cannot be written fails before the work.
  if (arguments.trace) profile.write_trace(*arguments.trace);
  const int status = command();
  if (arguments.table) std::fputs(profile.table().c_str(), stderr);
  if (arguments.trace) profile.write_trace(*arguments.trace);
  return status;
}

}  // namespace weft::cli
