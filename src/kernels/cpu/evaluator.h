#pragma once

// Fused expressions, evaluated a strip at a time. Every kernel reads and writes through these.

#include <optional>
#include <span>
#include <vector>

#include "backend/cpu/strip_function.h"
#include "kernels/cpu/accessor.h"
#include "kernels/cpu/lanes.h"

namespace weft::kernels::cpu {

/// Computes some terms of a job in strips along some axes.
class Evaluator {
 public:
  /// See Accessor for `sideways`.
  Evaluator(const Job& job, std::span<const int> roots, const Axes& along,
            const Axes& sideways = {});

  /// Leaves the roots' strips in `frame`, which must hold the reduce and dot terms that they use.
  void run(Frame& frame, const Point& point, Range range) const;

 private:
  /// A term that comes from outside the expression: a load, a position or a scalar.
  struct Source {
    int term;
    Term::Kind kind;
    DType dtype;
    int scalar;
    std::optional<Accessor> accessor;
    int64_t most_lanes = strip_length;  ///< Fewer serve a function where they are all equal.

    void read(Frame& frame, const Point& point, Range range) const;
  };

  /// Some sources, and then one function for all the arithmetic that they allow. There is a further
  /// phase only where a load's index has to be computed first.
  struct Phase {
    std::vector<Source> sources;
    std::vector<int> arguments;
    std::vector<int> results;
    std::optional<backend::cpu::StripFunction> function;

    void compute(Frame& frame, int64_t count) const;
  };

  std::vector<Phase> phases_;
};

/// The terms that the stores use: their values, masks and indices.
std::vector<int> store_roots(const Job& job);

/// Computes and writes all the stores of a job, in strips along some axes.
class Writer {
 public:
  Writer(const Job& job, const Axes& along);

  void run(Frame& frame, const Point& point, Range range) const;

 private:
  struct Output {
    int value;
    int mask;
    Accessor accessor;
  };

  Evaluator evaluator_;
  std::vector<Output> outputs_;
};

}  // namespace weft::kernels::cpu
