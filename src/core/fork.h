#pragma once

namespace weft::os {

/// Has `handler` called in the child after each fork, on systems that fork. Threads do not follow
/// a fork, so it should do no more than set flags.
void on_fork(void (*handler)());

/// A forked child that exits then runs none of the exit handlers that exist now, where the C
/// library allows it. A driver's would wait for threads that the child does not have.
void spare_children_earlier_exit_handlers();

}  // namespace weft::os
