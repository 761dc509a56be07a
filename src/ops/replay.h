#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "graph/node.h"
#include "plan/storage.h"

namespace weft::ops {

/// Lets a host that cannot wait run a function that reads values, such as `nonzero`. An attempt
/// ends at a read that has not arrived. The next starts afresh, and gets the earlier reads again in
/// their order, so the function must make the same ones.
class Replay {
 public:
  void attempt(const std::function<void()>& function);

  /// Starts a read of `node`, unless an earlier attempt has.
  static std::shared_ptr<plan::Download> read(const graph::NodePtr& node);

 private:
  std::vector<std::shared_ptr<plan::Download>> reads_;
  size_t next_ = 0;
};

}  // namespace weft::ops
