#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "plan/analysis.h"
#include "plan/domain.h"
#include "plan/step.h"

namespace weft::plan {

struct FusionLimits {
  bool enabled = true;
  size_t max_buffers = 8;
  uint64_t page_bytes = 0;
};

/// Builds one job by pulling producers into it, latest first. By the time a node's turn comes, all
/// that the job wants of it is known, so it is fused or loaded once and for all.
class Fuser {
 public:
  using RequestId = int;

  /// `shape` is what the job's stores run over. `root`, if any, is computed though it is stored.
  Fuser(Analysis& analysis, const FusionLimits& limits, const Shape& shape, int root = -1);

  /// Where the results go, if not densely. Call it first, while the domain is still that shape.
  void store_at(const graph::Layout& layout);

  /// Asks for a node of the job's shape.
  RequestId want(int node);

  struct Target {
    int node = 0;
    RequestId value = -1;
    RequestId mask = -1;
    RequestId index = -1;
    kernels::Access indexing = {};  ///< Its stride, bound and wrapping.
  };

  Step finish(const Target& target);
  /// The buffers that the job binds at most, so far.
  size_t bindings() const;

 private:
  /// Where in the job a value is wanted, which decides how often it would be computed.
  enum class Role : uint8_t { stored, reduced, matvec_input, matvec_weight, matmul_operand };

  struct Place {
    int node = 0;
    Domain::Handle layout = 0;

    friend bool operator==(const Place&, const Place&) = default;
  };

  struct Request {
    Place place;
    Role role = Role::stored;
    kernels::Term term = {};  ///< Its arguments, index and guards are requests until `finish`.
    int buffer_node = -1;
    Domain::Handle access = -1;
  };

  /// A matmul's operands as one of its requests sees them.
  struct Product {
    Place left;
    Place right;
  };

  Place through_views(Place place);
  RequestId request(Place place, Role role);
  void settle(int node, const std::vector<RequestId>& requests);
  void load(int node, const std::vector<RequestId>& requests);
  size_t bindings_for(int node) const;
  bool has_room(int node, size_t requests) const;
  bool suits(int node, Role role, bool exclusive) const;

  bool fuse(int node, const std::vector<RequestId>& requests, bool exclusive);
  void fuse_apply(int node, RequestId id);
  bool fuse_gather(int node, const std::vector<RequestId>& requests);
  bool fuse_pad(int node, const std::vector<RequestId>& requests);
  bool fuse_reduce(int node, const std::vector<RequestId>& requests);
  bool start_reduce(int node, RequestId first);
  bool fuse_matmul(int node, const std::vector<RequestId>& requests);
  std::optional<Product> find_operands(int node, Domain::Handle layout);
  bool fits_matvec(const std::vector<Product>& products) const;

  int add_term(Step& step, kernels::Term term) const;
  int widen(Step& step, int term, RequestId operand) const;
  void build_terms(Step& step);

  Analysis& analysis_;
  const Snapshot& graph_;
  FusionLimits limits_;
  int root_;
  Domain domain_;
  Domain::Handle dense_;
  Domain::Handle target_ = dense_;
  kernels::Job::Kind kind_ = kernels::Job::Kind::elementwise;

  std::vector<Request> requests_;
  std::map<int, std::vector<RequestId>> waiting_;
  std::vector<RequestId> settled_;
  std::vector<int> terms_;          ///< For each request, its term.
  std::map<int, int> uses_inside_;  ///< By consumers that no other job computes.
  std::set<int> loaded_;
  std::vector<Product> products_;
  int reductions_ = 0;
  int cost_ = 0;
};

}  // namespace weft::plan
