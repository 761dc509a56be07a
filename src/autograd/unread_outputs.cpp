#include "autograd/unread_outputs.h"

#include "core/per_thread.h"
#include "ops/internals.h"

namespace weft::autograd {
namespace {

constexpr size_t most_noted_outputs = 256;

struct NotedOutputs : std::vector<std::weak_ptr<graph::Node>> {};

}  // namespace

void note_outputs(std::span<const Array> outputs) {
  auto& noted_outputs = per_thread<NotedOutputs>();
  for (const Array& output : outputs) {
    if (!output.defined() || Internals::node(output)->symbolic) continue;
    if (noted_outputs.size() == most_noted_outputs) noted_outputs.erase(noted_outputs.begin());
    noted_outputs.emplace_back(Internals::node(output));
  }
}

std::vector<Array> take_outputs(const Device& device) {
  std::vector<Array> taken;
  std::erase_if(per_thread<NotedOutputs>(), [&](const std::weak_ptr<graph::Node>& noted) {
    graph::NodePtr node = noted.lock();
    if (node && node->engine != Internals::shared_engine(device)) return false;
    if (node) taken.push_back(Internals::array(std::move(node)));
    return true;
  });
  return taken;
}

}  // namespace weft::autograd
