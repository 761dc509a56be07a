// Each fault that the simulated GPU looks for, beside the nearest kernel that is free of it.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "backend/cpu/device.h"
#include "core/format.h"
#include "lang/memory.h"

namespace weft::backend::cpu {
namespace {

using namespace lang;
using Body = std::function<void()>;

constexpr uint32_t threads = 16;
constexpr uint32_t buffer_words = 64;
constexpr TileShape tile_shape{f16, 8, 8, 8};

Features test_features() {
  return {.max_groups = 100,
          .subgroup_size = 8,
          .narrow_storage = true,
          .half_packing = true,
          .int64 = true,
          .float64 = true,
          .tiles = {tile_shape}};
}

Span words(int binding = 0) { return Span::buffer(binding, u32); }
Value global_index() { return group_index() * threads + local_index(); }
/// The local index, hidden from the tracer, which refuses the divergence that it can see.
Value disguised_index() { return group_index(2); }

struct Gpu {
  Features traced_for = test_features();
  std::shared_ptr<Device> device = open_simulated_gpu(traced_for);
  std::shared_ptr<Buffer> buffer = device->allocate(buffer_words * 4);
  uint32_t group_threads = threads;

  /// Both bindings are the same buffer.
  void run(const Body& body, uint32_t groups = 1) const {
    Traced traced = trace("suspect", traced_for, group_threads, body);
    for (Instruction& instruction : traced.kernel.code) {
      if (instruction.op == Op::group_index && instruction.literal == 2)
        instruction = {Op::local_index, Type::u32};
    }
    const auto program = device->compile(std::array{&traced.kernel}).front();
    const std::array buffers{buffer.get(), buffer.get()};
    device->submit(std::array{Dispatch{program.get(), {groups, 1, 1}, buffers, traced.params}});
  }

  std::vector<uint32_t> contents() const {
    std::vector<uint32_t> result(buffer_words);
    std::memcpy(result.data(), device->read(*buffer, 0, buffer_words * 4)->wait().data(),
                buffer_words * 4);
    return result;
  }

  /// Checks that the kernel is refused for `reason`, and that the device still works.
  std::string refuses(std::string_view reason, const Body& body, uint32_t groups = 1) {
    std::string message = "no error";
    try {
      run(body, groups);
    } catch (const DeviceError& error) {
      message = error.what();
    }
    CAPTURE(message);
    CHECK(message.find(reason) != std::string::npos);
    CHECK(message.starts_with("kernel 'suspect' at "));
    CHECK(message.find(".cpp:") != std::string::npos);

    group_threads = threads;
    run([] { words().store(global_index(), global_index()); }, 4);
    CHECK(contents().back() == buffer_words - 1);
    return message;
  }
};

TEST_CASE_FIXTURE(Gpu, "cpu checks: new buffers and shared memory hold poison") {
  const std::vector<uint32_t> poison(buffer_words, UINT32_MAX);
  CHECK(contents() == poison);
  run([] { words().store(global_index(), 1); }, 4);
  buffer.reset();
  buffer = device->allocate(buffer_words * 4);
  CHECK(contents() == poison);

  run(
      [] {
        const Span shared = Span::shared(u32, threads);
        words().store(global_index() % buffer_words, shared.load(local_index()));
        shared.store(local_index(), 0);
      },
      4);
  CHECK(contents() == poison);
}

TEST_CASE_FIXTURE(Gpu, "cpu checks: a message names the lines of both sides of a race") {
  const uint32_t line = Source::current().line();
  const auto write = [] { words().store(local_index(), 1); };
  const auto read = [] { words().store(local_index() + 32, words().load(local_index() ^ 1)); };
  const std::string message = refuses("races", [&] {
    write();
    read();
  });
  CHECK(message.find(format("cpu_checks_test.cpp:{}, in group", line + 2)) != std::string::npos);
  CHECK(message.find(format("cpu_checks_test.cpp:{}, by ", line + 1)) != std::string::npos);
}

TEST_CASE_FIXTURE(Gpu, "cpu checks: accesses out of range") {
  const std::string_view reason = "out of range";
  refuses(reason, [] { words().store(global_index() + 1, 0); }, 4);
  refuses(reason, [] { words().store(local_index(), words().load(local_index() - 1)); });
  refuses(reason, [] { words().store(local_index() + (1U << 30), 0); });
  refuses(reason, [] { words().atomic(Atomic::add, buffer_words, 1); });
  refuses(reason, [] { Span::shared(u32, threads).store(local_index() + 1, 0); });
  refuses(reason, [] {
    use_tiles(tile_shape);
    when(local_index() < 8, [] { Span::shared(f32, 64).store_tile(4, 8, tile_zero()); });
  });
  CHECK_NOTHROW(run(
      [] { when(global_index() < buffer_words, [] { words().store(global_index(), 0); }); }, 9));

  buffer = device->allocate(50);
  CHECK_NOTHROW(run([] { words().store(local_index(), 0); }));
  CHECK_THROWS_AS(run([] { words().store(local_index() + 1, 0); }), DeviceError);
}

TEST_CASE_FIXTURE(Gpu, "cpu checks: races in shared memory, which a barrier cures") {
  using Access = std::function<void(Span)>;
  const Access write_own = [](const Span& shared) { shared.store(local_index(), 1); };
  const Access write_other = [](const Span& shared) { shared.store(local_index() ^ 1, 2); };
  const Access read_first = [](const Span& shared) {
    words().store(local_index(), shared.load(0));
  };
  const Access add_first = [](const Span& shared) { shared.atomic(Atomic::add, 0, 1); };
  const Access store_tiles = [](const Span& shared) {
    shared.as(f32).store_tile(local_index() / 8 * 64, 8, tile_zero());
  };
  const Access copy_other_tile = [](const Span& shared) {
    const Value own = local_index() / 8 * 64;
    shared.as(f32).store_tile(own + 128, 8, shared.as(f32).load_tile(Type::tile_sum, own ^ 64, 8));
  };
  const Access read_own_tile = [](const Span& shared) {
    words().store(local_index(), shared.load(local_index() * 8));
  };
  const std::vector<std::pair<Access, Access>> pairs{
      {write_own, write_other}, {write_own, read_first},        {read_first, write_own},
      {write_own, add_first},   {store_tiles, copy_other_tile}, {store_tiles, read_own_tile}};
  for (const auto& pair : pairs) {
    const auto body = [&](bool ordered) {
      use_tiles(tile_shape);
      const Span shared = Span::shared(u32, 256);
      pair.first(shared);
      if (ordered) barrier();
      pair.second(shared);
    };
    refuses("Put a barrier", [&] { body(false); });
    CHECK_NOTHROW(run([&] { body(true); }));
  }
}

TEST_CASE_FIXTURE(Gpu, "cpu checks: races in buffers") {
  const std::string_view reason = "races";
  refuses(reason, [] { words().store(local_index() / 2, 0); });
  refuses(reason, [] { words().store(local_index(), 0); }, 2);
  refuses(
      reason, [] { words().store(global_index(), words(1).load(global_index() ^ threads)); }, 2);
  refuses(reason, [] {
    words().store(local_index(), 0);
    Span::buffer(1, u8).store(local_index() * 4 + 7, 0);
  });
  refuses(reason, [] {
    words().store(local_index(), 0);
    words().atomic(Atomic::add, 0, 1);
  });

  CHECK_NOTHROW(run([] { words().store(global_index(), words(1).load(global_index()) + 1); }, 4));
  CHECK_NOTHROW(run([] { Span::buffer(0, u8).store(global_index(), 0); }, 4));
  CHECK_NOTHROW(run(
      [] {
        words().atomic(Atomic::add, 0, 1);
        words().store(global_index() + 1, words().load(0));
      },
      3));
  CHECK(contents().front() == 3 * threads);
}

TEST_CASE_FIXTURE(Gpu, "cpu checks: divergence") {
  const auto sum = [] { words().store(local_index(), subgroup_add(local_index())); };
  const auto shuffle = [] { words().store(local_index(), subgroup_shuffle_xor(local_index(), 1)); };
  refuses("divergent barrier", [] { when(disguised_index() < 8, [] { barrier(); }); });
  refuses("divergent barrier",
          [] { loop(disguised_index(), 20, threads, [](Value) { barrier(); }); });
  refuses("divergent subgroup_add", [&] { when(local_index() < 12, sum); });
  refuses("divergent subgroup_shuffle_xor", [&] { when(local_index() != 3, shuffle); });
  refuses("divergent tile address", [] {
    use_tiles(tile_shape);
    Span::shared(f32, 256).store_tile(local_index() * 4, 8, tile_zero());
  });
  CHECK_NOTHROW(run([] { when(group_index() == 1, [] { barrier(); }); }, 2));
  run([&] { when(local_index() >= 8, sum); });
  CHECK(contents()[7] == 7);
  CHECK(contents()[8] == 8 + 9 + 10 + 11 + 12 + 13 + 14 + 15);
}

TEST_CASE_FIXTURE(Gpu, "cpu checks: endless loops") {
  refuses("endless loop",
          [] { loop(0, 1, local_index(), [](Value) { words().store(local_index(), 0); }); });
}

TEST_CASE_FIXTURE(Gpu, "cpu checks: kernels past the device's features") {
  const Body plain = [] { words().store(local_index(), 0); };
  refuses("groups along an axis", plain, 101);
  refuses("was given 2", [] { words(2).store(local_index(), 0); });

  device = open_simulated_gpu({.max_threads = threads, .max_shared_bytes = 64, .max_buffers = 1});
  buffer = device->allocate(buffer_words * 4);
  group_threads = 2 * threads;
  refuses("threads in a group", plain);
  refuses("bytes of shared memory", [] { Span::shared(u32, 17).store(local_index(), 0); });
  refuses("2 buffers", [] { words(1).store(local_index(), 0); });
  refuses("lacks accesses narrower", [] { Span::buffer(0, u8).store(local_index(), 0); });
  refuses("lacks i64",
          [] { Span::buffer(0, i64).store(local_index(), convert(local_index(), Type::i64)); });
  refuses("lacks f64",
          [] { Span::buffer(0, f64).store(local_index(), convert(local_index(), Type::f64)); });
  refuses("lacks subgroups", [] { words().store(local_index(), subgroup_add(local_index())); });

  device = open_simulated_gpu({.subgroup_size = 8});
  buffer = device->allocate(buffer_words * 4);
  refuses("lacks matrix tiles", [] {
    use_tiles(tile_shape);
    Span::shared(f32, 64).store_tile(0, 8, tile_zero());
  });
}

}  // namespace
}  // namespace weft::backend::cpu
