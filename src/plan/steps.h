#pragma once

#include <vector>

#include "plan/fuser.h"

namespace weft::plan {

/// The steps that compute a snapshot's outputs, in an order in which they can run. Afterwards
/// `analysis` tells which nodes they store.
std::vector<Step> fuse_steps(Analysis& analysis, const FusionLimits& limits);

/// Keeps an order in which they can run. See Node::stage.
void order_by_stage(std::vector<Step>& steps, const Snapshot& graph);

/// Makes one step of nearby matvecs that read the same input.
void merge_matvecs(std::vector<Step>& steps, const FusionLimits& limits);

/// Moves steps up beside those that they need no barrier after. See Plan::identities.
void gather_independent_steps(std::vector<Step>& steps, const Snapshot& graph,
                              std::span<const int> identities);

/// Cuts each step that touches more pages than a kernel can bind. Throws MemoryError if no cut
/// helps.
std::vector<Step> slice_to_fit(std::vector<Step> steps, const FusionLimits& limits);

}  // namespace weft::plan
