#include "weft/tune.h"

#include <algorithm>

#include "cli/loading.h"
#include "cli/output.h"
#include "cli/workloads.h"
#include "core/os.h"

namespace weft::cli {
namespace {

Workload choose_workload(const ModelArguments& model) {
  if (!model.name.empty()) return model_workload(model);
  if (model.quantize) fail<ValueError>("tune: --quantize needs a MODEL. Name one.");
  const DType dtype = parse_dtype(model.dtype.value_or("f16"));
  if (dtype != f32 && dtype != f16 && dtype != bf16) {
    fail<TypeError>("tune: --dtype is {}. Use f32, f16 or bf16.", dtype);
  }
  return common_workload(open_device(model.device), dtype);
}

std::vector<TunedProblem> tune_with_progress(const Workload& workload) {
  ProgressLine line;
  const auto run = [&workload] {
    if (interrupted()) fail<Cancelled>("tune: cancelled.");
    workload.run();
  };
  line.show("Tuning", 0, 0, "");
  return tune(workload.device, run, [&line](int64_t done, int64_t total) {
    line.show("Tuning", done, total, format("{} / {} candidates", done, total));
    return !interrupted();
  });
}

JsonObject describe_tuned(const TunedProblem& tuned) {
  JsonObject seconds;
  for (const auto& [candidate, time] : tuned.seconds) seconds.add(candidate, time);
  return JsonObject()
      .add("problem", tuned.problem)
      .add("usual", tuned.usual)
      .add("winner", tuned.winner)
      .add("seconds", seconds);
}

std::string table_of_gains(const std::vector<TunedProblem>& problems) {
  std::string table =
      weft::format("{:>10} {:>10} {:>6}  problem: winner\n", "usual, us", "best, us", "gain");
  double before = 0;
  double after = 0;
  const auto add_row = [&](double usual, double best, const std::string& what) {
    table += weft::format("{:>10.1f} {:>10.1f} {:>5.2f}x  {}\n", usual * 1e6, best * 1e6,
                          best > 0 ? usual / best : 1, what);
  };
  for (const auto& [problem, usual, winner, seconds] : problems) {
    add_row(seconds.at(usual), seconds.at(winner),
            weft::format("{}: {}", problem, winner == usual ? "the usual" : winner));
    before += seconds.at(usual);
    after += seconds.at(winner);
  }
  add_row(before, after, "in all");
  return table;
}

}  // namespace

int run_tune(const TuneArguments& arguments) try {
  catch_interrupt();
  // Before the work is done: there may be no cache folder.
  const std::string folder = (os::cache_folder() / "tuning").string();
  const Workload workload = choose_workload(arguments.model);
  const std::vector<TunedProblem> problems = tune_with_progress(workload);
  const DeviceInfo& device = workload.device.info();
  if (arguments.json) {
    std::vector<JsonObject> described(problems.size());
    std::ranges::transform(problems, described.begin(), describe_tuned);
    print(JsonObject()
              .add("device", device.id)
              .add("device_name", device.name)
              .add("folder", folder)
              .add("problems", described));
  } else if (problems.empty()) {
    print(weft::format("{} has no choice of kernels for this work. Nothing was stored.\n",
                       device.id));
  } else {
    print(weft::format(
        "{}: {}\n{}\nThe winners are in {}, and later runs on this device and driver use them.\n"
        "Delete that folder to drop them, or set WEFT_DISABLE=tuning to run without.\n",
        device.id, device.name, table_of_gains(problems), folder));
  }
  return 0;
} catch (const Cancelled&) {
  print_error("Tuning was cancelled. Nothing was stored.");
  return interrupted_status;
}

}  // namespace weft::cli
