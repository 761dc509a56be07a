#pragma once

// A job is what the planner asks of one kernel: a fused expression over a box of coordinates (its
// domain). Arrays appear only as strided accesses to the job's buffers.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/scalar_ops.h"
#include "weft/shape.h"

namespace weft::kernels {

/// `sum` to `min` keep the type; a NaN wins `max` and `min`, which on bool are "any" and "all".
/// `argmax` and `argmin` give the i32 position of the first winner, NaN winning here too.
enum class ReduceOp : uint8_t { sum, prod, max, min, argmax, argmin };

/// A set of axes of the domain, one bit each.
using AxisSet = uint32_t;

constexpr bool contains(AxisSet axes, size_t axis) { return (axes >> axis & 1) != 0; }

/// Holds where the `position` term is in [0, bound).
struct Guard {
  int position = -1;
  int64_t bound = 0;

  friend bool operator==(const Guard&, const Guard&) = default;
};

/// Element `offset + Σ coordinate[axis] * strides[axis]` of a buffer. Strides may be 0 or negative.
struct Access {
  int buffer = -1;
  int64_t offset = 0;
  Shape strides;

  /// For gather and scatter: a term of any integer type, which adds `index * index_stride`. It must
  /// be in [0, index_bound), after `index_bound` is added to a negative one if `index_wraps`. If it
  /// is not, a load gives 0, a store does nothing, and the job's fault record is set.
  int index = -1;
  int64_t index_stride = 0;
  int64_t index_bound = 0;
  bool index_wraps = false;

  /// For a load with padding, which has no index: it gives 0, and reads nothing, unless every guard
  /// holds. Its element number is then below `length`.
  std::vector<Guard> guards = {};
  int64_t length = 0;

  friend bool operator==(const Access&, const Access&) = default;
};

/// One value of the expression, as a function of the coordinates. Terms refer to earlier terms.
struct Term {
  enum class Kind : uint8_t {
    load,      ///< The element at `access`.
    position,  ///< The i32 that `access` would use as its element number.
    scalar,    ///< The job's run-time scalar number `scalar`.
    apply,     ///< `op` of `args`.
    reduce,    ///< `reduction` of `args[0]` over the job's inner axes.
    dot,       ///< The sum of `args[0] * args[1]` over the inner axes, in this term's compute type.
  };

  Kind kind = Kind::load;
  DType dtype = f32;
  ScalarOp op = ScalarOp::cast;
  ReduceOp reduction = ReduceOp::sum;
  std::array<int, 3> args{-1, -1, -1};
  int scalar = -1;
  Access access;
  AxisSet varies = 0;  ///< The axes along which the value changes.

  friend bool operator==(const Term&, const Term&) = default;
};

/// Writes term `value`, whose type is the buffer's, wherever the bool term `mask` holds (if any).
struct Store {
  int value = -1;
  int mask = -1;
  Access access;
};

struct Attention {
  float scale = 1;
  bool causal = false;
  /// Causal query i sees the keys up to `key length - queries + i`, not those up to i.
  bool queries_are_newest = false;
  int64_t window = 0;  ///< A causal query sees only this many keys; 0 for all.
};

/// No domain is empty, no buffer has 2^31 elements, and no element is written twice.
struct Job {
  enum class Kind : uint8_t {
    /// No reduce or dot terms, and no inner axes.
    elementwise,
    /// One or more reduce terms, which may build on each other (softmax, norms). Either all stores
    /// vary along every inner axis, or none along any. A reduce term may vary along no axis that
    /// its argument does not.
    reduce,
    /// Exactly one dot term; see MatmulAxes. No reduce terms.
    matmul,
    /// A matmul of at most `matvec_max_rows` rows. It may have several dot terms, which share
    /// `args[0]`; that may build on reduce terms (a norm); and there may be `spread` axes.
    matvec,
    /// See AttentionTerms.
    attention,
    /// The domain is (rows..., length) and term 0 a load. The one store gets, for each row, the i32
    /// positions of the first `keep` elements in stable order, NaN being largest and -0 equal to 0.
    /// It is dense: row r starts at `r * keep`.
    sort,
    /// The domain is (rows..., length) and term 0 a load. The one store, which is dense, gets the
    /// running `scanned` along each row.
    scan,
  };

  Kind kind = Kind::elementwise;
  Shape domain;
  AxisSet inner = 0;  ///< The axes that are reduced; flattened in order, they give argmax's result.
  std::vector<Term> terms;
  std::vector<Store> stores;

  Attention attention;
  int64_t keep = 0;
  bool descending = false;
  ReduceOp scanned = ReduceOp::sum;  ///< Or `prod`.

  /// The buffer of the Fault that indexed accesses report to; -1 if there are none.
  int fault_buffer = -1;
};

inline constexpr int64_t matvec_max_rows = 8;

/// The first index that was out of range in a run. A kernel claims it by setting `kind` atomically,
/// and then fills in the rest.
struct Fault {
  // NOLINTNEXTLINE(performance-enum-size): kernels write it as a word.
  enum Kind : uint32_t { none, load, store, key_length, custom };
  uint32_t kind = none;
  uint32_t bound = 0;
  int64_t index = 0;
  /// For a user's kernel: which access it was; see kernels/fault_sites.h.
  uint32_t table = 0;
  uint32_t site = 0;
};

/// The roles of the axes of a matmul or matvec job, apart from the inner ones. `args[0]` of a dot
/// varies only along batch, rows and inner, and `args[1]` only along batch, columns and inner. Any
/// of the sets may be empty, or hold several axes, which are flattened in order.
struct MatmulAxes {
  AxisSet batch = 0;
  AxisSet rows = 0;
  AxisSet columns = 0;
  AxisSet spread = 0;  ///< Only the stores vary along these: one sum serves several outputs.
};
MatmulAxes matmul_axes(const Job& job);

/// An attention job's domain is (batch, kv heads, group, queries, keys, size, value size), where
/// `group` counts the query heads of one kv head. Its terms are plain loads or scalars, in this
/// order; its one store ignores `value` and has the type of the query.
struct AttentionTerms {
  enum Axis : uint8_t { batch, head, group, query, key, size, value_size };
  static constexpr int queries = 0;
  static constexpr int keys = 1;
  static constexpr int values = 2;
  /// One i32. Outside [0, keys] it is a Fault::key_length, and is clamped. The keys and values past
  /// it may hold anything, NaN included.
  static constexpr int key_length = 3;
  /// Present if there is a fifth term. A bool, or a float that is added to the scores.
  static constexpr int mask = 4;
};

/// The product of the domain's sizes along `axes`.
int64_t extent(const Shape& domain, AxisSet axes);
inline int64_t extent(const Job& job, AxisSet axes) { return extent(job.domain, axes); }
/// Every axis of the domain.
AxisSet all_axes(const Job& job);
/// The axes with a stride that is not 0.
AxisSet strided_axes(const Shape& strides);

/// The load that `term` depends on which covers most of the domain; null if it needs none.
const Term* main_load(const Job& job, int term);

struct ElementRange {
  int64_t lowest = 0;
  int64_t highest = 0;
};
/// Bounds on the elements that an access touches over `domain`.
ElementRange element_range(const Access& access, const Shape& domain);

/// Calls `visit` with the access of each load, position and store.
template <class JobType, class Visit>
void for_each_access(JobType& job, const Visit& visit) {
  for (auto& term : job.terms) {
    if (term.kind == Term::Kind::load || term.kind == Term::Kind::position) visit(term.access);
  }
  for (auto& store : job.stores) visit(store.access);
}

/// Bytes that are equal exactly when two jobs are.
std::string identity(const Job& job);

}  // namespace weft::kernels
