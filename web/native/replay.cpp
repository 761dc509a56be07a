// A call that reads values is made again as each read arrives.

#include "ops/replay.h"

#include "native/bridge.h"

namespace weft::web {
namespace {

struct ReplayedCall {
  NativeFunction function;
  Values arguments;
  ops::Replay replay = {};
};

Value start_replayed(Values& a) {
  const NativeFunction function = find_native(a[0].as<std::string>());
  return handle(std::make_shared<ReplayedCall>(function, list_of(a[1])));
}

Value attempt_replayed(Values& a) {
  auto& call = unwrap<ReplayedCall>(a[0]);
  Values arguments = call.arguments;
  Value result;
  call.replay.attempt([&] { result = call.function(arguments); });
  return result;
}

const Natives replay_natives{{"replay.new", start_replayed}, {"replay.attempt", attempt_replayed}};

}  // namespace
}  // namespace weft::web
