// When a reduction or a matmul can join the job that is being fused. A job sums over one set of
// inner axes, and no sum may be computed more often than its node has elements.

#include <algorithm>

#include "plan/fuser.h"

namespace weft::plan {
namespace {

using kernels::AxisSet;
using kernels::Term;
using Kind = kernels::Job::Kind;

/// One group walks a whole row of a job with several stages. Rows longer than this, if they are too
/// few to fill a GPU, are better reduced alone, split over many groups.
constexpr int64_t long_row = 32768;
constexpr int64_t enough_rows = 64;
constexpr int max_reductions = 8;

// A matvec keeps these in registers: two products make a gate or a rotation.
constexpr size_t max_products = 4;
constexpr int64_t max_spread = 4;

int64_t row_length(const graph::Node& reduce) {
  return reduce.inputs[0]->shape.elements() / reduce.shape.elements();
}

bool must_reduce_alone(const graph::Node& reduce) {
  return row_length(reduce) > long_row && reduce.shape.elements() < enough_rows;
}

/// From an element of a matmul's result to the row of an operand that it sums over. `own` is the
/// result's axis that belongs to that operand.
graph::Layout operand_rows(const Shape& result, size_t own) {
  const size_t other = own == result.size() - 1 ? own - 1 : own + 1;
  Shape rows = result;
  rows[other] = 1;
  graph::Layout layout = graph::dense_layout(rows);
  layout.strides[other] = 0;
  return layout;
}

}  // namespace

/// Gives the job its inner axes: new ones if it stores a value a row, else those along which it
/// broadcasts the reduction.
bool Fuser::start_reduce(int node, RequestId first) {
  const int64_t length = row_length(graph_[node]);
  const AxisSet broadcast = domain_.still(requests_[first].place.layout);
  if (broadcast == 0 && domain_.shape().size() < Shape::capacity) {
    domain_.add_inner(length);
  } else if (broadcast != 0 && domain_.extent(broadcast) == length &&
             !must_reduce_alone(graph_[node])) {
    domain_.set_inner(broadcast);
  } else {
    return false;
  }
  kind_ = Kind::reduce;
  return true;
}

bool Fuser::fuse_reduce(int node, const std::vector<RequestId>& requests) {
  const bool is_first = kind_ == Kind::elementwise;
  if (reductions_ + static_cast<int>(requests.size()) > max_reductions) return false;
  if (must_reduce_alone(graph_[node]) && (!is_first || requests.size() > 1)) return false;
  const AxisSet broadcast = domain_.still(requests_[requests[0]].place.layout);
  for (const RequestId id : requests) {
    const Request& request = requests_[id];
    const AxisSet still = domain_.still(request.place.layout);
    const bool fits = kind_ == Kind::matvec
                          ? request.role == Role::matvec_input && (domain_.inner() & ~still) == 0
                      : is_first ? still == broadcast
                                 : kind_ == Kind::reduce && still == domain_.inner();
    if (!fits) return false;
  }
  if (is_first ? !start_reduce(node, requests[0])
               : domain_.extent(domain_.inner()) != row_length(graph_[node])) {
    return false;
  }
  for (const RequestId id : requests) {
    const Place row{graph_.input(node, 0), domain_.along_rows(requests_[id].place.layout)};
    const RequestId input =
        request(row, kind_ == Kind::matvec ? Role::matvec_input : Role::reduced);
    Term& term = requests_[id].term;
    term.kind = Term::Kind::reduce;
    term.reduction = graph_.as<graph::Reduce>(node)->op;
    term.args[0] = input;
    ++reductions_;
  }
  return true;
}

std::optional<Fuser::Product> Fuser::find_operands(int node, Domain::Handle layout) {
  const Shape& result = graph_[node].shape;
  std::array<Place, 2> operands;
  for (size_t side = 0; side < 2; ++side) {
    const auto rows =
        domain_.compose(layout, result, operand_rows(result, result.size() - 2 + side));
    if (!rows) return std::nullopt;
    operands.at(side) = through_views({graph_.input(node, side), domain_.along_rows(*rows)});
  }
  // The short operand goes on the left, so a matrix times a vector is a matvec too.
  const AxisSet left = domain_.moving(operands[0].layout);
  const AxisSet right = domain_.moving(operands[1].layout);
  const int64_t rows = domain_.extent(left & ~right & ~domain_.inner());
  const int64_t columns = domain_.extent(right & ~left & ~domain_.inner());
  if (rows > kernels::matvec_max_rows && columns <= kernels::matvec_max_rows) {
    std::swap(operands[0], operands[1]);
  }
  return Product{operands[0], operands[1]};
}

bool Fuser::fits_matvec(const std::vector<Product>& products) const {
  const Product& first = products[0];
  const AxisSet outer = ~domain_.inner();
  const AxisSet left = domain_.moving(first.left.layout) & outer;
  const AxisSet right = domain_.moving(first.right.layout) & outer;
  const AxisSet spread = domain_.still(first.left.layout) & ~right & outer;
  const bool alike = std::ranges::all_of(products, [&](const Product& product) {
    return product.left == first.left && (domain_.moving(product.right.layout) & outer) == right;
  });
  return alike && products.size() <= max_products && domain_.extent(spread) <= max_spread &&
         domain_.extent(left & ~right) <= kernels::matvec_max_rows;
}

bool Fuser::fuse_matmul(int node, const std::vector<RequestId>& requests) {
  const bool is_first = kind_ == Kind::elementwise;
  const int64_t depth = graph_[graph_.input(node, 0)].shape.back();
  if (!is_first && (kind_ != Kind::matvec || domain_.extent(domain_.inner()) != depth))
    return false;
  if (is_first && domain_.shape().size() == Shape::capacity) return false;
  int64_t sums = 0;
  for (const RequestId id : requests) {
    if (requests_[id].role != Role::stored) return false;
    sums += domain_.extent(domain_.moving(requests_[id].place.layout));
  }
  if (sums > graph_[node].shape.elements()) return false;

  const bool is_broadcast = domain_.still(requests_[requests[0]].place.layout) != 0;
  const Domain before = domain_;
  if (is_first) domain_.add_inner(depth);
  std::vector<Product> products = products_;
  for (const RequestId id : requests) {
    if (const auto product = find_operands(node, requests_[id].place.layout)) {
      products.push_back(*product);
    }
  }
  const bool found_all = products.size() == products_.size() + requests.size();
  const bool is_matvec = found_all && fits_matvec(products);
  if (!is_matvec && !(found_all && products.size() == 1 && !is_broadcast)) {
    domain_ = before;
    return false;
  }

  kind_ = is_matvec ? Kind::matvec : Kind::matmul;
  for (const RequestId id : requests) {
    const Product& product = products_.emplace_back(products[products_.size()]);
    const RequestId left =
        request(product.left, is_matvec ? Role::matvec_input : Role::matmul_operand);
    const RequestId right =
        request(product.right, is_matvec ? Role::matvec_weight : Role::matmul_operand);
    requests_[id].term.kind = Term::Kind::dot;
    requests_[id].term.args = {left, right, -1};
  }
  return true;
}

}  // namespace weft::plan
