#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "weft/array.h"

namespace weft {

/// A place that holds an array: a parameter, a running mean, a cache. Copies share the place, and
/// threads may share one. A compiled function reads and writes it anew in every call.
class Variable {
 public:
  explicit Variable(Array value = {});

  Array get() const;
  void set(Array value) const;

  friend bool operator==(const Variable&, const Variable&) = default;

 private:
  friend struct Internals;
  struct Place;
  std::shared_ptr<Place> place_;
};

/// A function that is traced once for each set of shapes, types and device that it meets. Later
/// calls skip the function and queue its plan. Copies share the traces, and threads may share one.
///
/// Variables and the process's random keys are read afresh in every call. All else that the
/// function captures or does on the host counts only while it is traced. It cannot read the values
/// of its arguments, nor make arrays whose shape depends on them: that raises `ValueError`.
class CompiledFunction {
 public:
  using Function = std::function<std::vector<Array>(std::span<const Array>)>;

  explicit CompiledFunction(Function function);

  /// Queues the work, and does not wait for it. Inside another trace it just calls the function.
  std::vector<Array> operator()(std::span<const Array> arguments) const;
  template <std::same_as<Array>... Arrays>
  std::vector<Array> operator()(const Arrays&... arguments) const {
    return (*this)(std::vector<Array>{arguments...});
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// It traces nothing until the first call.
inline CompiledFunction compile(CompiledFunction::Function function) {
  return CompiledFunction(std::move(function));
}

/// Whether this thread is tracing a function.
bool is_tracing();

/// Ties the trace in progress, if there is one, to state on the host, such as a module's mode: the
/// function is traced again once `holds` returns false.
void trace_while(std::function<bool()> holds);

}  // namespace weft
