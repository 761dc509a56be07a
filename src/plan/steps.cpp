#include "plan/steps.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "core/format.h"

namespace weft::plan {
namespace {

using kernels::Job;
using kernels::Term;

/// Makes the steps that store one node.
class StepMaker {
 public:
  StepMaker(Analysis& analysis, const FusionLimits& limits, int number)
      : analysis_(analysis),
        graph_(analysis.graph()),
        limits_(limits),
        number_(number),
        node_(graph_[number]) {}

  std::vector<Step> operator()(const graph::Data& /*data*/) { return {}; }
  std::vector<Step> operator()(const graph::Result& /*result*/) { return {}; }

  template <class Fusable>
  std::vector<Step> operator()(const Fusable& /*primitive*/) {
    return {fuse(node_.shape, number_, [&](Fuser& fuser) {
      if (analysis_.is_reordered(number_)) fuser.store_at(analysis_.storage(number_));
      return Fuser::Target{.node = number_, .value = fuser.want(number_)};
    })};
  }

  std::vector<Step> operator()(const graph::Concat& concat) {
    std::vector<Step> steps;
    graph::Layout layout = graph::dense_layout(node_.shape);
    for (const graph::NodePtr& piece : node_.inputs) {
      if (piece->shape.elements() > 0) steps.push_back(copy(piece->number, layout, number_));
      layout.offset += piece->shape[concat.axis] * layout.strides[concat.axis];
    }
    return steps;
  }

  /// A copy of the target, which memory planning drops when it can, and then the writes.
  std::vector<Step> operator()(const graph::Scatter& scatter) {
    graph::Layout layout = graph::dense_layout(node_.shape);
    std::vector<Step> steps{copy(input(0), layout, number_)};
    const Shape& shape = graph_[input(2)].shape;
    if (shape.elements() == 0) return steps;

    const kernels::Access indexing{.index_stride = std::exchange(layout.strides[scatter.axis], 0),
                                   .index_bound = node_.shape[scatter.axis],
                                   .index_wraps = scatter.wraps};
    steps.push_back(fuse(shape, -1, [&](Fuser& fuser) {
      fuser.store_at(layout);
      return Fuser::Target{.node = number_,
                           .value = fuser.want(input(2)),
                           .mask = node_.inputs.size() > 3 ? fuser.want(input(3)) : -1,
                           .index = fuser.want(input(1)),
                           .indexing = indexing};
    }));
    return steps;
  }

  std::vector<Step> operator()(const graph::Sort& sort) {
    Step step = over_rows(Job::Kind::sort);
    step.jobs[0].keep = node_.shape.back();
    step.jobs[0].descending = sort.descending;
    return {step};
  }

  std::vector<Step> operator()(const graph::Scan& scan) {
    Step step = over_rows(Job::Kind::scan);
    step.jobs[0].scanned = scan.op;
    return {step};
  }

  std::vector<Step> operator()(const graph::Attention& attention) {
    using enum kernels::AttentionTerms::Axis;
    const Shape& queries = graph_[input(0)].shape;
    const Shape& values = graph_[input(2)].shape;
    Step step;
    Job& job = step.jobs.emplace_back(Job{.kind = Job::Kind::attention,
                                          .domain = {queries[0], queries[1], queries[2], queries[3],
                                                     values[2], queries[4], values[3]},
                                          .attention = attention});
    add_load(step, input(0), {batch, head, group, query, size});
    add_load(step, input(1), {batch, head, key, size});
    add_load(step, input(2), {batch, head, key, value_size});
    if (const int length = analysis_.base(input(3)); graph_.as<graph::Constant>(length)) {
      job.terms.push_back(
          {.kind = Term::Kind::scalar, .dtype = i32, .scalar = step.scalar_for(length)});
    } else {
      add_load(step, input(3), {});
    }
    if (node_.inputs.size() > 4) add_load(step, input(4), {batch, head, group, query, key});
    add_dense_store(step, {batch, query, head, group, value_size});
    job.fault_buffer = step.buffer_for(fault_record);
    return {step};
  }

  /// Copies into the seeded results, which memory planning drops when it can, and then the kernel.
  std::vector<Step> operator()(const graph::Call& call) {
    const kernels::OpaqueCall& kernel = *call.kernel;
    std::vector<Step> steps;
    Step step{.opaque = call.kernel};
    size_t next = 0;
    while (std::cmp_less(next, kernel.reads)) {
      step.buffers.push_back(analysis_.store_densely(input(next++)));
    }
    int result = number_;
    for (const kernels::OpaqueCall::Result& each : kernel.results) {
      step.buffers.push_back(++result);
      if (!each.is_seeded) continue;
      const int seed = input(next++);
      if (each.shape.elements() == 0) continue;
      steps.push_back(copy(seed, graph::dense_layout(graph_[seed].shape), result));
    }
    while (next < node_.inputs.size()) step.scalars.push_back(host_number(input(next++)));
    if (std::ranges::count(kernel.buffers, kernel.fault_buffer(), &kernels::BufferPage::buffer)) {
      step.buffers.push_back(fault_record);
    }
    steps.push_back(std::move(step));
    return steps;
  }

 private:
  int input(size_t which) const { return graph_.input(number_, which); }

  int host_number(int node) const {
    if (graph_.as<graph::Constant>(analysis_.base(node))) return analysis_.base(node);
    fail<ValueError>("eval: a kernel's scalar is on the device. Pass it as an array.");
  }

  /// A Fuser keeps a binding for each value that it may yet have to load, though most of those end
  /// up fused. So the first try has no such limit, and stands if what it does load fits.
  Step fuse(const Shape& shape, int root, const std::function<Fuser::Target(Fuser&)>& ask) {
    const size_t stores = analysis_.stores_so_far();
    FusionLimits generous = limits_;
    generous.max_buffers = std::numeric_limits<size_t>::max();
    Fuser hopeful(analysis_, generous, shape, root);
    Step step = hopeful.finish(ask(hopeful));
    if (hopeful.bindings() <= limits_.max_buffers) return step;

    analysis_.undo_stores(stores);
    Fuser careful(analysis_, limits_, shape, root);
    return careful.finish(ask(careful));
  }

  Step copy(int source, const graph::Layout& to, int target) {
    return fuse(graph_[source].shape, -1, [&](Fuser& fuser) {
      fuser.store_at(to);
      return Fuser::Target{.node = target, .value = fuser.want(source)};
    });
  }

  /// `axes` gives the domain's axis for each of the array's.
  static kernels::Access access(Step& step, const Analysis::Location& place, const Shape& axes) {
    const Shape& domain = step.jobs[0].domain;
    kernels::Access result{step.buffer_for(place.node), place.layout.offset,
                           Shape::filled(domain.size(), 0)};
    for (size_t i = 0; i < axes.size(); ++i) {
      if (domain[axes[i]] > 1) result.strides[axes[i]] = place.layout.strides[i];
    }
    return result;
  }

  void add_load(Step& step, int node, const Shape& axes) {
    Term term{.dtype = graph_[node].dtype, .access = access(step, analysis_.locate(node), axes)};
    term.varies = kernels::strided_axes(term.access.strides);
    step.jobs[0].terms.push_back(term);
  }

  void add_dense_store(Step& step, const Shape& axes) const {
    const Analysis::Location result{number_, graph::dense_layout(node_.shape)};
    step.jobs[0].stores.push_back({.value = 0, .access = access(step, result, axes)});
  }

  Step over_rows(Job::Kind kind) {
    const Shape& shape = graph_[input(0)].shape;
    Shape axes;
    while (axes.size() < shape.size()) axes.push_back(static_cast<int64_t>(axes.size()));
    Step step;
    step.jobs.push_back({.kind = kind, .domain = shape, .inner = 1U << (shape.size() - 1)});
    add_load(step, input(0), axes);
    add_dense_store(step, axes);
    return step;
  }

  Analysis& analysis_;
  const Snapshot& graph_;
  const FusionLimits& limits_;
  int number_;
  const graph::Node& node_;
};

}  // namespace

std::vector<Step> fuse_steps(Analysis& analysis, const FusionLimits& limits) {
  // Latest first: making a node's steps marks what they load, and that always comes earlier.
  std::vector<Step> steps;
  for (int number = analysis.graph().size(); number-- > 0;) {
    if (!analysis[number].stored || analysis.graph()[number].shape.elements() == 0) continue;
    if (const Shape& shape = analysis.graph()[number].shape;
        shape.elements() > graph::max_elements) {
      fail<ValueError>(
          "eval: a view of shape {} would have to be stored, and an array holds at most {} "
          "elements. Work on it in pieces.",
          shape, graph::max_elements);
    }
    std::vector<Step> own =
        std::visit(StepMaker(analysis, limits, number), analysis.graph()[number].primitive);
    std::move(own.rbegin(), own.rend(), std::back_inserter(steps));
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace weft::plan
