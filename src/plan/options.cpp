#include "plan/options.h"

#include <algorithm>
#include <array>

#include "core/format.h"
#include "core/os.h"
#include "core/parse.h"

namespace weft::plan {
namespace {

struct Switch {
  std::string_view name;
  bool Options::* member;
};

constexpr std::array<Switch, 8> switches{{{"fusion", &Options::fusion},
                                          {"merging", &Options::merging},
                                          {"reuse", &Options::reuse},
                                          {"overlap", &Options::overlap},
                                          {"plan_cache", &Options::plan_cache},
                                          {"tiles", &Options::tiles},
                                          {"subgroups", &Options::subgroups},
                                          {"tuning", &Options::tuning}}};

void disable(Options& options, std::string_view name) {
  // NOLINTNEXTLINE(readability-qualified-auto): only some libraries make this iterator a pointer.
  const auto found = std::ranges::find(switches, name, &Switch::name);
  if (found == switches.end()) {
    std::array<std::string, switches.size()> names;
    std::ranges::transform(switches, names.begin(), &Switch::name);
    fail<ValueError>("WEFT_DISABLE: there is no optimisation '{}'. Choose from {}.", name,
                     join(names));
  }
  options.*found->member = false;
}

}  // namespace

Options Options::from_environment() {
  Options options;
  options.check = parse_switch(os::environment("WEFT_VALIDATE"));
  const std::string list = os::environment("WEFT_DISABLE").value_or("");
  for (const std::string_view name : parse_list(list)) disable(options, name);
  if (const auto text = os::environment("WEFT_CANDIDATE")) {
    options.candidate = parse_integer<size_t>(*text);
    if (!options.candidate) {
      fail<ValueError>("WEFT_CANDIDATE is '{}'. Give a number from 0 up, or unset it.", *text);
    }
  }
  return options;
}

}  // namespace weft::plan
