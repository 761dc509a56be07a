// Choosing among the devices of made-up machines.

#include <doctest/doctest.h>

#include <algorithm>

#include "backend/cpu/device.h"
#include "core/format.h"
#include "ops/device_chooser.h"
#include "support/spied_device.h"
#include "weft/settings.h"

namespace weft {
namespace {

using doctest::Contains;
using enum DeviceKind;

enum class Fault : uint8_t { none, will_not_open, skips_sums, skips_everything };

struct Adapter {
  DeviceInfo info;
  Fault fault = Fault::none;
};

/// A simulated GPU under another name, which may leave out work.
class PretendedGpu final : public testing::SpiedDevice {
 public:
  explicit PretendedGpu(Adapter adapter)
      : SpiedDevice(backend::cpu::open_simulated_gpu({.max_threads = 256})),
        adapter_(std::move(adapter)) {}

  const DeviceInfo& info() const override { return adapter_.info; }
  std::vector<std::shared_ptr<backend::Program>> compile(
      std::span<const lang::Kernel* const> kernels) override {
    auto programs = SpiedDevice::compile(kernels);
    for (size_t i = 0; i < kernels.size(); ++i) {
      const bool sums = kernels[i]->name.find("reduce") != std::string::npos;
      if (adapter_.fault == Fault::skips_everything ||
          (adapter_.fault == Fault::skips_sums && sums)) {
        skipped_.push_back(programs[i].get());
      }
    }
    return programs;
  }
  backend::Ticket submit(std::span<const backend::Dispatch> dispatches) override {
    for (const backend::Dispatch& dispatch : dispatches) {
      if (std::ranges::count(skipped_, dispatch.program) == 0) SpiedDevice::submit({&dispatch, 1});
    }
    return SpiedDevice::submit({});
  }

 private:
  Adapter adapter_;
  std::vector<const backend::Program*> skipped_;
};

/// Two GPU back ends and the real CPU. It records which back ends were listed, and the warnings.
class Machine {
 public:
  Machine(const std::vector<Adapter>& vulkan, const std::vector<Adapter>& webgpu)
      : chooser({pretend("vulkan", vulkan), pretend("webgpu", webgpu),
                 backend::builtin_backends().back()}) {
    set_log_sink([this](LogLevel level, std::string_view text) {
      if (level == LogLevel::warning) warnings.emplace_back(text);
    });
  }
  ~Machine() { set_log_sink({}); }

  std::string find(std::string_view query) { return chooser.registry().find(query).id; }
  std::string build(const DeviceBuilder& request) { return chooser.build(request).id(); }

  std::vector<std::string> listed;
  std::vector<std::string> warnings;
  DeviceChooser chooser;

 private:
  backend::Backend pretend(const std::string& name, std::vector<Adapter> adapters) {
    for (size_t i = 0; i < adapters.size(); ++i)
      adapters[i].info.id = weft::format("{}:{}", name, i);
    const auto list = [this, name, adapters] {
      listed.push_back(name);
      if (adapters.empty()) fail<DeviceError>("{}: install it.", name);
      DeviceList found;
      for (const Adapter& adapter : adapters) found.devices.push_back(adapter.info);
      return found;
    };
    const auto open = [adapters](size_t index, const backend::OpenOptions& /*options*/) {
      if (adapters.at(index).fault == Fault::will_not_open) fail<DeviceError>("it is asleep.");
      return std::make_shared<PretendedGpu>(adapters.at(index));
    };
    return {name, list, open};
  }
};

Adapter card(Fault fault = Fault::none) {
  return {
      {.name = "Acme Thunder 4090",
       .kind = discrete_gpu,
       .features = {feature::f16},
       .limits = {{limit::max_bind_groups, 8}, {limit::min_storage_buffer_offset_alignment, 64}}},
      fault};
}

Adapter chip() {
  return {
      {.name = "Acme Breeze 7",
       .kind = integrated_gpu,
       .features = {feature::f16, feature::subgroups},
       .api_features = {"ACME_wind"},
       .limits = {{limit::max_bind_groups, 4}, {limit::min_storage_buffer_offset_alignment, 16}}}};
}

Adapter software() {
  return {{.name = "Softpipe (Vulkan)", .kind = software_gpu, .features = {feature::bf16}}};
}

TEST_CASE("choosing: devices rank by kind, then Vulkan before WebGPU") {
  Machine machine({chip(), software()}, {card(), chip(), software()});
  std::vector<std::string> ids;
  for (const DeviceInfo& info : machine.chooser.registry().list().devices) ids.push_back(info.id);
  CHECK(join(ids, " ") == "webgpu:0 vulkan:0 webgpu:1 cpu vulkan:1 webgpu:2");
  CHECK(machine.chooser.best().id() == "webgpu:0");
}

TEST_CASE("choosing: a device is named by its id, back end, index or a part of its name") {
  Machine machine({card(), chip()}, {card(), software()});
  for (const auto& [query, id] : {std::pair{"vulkan:1", "vulkan:1"},
                                  {"webgpu", "webgpu:0"},
                                  {"cpu", "cpu"},
                                  {"1", "webgpu:0"},
                                  {"4090", "vulkan:0"},
                                  {"bReEzE", "vulkan:1"},
                                  {"softpipe", "webgpu:1"}}) {
    CHECK(machine.find(query) == id);
  }
  for (const char* query : {"", "cuda", "vulkan:", "vulkan:2", "vulkan:-1", "cpu:0", "{}", "7"}) {
    CHECK_THROWS_WITH_AS(machine.find(query), Contains("vulkan:1 (Acme Breeze 7)"), DeviceError);
  }
  CHECK(machine.build(DeviceBuilder().backend("webgpu").device("thunder")) == "webgpu:0");
  CHECK_THROWS_AS(machine.build(DeviceBuilder().backend("webgpu").device("vulkan")), ValueError);
  CHECK_THROWS_WITH_AS(machine.build(DeviceBuilder().backend("cuda")),
                       Contains("vulkan, webgpu, cpu"), ValueError);
}

TEST_CASE("choosing: a back end is started only when the answer depends on it") {
  Machine machine({card()}, {card()});
  machine.find("cpu");
  CHECK(machine.listed.empty());
  CHECK(machine.chooser.best().id() == "vulkan:0");
  machine.find("vulkan:0");
  CHECK(join(machine.listed) == "vulkan");
}

TEST_CASE("choosing: a software driver is used only when named, and a missing one is explained") {
  Machine machine({}, {software()});
  CHECK(machine.chooser.best().id() == "cpu");
  CHECK(machine.warnings.empty());
  CHECK_THROWS_WITH_AS(machine.find("vulkan"), Contains("vulkan: install it."), DeviceError);
  CHECK_THROWS_WITH_AS(machine.build(DeviceBuilder().backend("vulkan")),
                       Contains("vulkan: install it."), DeviceError);
  CHECK_THROWS_WITH_AS(machine.build(DeviceBuilder().require_feature(feature::bf16)),
                       Contains("only when it is named"), DeviceError);
  CHECK(machine.build(DeviceBuilder().require_feature(feature::bf16).backend("webgpu")) ==
        "webgpu:0");
}

TEST_CASE("choosing: a faulty GPU is passed over with one warning, unless it is named") {
  for (const auto& [fault, reason] : {std::pair{Fault::will_not_open, "asleep"},
                                      {Fault::skips_sums, "a sum gave"},
                                      {Fault::skips_everything, "elementwise arithmetic gave"}}) {
    Machine machine({card(fault)}, {card()});
    CHECK(machine.chooser.best().id() == "webgpu:0");
    CHECK(machine.chooser.best().counters().dispatches == 0);
    CHECK(machine.chooser.best().memory().used == 0);
    REQUIRE(machine.warnings.size() == 1);
    CHECK(machine.warnings[0].starts_with("passing over vulkan:0"));
    CHECK(machine.warnings[0].find(reason) != std::string::npos);

    if (fault == Fault::will_not_open) {
      CHECK_THROWS_AS(machine.build(DeviceBuilder().device("vulkan")), DeviceError);
    } else {
      CHECK(machine.build(DeviceBuilder().device("vulkan")) == "vulkan:0");
    }
    CHECK(Machine({card(fault)}, {}).chooser.best().id() == "cpu");
  }
}

TEST_CASE("choosing: requirements and the power preference are honoured") {
  Machine machine({card(), chip()}, {});
  const char* alignment = limit::min_storage_buffer_offset_alignment;
  const auto low_power = DeviceBuilder().power_preference(PowerPreference::low_power);
  CHECK(machine.build({}) == "vulkan:0");
  CHECK(machine.build(low_power) == "vulkan:1");
  CHECK(machine.build(DeviceBuilder(low_power).require_limit(limit::max_bind_groups, 8)) ==
        "vulkan:0");
  CHECK(machine.build(DeviceBuilder().require_feature(feature::subgroups)) == "vulkan:1");
  CHECK(machine.build(DeviceBuilder().require_api_feature("ACME_wind")) == "vulkan:1");
  CHECK(machine.build(DeviceBuilder().require_feature(feature::f64)) == "cpu");
  CHECK(machine.build(DeviceBuilder().require_limit(alignment, 256)) == "vulkan:0");
  CHECK(machine.build(DeviceBuilder().require_limit(alignment, 32).require_limit(alignment, 256)) ==
        "vulkan:1");
  CHECK(machine.warnings.empty());
}

TEST_CASE("choosing: the error lists what each candidate lacks") {
  Machine machine({card(), chip()}, {});
  auto request =
      DeviceBuilder().require_feature(feature::subgroups).require_limit(limit::max_bind_groups, 6);
  for (const char* part : {"vulkan:0 (Acme Thunder 4090): it lacks subgroups.",
                           "vulkan:1 (Acme Breeze 7): it lacks max_bind_groups of 6 (it has 4).",
                           "it lacks subgroups, max_bind_groups of 6 (it has no such limit).",
                           "webgpu: install it."}) {
    CHECK_THROWS_WITH_AS(machine.build(request), Contains(part), DeviceError);
  }
  CHECK_THROWS_WITH_AS(
      machine.build(DeviceBuilder().device("vulkan:0").require_feature(feature::subgroups)),
      Contains("it lacks subgroups."), DeviceError);
  CHECK_THROWS_WITH_AS(request.require_feature("fp16"), Contains("f16, bf16"), ValueError);
  CHECK_THROWS_WITH_AS(request.require_limit("size", 1), Contains("max_buffer_size"), ValueError);
  CHECK_THROWS_AS(request.memory_cap(0), ValueError);
}

}  // namespace
}  // namespace weft
