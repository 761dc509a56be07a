#pragma once

// Branches and loops that the device runs. The host's own `if` and `for` run while the kernel is
// traced, and so specialise and unroll it.

#include <functional>

#include "weft/kernel/expr.h"

namespace weft::kernel {

using Statements = std::function<void()>;

/// `condition` is a bool.
void when(const Arg& condition, const Statements& then, const Statements& otherwise = {});
/// `body` gets each i32 of Python's `range(first, limit, step)`.
void loop(const Arg& first, const Arg& limit, const Arg& step,
          const std::function<void(Expr)>& body);
inline void loop(const Arg& first, const Arg& limit, const std::function<void(Expr)>& body) {
  loop(first, limit, Arg(1, first.place()), body);
}
void loop_while(const std::function<Expr()>& condition, const Statements& body,
                Place at = std::source_location::current());

/// Leaves the innermost loop.
void break_loop(Place at = std::source_location::current());
/// Goes on to its next round.
void continue_loop(Place at = std::source_location::current());
/// Ends this thread's work. A `return` would only leave the host's lambda.
void exit_thread(Place at = std::source_location::current());

}  // namespace weft::kernel
