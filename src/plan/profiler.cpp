#include "plan/profiler.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/format.h"
#include "plan/traffic.h"

namespace weft::plan {
namespace {

using kernels::Job;

std::atomic<bool> any_active = false;
std::mutex active_mutex;
std::shared_ptr<Profiler> active_profiler;

std::string product_shape(const Job& job) {
  const kernels::MatmulAxes axes = kernels::matmul_axes(job);
  const int64_t inner = kernels::extent(job, job.inner);
  const int64_t products = kernels::extent(job, axes.batch);
  // A gate or a rotation makes each output from several sums.
  const int64_t sums =
      std::ranges::count(job.terms, kernels::Term::Kind::dot, &kernels::Term::kind);
  return weft::format("{}{}x{} @ {}x{}", products > 1 ? weft::format("{} of ", products) : "",
                      kernels::extent(job, axes.rows), inner, inner,
                      sums * kernels::extent(job, axes.columns));
}

std::string attention_shape(const Job& job) {
  using Axis = kernels::AttentionTerms;
  const Shape& size = job.domain;
  return weft::format("{} heads of {}, {} on {} keys",
                      size[Axis::batch] * size[Axis::head] * size[Axis::group], size[Axis::size],
                      size[Axis::query], size[Axis::key]);
}

std::string job_shape(const Job& job) {
  switch (job.kind) {
    case Job::Kind::matmul:
    case Job::Kind::matvec: return product_shape(job);
    case Job::Kind::attention: return attention_shape(job);
    default: return to_string(job.domain);
  }
}

std::string shape_of(const Step& step, DType dtype) {
  std::string text;
  if (step.opaque && !step.opaque->results.empty()) text = to_string(step.opaque->results[0].shape);
  for (const Job& job : step.jobs) text += (text.empty() ? "" : " + ") + job_shape(job);
  return weft::format("{} {}", dtype, text);
}

/// Each kernel once, in order: a sort runs the same one many times.
std::string join_names(const std::vector<std::string>& parts) {
  std::string text;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (std::find(parts.begin(), part, *part) == part) text += (text.empty() ? "" : " + ") + *part;
  }
  return text;
}

}  // namespace

std::shared_ptr<Profiler> Profiler::active() {
  if (!any_active) return nullptr;
  const std::scoped_lock lock(active_mutex);
  return active_profiler;
}

void Profiler::activate(std::shared_ptr<Profiler> profiler) {
  const std::scoped_lock lock(active_mutex);
  if (active_profiler) fail<ValueError>("Profile: another one is recording. Stop that one first.");
  active_profiler = std::move(profiler);
  any_active = true;
}

void Profiler::deactivate() const {
  const std::scoped_lock lock(active_mutex);
  if (active_profiler.get() != this) return;
  any_active = false;
  active_profiler.reset();
}

size_t Profiler::row_for(const std::string& device, const Task& task, std::string shape) {
  std::vector<std::string> parts;
  for (const auto& kernel : task.recipe->kernels) parts.push_back(kernel->code.name);
  if (record_.rows.size() >= limits_.rows && !row_numbers_.contains({device, parts, shape})) {
    shape = "other shapes";
  }
  const auto [found, is_new] =
      row_numbers_.try_emplace({device, parts, shape}, record_.rows.size());
  if (is_new) record_.rows.push_back({{device, join_names(parts), shape}, parts});
  return found->second;
}

void Profiler::submit(std::span<const backend::Dispatch> dispatches, std::span<const Task> tasks,
                      const Snapshot& graph, backend::Device& device) {
  const double submitted = now();
  const std::vector<double> seconds = device.submit_timed(dispatches);
  double start = std::max(submitted, now() - std::accumulate(seconds.begin(), seconds.end(), 0.0));

  const std::scoped_lock lock(mutex_);
  size_t dispatch = 0;
  for (const Task& task : tasks) {
    const Traffic traffic = traffic_of(task.step, graph);
    const size_t row = row_for(device.info().id, task, shape_of(task.step, traffic.main_type));
    KernelProfile& totals = record_.rows[row].totals;
    ++totals.calls;
    totals.bytes += traffic.bytes;
    const double began = start;
    for (size_t part = 0; part < task.recipe->kernels.size(); ++part) {
      const double taken = seconds.at(dispatch++);
      totals.seconds += taken;
      if (record_.events.size() < limits_.events) {
        record_.events.push_back({row, part, start, taken, traffic.bytes});
      } else {
        ++record_.dropped_events;
      }
      start += taken;
    }
    if (const kernels::Choice& choice = task.recipe->lowering.choice; !choice.problem.empty()) {
      Trial& trial =
          record_.trials[{device.info().id, choice.problem, choice.candidates[choice.taken]}];
      trial = {std::max(trial.candidates, choice.candidates.size()), trial.calls + 1,
               trial.seconds + (start - began)};
    }
  }
}

Profiler::Record Profiler::record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

}  // namespace weft::plan
