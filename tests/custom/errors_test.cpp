// Mistakes in a kernel name the user's line.

#include "custom/kernel_helpers.h"

namespace weft::testing {
namespace {

using namespace kernel;

TEST_CASE("a stray index raises when the result is read, and the device goes on") {
  using Wide = const Value<int64_t>&;
  const std::string load_line = line_below(3);
  const std::string store_line = line_below(3);
  const Kernel pick("pick", [](In<int> x, Out<int> out, Wide column, const Value<int>& place) {
    const auto value = x(1, column);
    out[place] = value;
  });
  const Kernel named =
      pick.named({"x", "out", "column", "place"}).with({.grid = {1}, .group = {1}});
  on_devices([&](const Device& device) {
    const Array x = asarray(Ints{1, 2, 3, 4, 5, 6}, {3, 2}, device);
    const Array stray = named(x, 2, 0) + 1;
    check_raises<IndexError>([&] { ints(stray); },
                             {"kernel pick", load_line, "index 2 ", "axis 1 of x", "size 2"});
    check_raises<IndexError>([&] { ints(named(x, int64_t{1} << 32, 0)); }, {"index 4294967296 "});
    check_raises<IndexError>([&] { ints(named(x, 0, -1)); },
                             {store_line, "index -1 ", "out, of size 6"});
    check_raises<IndexError>(
        [&] { ints(named.with({.outputs = {{{1}}}})(zeros({0, 2}, i32, device), 0, 0)); },
        {"axis 0 of x, of size 0"});
    CHECK(ints(named(x, 1, 5)) == Ints{0, 0, 0, 0, 0, 4});
  });
}

TEST_CASE("shared arrays, local arrays, vectors, atomics and tiles are checked too") {
  const Kernel stray("stray", [](InOut<float> y, Value<int> five, int which) {
    const Buffer block = shared(f32, {16, 20});
    if (which == 0) block(five * 4, 0) = 1;
    if (which == 1) local(f32, {5})[five] = 1;
    if (which == 2)
      when(local_index() == 0, [&] { y.store_vector({five - 1}, y.load_vector({0}, 4)); });
    if (which == 3) atomic_add(y[five + 2], 1);
    if (which == 4) TileSum(f32).store(block.tile(five, 0));
    if (which == 5) TileSum(f32).store(block.tile(0, five - 3));
  });
  const std::array<std::string, 6> expected{"index 20 is out of range for axis 0 of the shared",
                                            "index 5 is out of range for the local",
                                            "index 7 is out of range for parameter 1",
                                            "index 7 is out of range for parameter 1",
                                            "index 20 is out of range for axis 0",
                                            "a multiple of 4"};
  on_devices([&](const Device& device) {
    for (int which = 0; which < 6; ++which) {
      check_raises<IndexError>(
          [&] { ints(stray.with({.group = {32}})(ones({7}, f32, device), 5, which)); },
          {expected.at(which)});
    }
  });
}

/// The mistake stands on the line of the call.
void check_refused(const std::string& part, const std::function<void(Buffer x, Buffer y)>& body,
                   std::source_location at = std::source_location::current()) {
  const Kernel wrong("wrong", [&](In<float> x, Out<int> y) { body(x, y); });
  for (const char* name : {"cpu", "sim0"}) {
    check_raises<Error>([&] { wrong(ones({4}, f32, test_device(name).device)); },
                        {"kernel wrong", line_below(0, at) + ":", part});
  }
}

TEST_CASE("what the tracer can see raises at the call") {
  using B = const Buffer&;
  check_refused("holds i32, and the value is f32", [](B x, B y) { y[0] = x[0]; });
  check_refused("takes integers or bool", [](B x, B) { x[0] & 1; });
  check_refused("not an integer", [](B x, B y) { y[x[0]] = 1; });
  check_refused("has 1 axes, and gets 2", [](B x, B) { x(0, 0); });
  check_refused("is an input", [](B x, B) { x[0] = 1; });
  check_refused("must be a bool", [](B x, B) { when(x[0], [] {}); });
  check_refused("does not fit u8", [](B x, B) { cast(x[0], u8) + 300; });
  check_refused("bytes of shared memory", [](B, B) { shared(f32, {1 << 20, 1 << 20}); });
  check_refused("this barrier", [](B, B) { when(local_index() < 3, [] { barrier(); }); });
  check_refused("no run-time loop", [](B, B) { break_loop(); });
  check_refused("no such atomic", [](B, B) { atomic_or(shared(f32, {1})[0], 1); });
  const std::string uneven = "different number of times";
  using E = const Expr&;
  check_refused(uneven, [](B, B y) { loop(0, lane_id(), [&](E) { y[0] = subgroup_sum(1); }); });
}

TEST_CASE("a value stays in its block and its trace") {
  const Array x = ones({4}, f32, Device::open("cpu"));
  const std::string line = line_below(3);
  const Kernel assigns("assigns", [](InOut<float> y) {
    Expr sum = y[0];
    loop(1, 4, [&](const Expr& i) { y[i] = sum = sum + y[i]; });
  });
  check_raises<TypeError>([&] { assigns(x); }, {line, "Make it a Var"});

  std::vector<Expr> kept;
  const Kernel keeps("keeps", [&](InOut<float> y, bool reads) {
    when(y[0] > 0, [&] { kept.push_back(y[1]); });
    if (reads) y[0] = kept[0];
  });
  check_raises<TypeError>([&] { keeps(x, true); }, {"after the branch or loop"});
  check_raises<TypeError>([&] { keeps(x, true); }, {"another trace"});
  check_raises<TypeError>([&] { kept[0] + 1; }, {"outside a kernel"});
  check_raises<TypeError>([&] { map([](const Expr& a) { return group_sum(a); }, x); },
                          {"map", "Write a Kernel"});
}

}  // namespace
}  // namespace weft::testing
