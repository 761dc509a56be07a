#include "backend/vulkan/stopwatch.h"

namespace weft::backend::vulkan {

uint32_t Stopwatch::clock_bits() const {
  const Adapter& adapter = context_.adapter();
  return adapter.report.queue_families.at(adapter.handles.queue_family).timestampValidBits;
}

void Stopwatch::reset(uint32_t intervals) {
  const Api& api = context_.api();
  const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = 2 * intervals};
  timeline_.retire(std::move(queries_), queue_.next_ticket());
  queries_ = context_.create(api.vkCreateQueryPool, api.vkDestroyQueryPool, info, "time its work");
  api.vkCmdResetQueryPool(queue_.commands(), *queries_, 0, info.queryCount);
  clicks_ = 0;
}

void Stopwatch::click() {
  context_.api().vkCmdWriteTimestamp(queue_.commands(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                     *queries_, clicks_++);
}

std::vector<double> Stopwatch::seconds() const {
  std::vector<uint64_t> ticks(clicks_);
  const VkResult result = context_.api().vkGetQueryPoolResults(
      context_.device(), *queries_, 0, clicks_, std::span(ticks).size_bytes(), ticks.data(),
      sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  context_.check(result, "time its work");

  const double tick = 1e-9 * context_.adapter().report.properties.limits.timestampPeriod;
  const uint64_t valid = UINT64_MAX >> (64 - clock_bits());
  std::vector<double> intervals;
  for (size_t i = 0; i + 1 < ticks.size(); i += 2) {
    intervals.push_back(static_cast<double>((ticks[i + 1] - ticks[i]) & valid) * tick);
  }
  return intervals;
}

}  // namespace weft::backend::vulkan
