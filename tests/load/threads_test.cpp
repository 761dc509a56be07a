// Eight threads share a device and all that is made on it. `make test-threads` runs these under
// ThreadSanitizer.

#include <doctest/doctest.h>

#include <future>
#include <latch>

#include "io/scratch.h"
#include "models/counting_model.h"
#include "support/devices.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

constexpr int thread_count = 8;
constexpr int rounds = 12;

using Floats = std::vector<float>;

/// `body(thread, round)` says whether its results were right. The threads only meet at the start,
/// since an assertion in between would order them and hide races.
void on_all_threads(const std::function<bool(int thread, int round)>& body) {
  std::latch start(thread_count);
  std::vector<std::future<int>> wrong_rounds;
  wrong_rounds.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread) {
    wrong_rounds.push_back(std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      int wrong = 0;
      for (int round = 0; round < rounds; ++round) wrong += body(thread, round) ? 0 : 1;
      return wrong;
    }));
  }
  for (std::future<int>& wrong : wrong_rounds) CHECK(wrong.get() == 0);
}

/// The simulated GPUs share the CPU's queue and pool, so they would add nothing.
void on_each_device(const std::function<void(const Device&)>& body) {
  for (const std::string& name : test_device_names()) {
    if (name.starts_with("sim")) continue;
    CAPTURE(name);
    body(test_device(name).device);
  }
}

Floats line(int count, int slope, int start = 0) {
  Floats values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(slope * i + start);
  return values;
}

bool holds(const Array& x, const Floats& values) { return x.to_vector<float>() == values; }

TEST_CASE("threads upload, compute and read arrays of changing sizes") {
  on_each_device([](const Device& device) {
    const Array three = asarray(Floats{3}, device);
    on_all_threads([&](int thread, int round) {
      const int count = round == 1 ? 100'000 : 4 * (1 + thread + round);
      const Array x = asarray(line(count, 1), device) * three + thread;
      if (round % 3 == 0) device.synchronize();
      return holds(x, line(count, 3, thread)) && device.memory().used > 0 &&
             device.counters().dispatches > 0;
    });
  });
}

TEST_CASE("threads extend, explain, read and drop the same lazy arrays") {
  on_each_device([](const Device& device) {
    std::vector<std::vector<Array>> handles(thread_count);
    for (int round = 0; round < rounds; ++round) {
      const Array lazy = flip(flip(asarray(line(64, 1), device) * 2 + round));
      for (std::vector<Array>& own : handles) own.push_back(lazy);
    }
    on_all_threads([&](int thread, int round) {
      const Array x = std::move(handles[thread][round]);
      if (thread % 4 == 0) return holds(x, line(64, 2, round));
      Array view = x;
      for (int i = 0; i < 20; ++i) view = flip(view);
      return explain(x + 1).dispatches > 0 && holds(view + thread, line(64, 2, round + thread));
    });
  });
}

TEST_CASE("a thread's update in place, and its index error, stay its own") {
  on_each_device([](const Device& device) {
    const Array shared = asarray(line(16, 1), device);
    on_all_threads([&](int thread, int round) {
      Floats expected = line(16, 1);
      expected[thread] = -1;
      const bool is_wrong = (thread + round) % 4 == 0;
      const Array start = asarray(std::vector{is_wrong ? 99 : thread}, device);
      try {
        return holds(update_slice(shared, asarray(Floats{-1}, device), 0, start), expected) &&
               !is_wrong;
      } catch (const IndexError&) {
        return is_wrong;
      }
    });
    CHECK(holds(shared, line(16, 1)));
  });
}

TEST_CASE("threads call one compiled function, which counts its calls in a variable") {
  on_each_device([](const Device& device) {
    const Variable calls(asarray(Floats{0}, device));
    const Array two = asarray(Floats{1}, device) + 1;
    const CompiledFunction doubled = compile([&](std::span<const Array> x) {
      calls.set(calls.get() + 1);
      return std::vector{x[0] * two};
    });
    on_all_threads([&](int thread, int round) {
      const int count = 4 * (1 + round % 3);
      return holds(doubled(asarray(line(count, thread), device))[0], line(count, 2 * thread)) &&
             calls.get().item<int>() > round;
    });
    CHECK(calls.get().item<int>() == thread_count * rounds);
  });
}

TEST_CASE("threads call one kernel, and trace their own") {
  using namespace kernel;
  const auto saxpy = [](In<float> x, InOut<float> y, Value<float> a) {
    const auto i = global_id().x;
    when(i < x.size(), [&] { y[i] = a * x[i] + y[i]; });
  };
  const Kernel shared("saxpy", saxpy);
  on_each_device([&](const Device& device) {
    const Array x = asarray(line(300, 1), device);
    on_all_threads([&](int thread, int round) {
      const Array y = Kernel("saxpy", saxpy)(x, shared(x, x, thread), round);
      return holds(y, line(300, 1 + thread + round));
    });
  });
}

TEST_CASE("threads draw each of the process's keys once") {
  on_each_device([](const Device& device) {
    const auto draw = [&] { return random::bits(random::next_key(), {}, device).item<int64_t>(); };
    random::seed(7);
    std::vector<int64_t> alone(size_t{thread_count} * rounds);
    std::ranges::generate(alone, draw);
    random::seed(7);
    std::vector<int64_t> together(alone.size());
    on_all_threads([&](int thread, int round) {
      together[thread * rounds + round] = draw();
      return true;
    });
    CHECK(std::ranges::is_permutation(together, alone));
  });
}

TEST_CASE("threads differentiate with respect to the same weights") {
  on_each_device([](const Device& device) {
    const Array weights = asarray(line(32, 1), device) + 1;
    on_all_threads([&](int thread, int /*round*/) {
      const auto loss = [&](const Array& w) { return sum(w * w * thread); };
      return holds(value_and_grad(loss)(weights).grad, line(32, 2 * thread, 2 * thread));
    });
  });
}

TEST_CASE("threads generate from one model") {
  on_each_device([](const Device& device) {
    const LanguageModel model = load_counting_model({.device = device});
    on_all_threads([&](int thread, int round) {
      if (round >= 3) return true;
      const std::vector<int32_t> prompt{round, thread};
      return generate(model, prompt, {.max_tokens = 3}).tokens ==
             std::vector{thread + 1, thread + 2, thread + 3};
    });
  });
}

TEST_CASE("threads share a tokenizer") {
  const Scratch folder;
  const Tokenizer tokenizer = Tokenizer::from_file(folder.write("tokenizer.json", R"({
    "pre_tokenizer": {"type": "Split", "pattern": {"Regex": "\\s+"}, "behavior": "Removed",
                      "invert": false},
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}})"));
  on_all_threads([&](int /*thread*/, int /*round*/) {
    const std::vector<int32_t> ids = tokenizer.encode("ab ba");
    return ids == std::vector{2, 1, 0} && tokenizer.decode(ids) == "ab b a";
  });
}

TEST_CASE("threads list, open and close devices while others compute and profile") {
  on_each_device([](const Device& device) {
    const Profile profile;
    on_all_threads([&](int thread, int round) {
      const bool is_own = round == 0 && thread < 3;
      const Device opened =
          is_own ? DeviceBuilder().device(device.id()).build() : Device::open(device.id());
      return (opened == device) != is_own && !list_devices().devices.empty() &&
             holds(asarray(line(8, 1), opened) + thread, line(8, 1, thread)) &&
             !profile.kernels().empty();
    });
  });
}

}  // namespace
}  // namespace weft::testing
