#include "plan/snapshot.h"

#include <atomic>
#include <utility>

#include "kernels/opaque.h"

namespace weft::plan {
namespace {

struct AddAttributes {
  Key& key;

  void operator()(const graph::View& view) const {
    key.add(view.layout.strides, view.layout.offset);
  }
  void operator()(const graph::Pad& pad) const { key.add(pad.before); }
  void operator()(const graph::Apply& apply) const { key.add(apply.op); }
  void operator()(const graph::Reduce& reduce) const { key.add(reduce.op, reduce.axes); }
  void operator()(const graph::Gather& gather) const { key.add(gather.axis, gather.wraps); }
  void operator()(const graph::Scatter& scatter) const { key.add(scatter.axis, scatter.wraps); }
  void operator()(const graph::Concat& concat) const { key.add(concat.axis); }
  void operator()(const graph::Sort& sort) const { key.add(sort.descending); }
  void operator()(const graph::Scan& scan) const { key.add(scan.op); }
  void operator()(const graph::Attention& attention) const {
    key.add(attention.scale, attention.causal, attention.queries_are_newest, attention.window);
  }
  void operator()(const graph::Call& call) const { call.kernel->describe(key); }
  void operator()(const graph::Result& result) const { key.add(result.index); }
  // Listed one by one, so that a new primitive cannot be left out of the key.
  void operator()(const graph::Data& /*data*/) const {}
  void operator()(const graph::Constant& /*constant*/) const {}
  void operator()(const graph::Iota& /*iota*/) const {}
  void operator()(const graph::Matmul& /*matmul*/) const {}
};

/// The kernel needs memory for a result even if nobody wants it.
graph::NodePtr result_of(const graph::NodePtr& node, const graph::Call& call, size_t index) {
  if (graph::NodePtr result = call.results[index].lock()) return result;
  const kernels::OpaqueCall::Result& wanted = call.kernel->results[index];
  return std::make_shared<graph::Node>(node->engine, graph::Result{static_cast<int>(index)},
                                       wanted.shape, wanted.dtype, std::vector{node});
}

}  // namespace

Snapshot::Snapshot(std::span<const graph::NodePtr> outputs) {
  static std::atomic<uint64_t> walks = 0;
  const uint64_t walk = ++walks;

  struct Visit {
    const graph::NodePtr* node;
    size_t next_input;
  };
  std::vector<Visit> stack;
  std::vector<int32_t> outside_references;
  const auto enter = [&](const graph::NodePtr& node) {
    if (std::exchange(node->walk, walk) != walk) stack.push_back({&node, 0});
  };
  const auto add = [&](const graph::NodePtr& node, int own_references) {
    node->number = size();
    node->walk = walk;
    entries.push_back({.node = node.get()});
    outside_references.push_back(static_cast<int32_t>(node.use_count()) - own_references);
    for (const graph::NodePtr& input : node->inputs) --outside_references[input->number];
  };

  for (const graph::NodePtr& output : outputs) {
    enter(output);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      graph::Node& node = **visit.node;
      if (visit.next_input < node.inputs.size()) {
        enter(node.inputs[visit.next_input++]);
        continue;
      }
      if (!std::holds_alternative<graph::Result>(node.primitive)) add(*visit.node, 0);
      const auto* call = std::get_if<graph::Call>(&node.primitive);
      for (size_t i = 0; call != nullptr && i < call->results.size(); ++i) {
        add(call_results.emplace_back(result_of(*visit.node, *call, i)), 1);
      }
      stack.pop_back();
    }
    entries[output->number].output = true;
  }
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i].held = outside_references[i] > 0 || entries[i].node->external;
  }
}

void Snapshot::write_key(Key& key) const {
  key.clear();
  for (const Entry& entry : entries) {
    const graph::Node& node = *entry.node;
    const bool store_now = entry.held && node.needed_before;
    key.add(static_cast<uint8_t>(node.primitive.index()), node.dtype, entry.output, entry.held,
            store_now, node.external.load(), node.shape, static_cast<uint32_t>(node.inputs.size()));
    for (const graph::NodePtr& input : node.inputs) key.add(input->number);
    std::visit(AddAttributes{key}, node.primitive);
  }
}

}  // namespace weft::plan
