#pragma once

#include <algorithm>

#include "plan/snapshot.h"
#include "plan/storage.h"

namespace weft::plan {

/// Which fault records each node depends on, as one bit a record. The last bit stands for all the
/// records from there on.
class FaultFlow {
 public:
  FaultFlow(const Snapshot& graph, const std::shared_ptr<FaultRecord>& own)
      : own_(own), bits_(graph.size()) {
    const uint64_t own_bit = own ? bit_for(own) : 0;
    for (int number = 0; number < graph.size(); ++number) {
      for (const graph::NodePtr& input : graph[number].inputs)
        bits_[number] |= bits_[input->number];
      if (const auto* data = graph.as<graph::Data>(number)) {
        for (const auto& record : data->storage->faults) bits_[number] |= bit_for(record);
      } else if (graph.as<graph::Gather>(number) || graph.as<graph::Scatter>(number) ||
                 graph.as<graph::Attention>(number) || graph.as<graph::Call>(number)) {
        bits_[number] |= own_bit;
      }
    }
  }

  /// Clean records are dropped, and one failure is enough, so the list stays short.
  FaultRecords of(int node) const {
    FaultRecords records;
    for (size_t i = 0; i < records_.size(); ++i) {
      if ((bits_[node] & bit(i)) == 0) continue;
      if (states_[i] == FaultRecord::State::failed) return {records_[i]};
      records.push_back(records_[i]);
    }
    // The run's own record is the first here, and a cause should be raised before its effects.
    if (!records.empty() && records[0] == own_) {
      std::ranges::rotate(records, records.begin() + 1);
    }
    return records;
  }

 private:
  static uint64_t bit(size_t index) { return uint64_t{1} << std::min<size_t>(index, 63); }

  uint64_t bit_for(const std::shared_ptr<FaultRecord>& record) {
    auto found = std::ranges::find(records_, record);
    if (found == records_.end()) {
      const FaultRecord::State state = record->state();
      if (state == FaultRecord::State::clean) return 0;
      states_.push_back(state);
      found = records_.insert(records_.end(), record);
    }
    return bit(static_cast<size_t>(found - records_.begin()));
  }

  std::shared_ptr<FaultRecord> own_;
  std::vector<uint64_t> bits_;
  FaultRecords records_;
  std::vector<FaultRecord::State> states_;
};

}  // namespace weft::plan
