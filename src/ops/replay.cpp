#include "ops/replay.h"

#include <utility>

#include "plan/engine.h"

namespace weft::ops {
namespace {

thread_local Replay* current_replay = nullptr;

}  // namespace

void Replay::attempt(const std::function<void()>& function) {
  struct Restore {
    Replay* outer;
    ~Restore() { current_replay = outer; }
  };
  const Restore restore{std::exchange(current_replay, this)};
  next_ = 0;
  function();
}

std::shared_ptr<plan::Download> Replay::read(const graph::NodePtr& node) {
  Replay* const replay = current_replay;
  if (replay == nullptr) return node->engine->download(node);
  if (replay->next_ == replay->reads_.size())
    replay->reads_.push_back(node->engine->download(node));
  return replay->reads_[replay->next_++];
}

}  // namespace weft::ops
