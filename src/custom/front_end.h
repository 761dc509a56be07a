#pragma once

// What the kernel languages of Python and JavaScript need besides the public one.

#include <string_view>
#include <utility>
#include <vector>

#include "weft/kernel/expr.h"

namespace weft::kernel {

/// The names that `detail::call` takes, each with its number of arguments.
std::vector<std::pair<std::string_view, int>> functions();

// Branches and loops without callbacks. Each `begin` needs its `end_block`, unless an exception
// ends the trace.

void begin_when(const Arg& condition);
/// Ends the block of a `begin_when`, and begins that of the other threads.
void begin_otherwise(Place at = std::source_location::current());
/// Gives the counter.
Expr begin_loop(const Arg& first, const Arg& limit, const Arg& step);
/// A loop that only `break_loop` or `exit_thread` ends.
void begin_endless_loop(Place at = std::source_location::current());
void end_block(Place at = std::source_location::current());

}  // namespace weft::kernel
