// The walk, and the rules for elementwise nodes. The rules for sums are in fuser_sums.cpp.

#include "plan/fuser.h"

#include <algorithm>
#include <utility>

#include "kernels/pages.h"

namespace weft::plan {
namespace {

using kernels::Term;

// Bounds on a kernel's size, and so on the time that a driver takes to compile it.
constexpr size_t max_requests = 160;
constexpr int max_cost = 500;
/// A longer run of views is stored on the way, or each of its users would walk all of it.
constexpr int max_views = 64;
/// The result, the fault record and a kernel's scratch.
constexpr size_t reserved_buffers = 3;

Shape with_an_axis(const Shape& shape) { return shape.empty() ? Shape{1} : shape; }

}  // namespace

Fuser::Fuser(Analysis& analysis, const FusionLimits& limits, const Shape& shape, int root)
    : analysis_(analysis),
      graph_(analysis.graph()),
      limits_(limits),
      root_(root),
      domain_(with_an_axis(shape)),
      dense_(domain_.add(graph::dense_layout(domain_.shape()))) {}

void Fuser::store_at(const graph::Layout& layout) { target_ = domain_.add(layout); }

Fuser::RequestId Fuser::want(int node) {
  if (node == root_) {
    requests_.push_back({.place = {node, dense_}});
    waiting_[node].push_back(0);
    return 0;
  }
  ++uses_inside_[analysis_.base(node)];
  return request({node, dense_}, Role::stored);
}

/// Stops at a view that is stored, or whose layout cannot be composed and so must be.
Fuser::Place Fuser::through_views(Place place) {
  for (int passed = 0; passed < max_views && !analysis_[place.node].stored; ++passed) {
    const auto* view = graph_.as<graph::View>(place.node);
    if (view == nullptr) break;
    const auto layout = domain_.compose(place.layout, graph_[place.node].shape, view->layout);
    if (!layout) break;
    place = {graph_.input(place.node, 0), *layout};
  }
  return place;
}

Fuser::RequestId Fuser::request(Place place, Role role) {
  place = through_views(place);
  std::vector<RequestId>& others = waiting_[place.node];
  for (const RequestId id : others) {
    if (requests_[id].place == place && requests_[id].role == role) return id;
  }
  others.push_back(static_cast<RequestId>(requests_.size()));
  requests_.push_back({place, role});
  return others.back();
}

void Fuser::settle(int node, const std::vector<RequestId>& requests) {
  for (const RequestId id : requests) {
    requests_[id].term.dtype = graph_[node].dtype;
    settled_.push_back(id);
  }
  const Analysis::Facts& facts = analysis_[node];
  if (analysis_.is_generated(node)) {
    const bool is_iota = graph_.as<graph::Iota>(node) != nullptr;
    for (const RequestId id : requests) {
      requests_[id].term.kind = is_iota ? Term::Kind::position : Term::Kind::scalar;
      if (is_iota) requests_[id].access = requests_[id].place.layout;
    }
    return;
  }
  // Each matvec repeats the little work on an input that only matvecs read.
  const bool feeds_matvecs = facts.matvec_uses == facts.uses && kind_ == kernels::Job::Kind::matvec;
  const bool exclusive = node == root_ || uses_inside_[node] == facts.uses || feeds_matvecs;
  const bool may_fuse =
      node == root_ || (limits_.enabled && !facts.stored &&
                        (exclusive || analysis_.is_cheap(node)) && has_room(node, requests.size()));
  if (!may_fuse || !fuse(node, requests, exclusive)) {
    load(node, requests);
  } else if (exclusive) {
    for (const graph::NodePtr& input : graph_[node].inputs) {
      ++uses_inside_[analysis_.base(input->number)];
    }
  }
}

void Fuser::load(int node, const std::vector<RequestId>& requests) {
  analysis_.store(node);
  loaded_.insert(node);
  for (const RequestId id : requests) {
    requests_[id].buffer_node = node;
    requests_[id].access = requests_[id].place.layout;
    if (!analysis_.is_reordered(node)) continue;
    const auto access =
        domain_.compose(requests_[id].place.layout, graph_[node].shape, analysis_.storage(node));
    if (access) {
      requests_[id].access = *access;
    } else {
      analysis_.reject_order(node);
    }
  }
}

/// A job is cut into parts if it must be, and a part of an array then straddles two pages at most.
size_t Fuser::bindings_for(int node) const {
  const int source = analysis_.base(node);
  if (!analysis_.decodes(source) || analysis_[source].stored) {
    return std::min(2U, kernels::page_count(graph_[source].bytes(), limits_.page_bytes));
  }
  size_t bindings = 0;
  for (const graph::NodePtr& input : graph_[source].inputs) {
    if (!analysis_.is_generated(analysis_.base(input->number)))
      bindings += bindings_for(input->number);
  }
  return bindings;
}

size_t Fuser::bindings() const {
  size_t buffers = reserved_buffers;
  for (const int loaded : loaded_) buffers += bindings_for(loaded);
  return buffers;
}

/// Counts as if everything that is still waiting will be loaded.
bool Fuser::has_room(int node, size_t requests) const {
  if (analysis_.decodes(node)) return true;  // its inputs were counted with it
  const auto& inputs = graph_[node].inputs;
  const bool loads_input = graph_.as<graph::Gather>(node) || graph_.as<graph::Pad>(node);
  size_t buffers = bindings();
  for (const auto& [waiting, ids] : waiting_) {
    if (!analysis_.is_generated(waiting)) buffers += bindings_for(waiting);
  }
  for (const graph::NodePtr& input : inputs) {
    const int source = input->number;
    const bool is_counted = analysis_.is_generated(source) || waiting_.contains(source);
    if (loads_input || !is_counted) buffers += bindings_for(source);
  }
  return buffers <= limits_.max_buffers && cost_ <= max_cost &&
         requests_.size() + requests * inputs.size() <= max_requests;
}

bool Fuser::suits(int node, Role role, bool exclusive) const {
  if (analysis_.is_cheap(node)) return true;
  const Analysis::Facts& facts = analysis_[node];
  switch (role) {
    // Every tile of the result would compute it again.
    case Role::matmul_operand: return false;
    // Every group does, which pays for a norm, but not for what could end the matmul before.
    case Role::matvec_input: return exclusive && (facts.follows_reduce || !facts.follows_matmul);
    default: return exclusive;
  }
}

bool Fuser::fuse(int node, const std::vector<RequestId>& requests, bool exclusive) {
  if (graph_.as<graph::Matmul>(node)) return fuse_matmul(node, requests);
  if (graph_.as<graph::Reduce>(node)) return fuse_reduce(node, requests);
  const bool suits_all = std::ranges::all_of(
      requests, [&](RequestId id) { return suits(node, requests_[id].role, exclusive); });
  if (!suits_all) return false;
  if (graph_.as<graph::Gather>(node)) return fuse_gather(node, requests);
  if (graph_.as<graph::Pad>(node)) return fuse_pad(node, requests);
  // A view comes here only as the root, to be copied.
  if (!graph_.as<graph::Apply>(node) && !(graph_.as<graph::View>(node) && node == root_))
    return false;
  for (const RequestId id : requests) fuse_apply(node, id);
  return true;
}

void Fuser::fuse_apply(int node, RequestId id) {
  Term term{.kind = Term::Kind::apply, .dtype = graph_[node].dtype};
  Domain::Handle layout = requests_[id].place.layout;
  if (const auto* view = graph_.as<graph::View>(node)) {
    layout = domain_.compose(layout, graph_[node].shape, view->layout).value();
  } else {
    term.op = graph_.as<graph::Apply>(node)->op;
  }
  for (size_t i = 0; i < graph_[node].inputs.size(); ++i) {
    term.args.at(i) = request({graph_.input(node, i), layout}, requests_[id].role);
  }
  cost_ += kernels::cost(term.op);
  requests_[id].term = term;
}

bool Fuser::fuse_gather(int node, const std::vector<RequestId>& requests) {
  const auto& gather = *graph_.as<graph::Gather>(node);
  Analysis::Location source = analysis_.locate(graph_.input(node, 0));
  const int64_t index_stride = std::exchange(source.layout.strides[gather.axis], 0);
  for (const RequestId id : requests) {
    const auto access =
        domain_.compose(requests_[id].place.layout, graph_[node].shape, source.layout);
    if (!access) return false;
    requests_[id].access = *access;
  }
  loaded_.insert(source.node);
  for (const RequestId id : requests) {
    const RequestId index =
        request({graph_.input(node, 1), requests_[id].place.layout}, requests_[id].role);
    requests_[id].buffer_node = source.node;
    requests_[id].term.access = {.index = index,
                                 .index_stride = index_stride,
                                 .index_bound = graph_[graph_.input(node, 0)].shape[gather.axis],
                                 .index_wraps = gather.wraps};
  }
  return true;
}

/// A load of the source, guarded by its coordinate along each padded axis.
bool Fuser::fuse_pad(int node, const std::vector<RequestId>& requests) {
  const Shape& before = graph_.as<graph::Pad>(node)->before;
  const Shape& padded = graph_[node].shape;
  const Shape& unpadded = graph_[graph_.input(node, 0)].shape;
  const auto follow = [&](RequestId id, graph::Layout layout) {
    for (size_t axis = 0; axis < padded.size(); ++axis) {
      layout.offset -= before[axis] * layout.strides[axis];
    }
    return domain_.compose(requests_[id].place.layout, padded, layout);
  };
  const Analysis::Location source = analysis_.locate(graph_.input(node, 0));
  std::vector<Request> loads;
  std::vector<Request> coordinates;
  for (const RequestId id : requests) {
    const auto access = follow(id, source.layout);
    if (!access) return false;
    Request& load = loads.emplace_back(requests_[id]);
    load.buffer_node = source.node;
    load.access = *access;
    load.term.access.length = graph_[source.node].shape.elements();
    for (size_t axis = 0; axis < padded.size(); ++axis) {
      if (padded[axis] == unpadded[axis]) continue;
      graph::Layout along{Shape::filled(padded.size(), 0)};
      along.strides[axis] = 1;
      const auto coordinate = follow(id, along);
      if (!coordinate) return false;
      const auto number = static_cast<RequestId>(requests_.size() + coordinates.size());
      load.term.access.guards.push_back({number, unpadded[axis]});
      coordinates.push_back(
          {.term = {.kind = Term::Kind::position, .dtype = i32}, .access = *coordinate});
    }
  }
  loaded_.insert(source.node);
  for (size_t i = 0; i < requests.size(); ++i) requests_[requests[i]] = loads[i];
  for (const Request& coordinate : coordinates) {
    settled_.push_back(static_cast<RequestId>(requests_.size()));
    requests_.push_back(coordinate);
  }
  return true;
}

}  // namespace weft::plan
