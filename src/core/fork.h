#pragma once

namespace weft::os {

/// Has `handler` called in the child after each fork, on systems that fork. Threads do not follow
/// a fork, so it should do no more than set flags.
void on_fork(void (*handler)());

}  // namespace weft::os
