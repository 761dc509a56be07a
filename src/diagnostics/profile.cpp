#include "weft/profile.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "core/atomic_file.h"
#include "core/format.h"
#include "core/json_object.h"
#include "core/log.h"
#include "plan/profiler.h"

namespace weft {
namespace {

using plan::Profiler;

std::string table_row(const KernelProfile& row, double all_seconds) {
  return weft::format("{:>10.3f} {:>5.1f}% {:>7} {:>10.1f} {:>8.1f}  {:<9} {}  {}\n",
                      row.seconds * 1e3, all_seconds > 0 ? 100 * row.seconds / all_seconds : 0,
                      row.calls, row.seconds * 1e6 / static_cast<double>(row.calls),
                      row.bytes_per_s() / 1e9, row.device, row.kernel, row.shape);
}

/// The format counts microseconds. Both ends are rounded alike, so that neighbours never overlap.
JsonObject trace_event(const Profiler::Event& event, const Profiler::Row& row, size_t track) {
  const double start = std::round(event.start * 1e9);
  const double end = std::round((event.start + event.seconds) * 1e9);
  JsonObject details = JsonObject().add("shape", row.totals.shape);
  if (event.part == 0) details.add("bytes", event.step_bytes);
  return JsonObject()
      .add("name", row.parts[event.part])
      .add("cat", "kernel")
      .add("ph", "X")
      .add("ts", start / 1e3)
      .add("dur", (end - start) / 1e3)
      .add("pid", 1)
      .add("tid", track)
      .add("args", details);
}

JsonObject name_event(std::string_view kind, size_t track, std::string_view name) {
  return JsonObject()
      .add("name", kind)
      .add("ph", "M")
      .add("pid", 1)
      .add("tid", track)
      .add("args", JsonObject().add("name", name));
}

std::string trace_text(const Profiler::Record& record) {
  std::string text = "{\"traceEvents\": [\n" + name_event("process_name", 0, "Weft").text();
  std::map<std::string, size_t> tracks;
  for (const Profiler::Event& event : record.events) {
    const Profiler::Row& row = record.rows[event.row];
    const auto [track, is_new] = tracks.try_emplace(row.totals.device, tracks.size() + 1);
    if (is_new) text += ",\n" + name_event("thread_name", track->second, track->first).text();
    text += ",\n" + trace_event(event, row, track->second).text();
  }
  return text + "\n]}\n";
}

void save_trace(const std::filesystem::path& path, std::string_view text) {
  if (os::is_stream(path)) {
    std::ofstream stream(path, std::ios::binary);
    if (!(stream << text).flush()) fail<IoError>("cannot write the trace to {}.", path.string());
    return;
  }
  os::AtomicFile file(path);
  file.write(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace

Profile::Profile() : profiler_(std::make_shared<Profiler>(Profiler::Limits{})) {
  Profiler::activate(profiler_);
}

void Profile::stop() { profiler_->deactivate(); }

std::vector<KernelProfile> Profile::kernels() const {
  std::vector<KernelProfile> kernels;
  for (Profiler::Row& row : profiler_->record().rows) kernels.push_back(std::move(row.totals));
  std::ranges::sort(kernels, std::greater(), &KernelProfile::seconds);
  return kernels;
}

std::string Profile::table() const {
  const std::vector<KernelProfile> rows = kernels();
  if (rows.empty()) return "No kernel ran.\n";
  KernelProfile all{.device = "all"};
  for (const KernelProfile& row : rows) {
    all.calls += row.calls;
    all.seconds += row.seconds;
    all.bytes += row.bytes;
  }
  std::string text = weft::format("{:>10} {:>6} {:>7} {:>10} {:>8}  {:<9} {}\n", "ms", "share",
                                  "calls", "us a call", "GB/s", "device", "kernel and shape");
  for (const KernelProfile& row : rows) text += table_row(row, all.seconds);
  return text + table_row(all, all.seconds);
}

void Profile::write_trace(const std::filesystem::path& path) const {
  const Profiler::Record record = profiler_->record();
  save_trace(path, trace_text(record));
  if (record.dropped_events > 0) {
    log(LogLevel::warning,
        weft::format("the trace holds the first {} dispatches, and leaves out {}",
                     record.events.size(), record.dropped_events));
  }
}

}  // namespace weft
