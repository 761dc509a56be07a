#include "ops/tape.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "core/format.h"
#include "core/per_thread.h"
#include "ops/picking.h"

namespace weft::ops {
namespace {

thread_local uint32_t current_stage = 0;

std::vector<Tape*>& active_tapes() { return per_thread<std::vector<Tape*>>(); }

/// The tapes that are recording, on any thread.
struct Recorders {
  struct Recorder {
    Tape* tape;
    std::thread::id thread;
  };
  std::mutex mutex;
  std::vector<Recorder> all;
};

/// Never destroyed: threads may still be at work while the process exits.
Recorders& recorders() {
  static auto* const instance = new Recorders;
  return *instance;
}

std::atomic<size_t> recorder_count = 0;

std::vector<Array> arrays_of(std::span<const graph::NodePtr> nodes) {
  std::vector<Array> arrays(nodes.size());
  std::ranges::transform(nodes, arrays.begin(), Internals::array);
  return arrays;
}

/// The application may change shared memory before the backward pass reads it. A compiled function
/// runs both passes at once.
Array snapshot(const Array& x) { return x.defined() && !is_tracing() ? unshared("grad", x) : x; }

}  // namespace

Tape::Recording::Recording(Tape& tape) {
  const std::scoped_lock lock(recorders().mutex);
  recorders().all.push_back({&tape, std::this_thread::get_id()});
  active_tapes().push_back(&tape);
  ++recorder_count;
}

Tape::Recording::~Recording() {
  const std::scoped_lock lock(recorders().mutex);
  std::erase_if(recorders().all,
                [](const auto& each) { return each.tape == active_tapes().back(); });
  active_tapes().pop_back();
  --recorder_count;
}

Tape::BackwardPass::BackwardPass() : outer_(current_stage) { next_stage(); }
Tape::BackwardPass::~BackwardPass() {
  current_stage = 0;
  if (outer_ != 0) next_stage();
}

void Tape::BackwardPass::next_stage() {
  static std::atomic<uint32_t> stages = 0;
  current_stage = std::max(++stages, 1U);
}

std::span<Tape* const> Tape::active() { return active_tapes(); }
uint32_t Tape::stage() { return current_stage; }
bool Tape::is_recording_anywhere() { return recorder_count > 0; }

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

void Tape::record(Entry entry) {
  note_elsewhere(entry.inputs, entry.outputs);
  if (needs_gradient(entry.inputs)) {
    for (auto* arrays : {&entry.inputs, &entry.saved}) {
      for (Array& x : *arrays) {
        if (x.defined() && Internals::node(x)->external && !needs_gradient({x})) x = snapshot(x);
      }
    }
  }
  for (Tape* tape : active_tapes()) tape->add(entry);
}

void Tape::note_elsewhere(std::span<const Array> inputs, std::span<const Array> outputs) {
  if (recorder_count <= active_tapes().size()) return;
  const std::scoped_lock lock(recorders().mutex);
  for (const auto& recorder : recorders().all) {
    Tape& tape = *recorder.tape;
    const auto has_gradient = [&](const Array& x) {
      const Link::Kind kind = tape.link_of(x).kind;
      return kind == Link::flows || kind == Link::other_thread;
    };
    if (recorder.thread == std::this_thread::get_id()) continue;
    if (std::ranges::none_of(inputs, has_gradient)) continue;
    for (const Array& output : outputs) {
      if (is_floating(output.dtype())) tape.follow(output, {Link::other_thread});
    }
  }
}

Tape::Link Tape::link_of(const Array& x) const {
  const std::scoped_lock lock(mutex_);
  const auto found = followed_.find(address_of(x));
  return found == followed_.end() ? Link{} : found->second.link;
}

void Tape::follow(const Array& x, Link link) {
  const std::scoped_lock lock(mutex_);
  followed_.insert_or_assign(address_of(x), Followed{x, link});
}

void Tape::add(const Entry& entry) {
  Link joint;
  for (const Array& input : entry.inputs) {
    const Link link = link_of(input);
    if (link.kind == Link::other_thread) require_own(entry.operation, input);
    if (link.kind != Link::none && joint.kind != Link::flows) joint = link;
  }
  if (joint.kind == Link::none) return;
  for (const Array& output : entry.outputs) {
    const bool is_lost_here = joint.kind == Link::flows && !is_floating(output.dtype());
    const Link link = is_lost_here ? Link{Link::lost, entries.size()} : joint;
    // A mask in a backward pass loses nothing: the second derivative of a ramp is zero.
    if (stage() == 0 || link.kind == Link::flows) follow(output, link);
  }
  entries.push_back(entry);
}

Array Tape::read(const Variable& variable, Array value) {
  for (const Tape* tape : active_tapes()) {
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
  Array stand_in = make("grad", whole, x.shape(), x.dtype(), {snapshot(x)});
  follow(stand_in, {Link::flows});
  return stand_in;
}

Array Tape::watch(const Variable& variable) {
  const Internals::Place* place = &Internals::place(variable);
  if (const auto known = variables_.find(place); known != variables_.end()) {
    return known->second.stand_in;
  }
  const Array value = variable.get();
  return (variables_[place] = {value, watch(value)}).stand_in;
}

bool Tape::carries_gradient(const Array& x) const { return link_of(x).kind == Link::flows; }

std::string_view Tape::lost_in(const Array& x) const {
  const Link link = link_of(x);
  return link.kind == Link::lost ? entries[link.lost_in].operation : std::string_view();
}

void Tape::require_own(std::string_view operation, const Array& x) const {
  if (link_of(x).kind != Link::other_thread) return;
  fail<ValueError>(
      "{}: it got an array from another thread or an asynchronous call, which has no gradient. "
      "Compute that on the thread that called grad, or pass it through stop_gradient.",
      operation);
}

Array untaped(const Array& x) {
  struct Pause {
    std::vector<Tape*> tapes = std::exchange(active_tapes(), {});
    ~Pause() { active_tapes() = std::move(tapes); }
  } const pause;
  return make("stop_gradient", graph::View{graph::dense_layout(x.shape())}, x.shape(), x.dtype(),
              {x});
}

}  // namespace weft::ops
