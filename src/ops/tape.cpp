#include "ops/tape.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace weft::ops {
namespace {

thread_local std::vector<Tape*> active_tapes;
thread_local uint32_t current_stage = 0;

std::vector<Array> arrays_of(std::span<const graph::NodePtr> nodes) {
  std::vector<Array> arrays(nodes.size());
  std::ranges::transform(nodes, arrays.begin(), Internals::array);
  return arrays;
}

const graph::Node* address_of(const Array& x) {
  return x.defined() ? Internals::node(x).get() : nullptr;
}

}  // namespace

Tape::Recording::Recording(Tape& tape) { active_tapes.push_back(&tape); }
Tape::Recording::~Recording() { active_tapes.pop_back(); }

Tape::BackwardPass::BackwardPass() : outer_(current_stage) { next_stage(); }
Tape::BackwardPass::~BackwardPass() {
  current_stage = 0;
  if (outer_ != 0) next_stage();
}

void Tape::BackwardPass::next_stage() {
  static std::atomic<uint32_t> stages = 0;
  current_stage = std::max(++stages, 1U);
}

std::span<Tape* const> Tape::active() { return active_tapes; }
uint32_t Tape::stage() { return current_stage; }

void Tape::record(std::string_view operation, const graph::NodePtr& node) {
  if (node->inputs.empty()) return;
  record({std::string(operation),
          node->primitive,
          {},
          arrays_of(node->inputs),
          arrays_of({&node, 1})});
}

void Tape::record(std::string_view operation, const graph::Node& call,
                  std::span<const Array> results) {
  record({std::string(operation),
          graph::Call{},
          {},
          arrays_of(call.inputs),
          {results.begin(), results.end()}});
}

void Tape::record(const Entry& entry) {
  for (Tape* tape : active_tapes) tape->add(entry);
}

void Tape::add(const Entry& entry) {
  bool flows = false;
  int lost = -1;
  for (const Array& input : entry.inputs) {
    const auto found = followed_.find(address_of(input));
    if (found == followed_.end()) continue;
    flows |= found->second < 0;
    lost = std::max(lost, found->second);
  }
  if (!flows && lost < 0) return;
  for (const Array& output : entry.outputs) {
    const int here = is_floating(output.dtype()) ? -1 : static_cast<int>(entries.size());
    // A mask in a backward pass loses nothing: the second derivative of a ramp is zero.
    if (stage() != 0 && (!flows || here >= 0)) continue;
    followed_[address_of(output)] = flows ? here : lost;
  }
  entries.push_back(entry);
}

Array Tape::read(const Variable& variable, Array value) {
  for (const Tape* tape : active_tapes) {
    const auto found = tape->variables_.find(&Internals::place(variable));
    if (found != tape->variables_.end() && found->second.value.is(value)) {
      value = found->second.stand_in;
    }
  }
  return value;
}

Array Tape::watch(const Array& x) {
  // The outer tapes record this view, and so can differentiate through this one's gradients.
  const graph::View whole{graph::dense_layout(x.shape())};
  watched_.push_back(make("grad", whole, x.shape(), x.dtype(), {x}));
  followed_[address_of(watched_.back())] = -1;
  return watched_.back();
}

Array Tape::watch(const Variable& variable) {
  const Internals::Place* place = &Internals::place(variable);
  if (const auto known = variables_.find(place); known != variables_.end()) {
    return known->second.stand_in;
  }
  const Array value = variable.get();
  return (variables_[place] = {value, watch(value)}).stand_in;
}

bool Tape::carries_gradient(const Array& x) const {
  const auto found = followed_.find(address_of(x));
  return found != followed_.end() && found->second < 0;
}

std::string_view Tape::lost_in(const Array& x) const {
  const auto found = followed_.find(address_of(x));
  if (found == followed_.end() || found->second < 0) return {};
  return entries[found->second].operation;
}

Array untaped(const Array& x) {
  struct Pause {
    std::vector<Tape*> tapes = std::exchange(active_tapes, {});
    ~Pause() { active_tapes = std::move(tapes); }
  } const pause;
  return make("stop_gradient", graph::View{graph::dense_layout(x.shape())}, x.shape(), x.dtype(),
              {x});
}

}  // namespace weft::ops
