// The C++ interface. The Python tests beside this file compare the numbers with transformers'.

#include <doctest/doctest.h>

#include "counting_model.h"
#include "support/devices.h"
#include "weft/weft.h"

namespace weft::testing {
namespace {

using Ids = std::vector<int32_t>;

LanguageModel first_model() {
  return load_counting_model({.device = test_devices().front().device});
}

float distance(const Array& a, const Array& b) { return max(abs(a - b)).item<float>(); }

}  // namespace

TEST_CASE("generate: steps to the end-of-text token, with no tokenizer") {
  for (const auto& target : test_devices()) {
    INFO(target.name);
    Generator generator(load_counting_model({.device = target.device}), Ids{3, 11});
    for (const int32_t expected : {12, 13, 14, counting_eos}) {
      CHECK_FALSE(generator.result().finish_reason);
      CHECK(generator.step().value().id == expected);
    }
    CHECK_FALSE(generator.step());
    CHECK(generator.result().finish_reason == FinishReason::eos);
    CHECK(generator.result().tokens == Ids{12, 13, 14, counting_eos});
  }
}

TEST_CASE("generate: cancelling") {
  const LanguageModel model = first_model();
  Generation result;
  Ids expected;
  SUBCASE("from the token callback") {
    result = generate(model, Ids{0}, {.on_token = [](const Token& token) { return token.id < 3; }});
    expected = {1, 2, 3};
  }
  SUBCASE("from the progress callback") {
    result = generate(model, Ids(600, 0), {.on_progress = [](int64_t, int64_t) { return false; }});
  }
  SUBCASE("between steps") {
    Generator generator(model, Ids{0});
    generator.step();
    generator.cancel();
    CHECK_FALSE(generator.step());
    result = generator.result();
    expected = {1};
  }
  SUBCASE("by an exception") {
    Generator generator(model, Ids{0}, {.on_token = [](const Token&) -> bool { throw Error(""); }});
    CHECK_THROWS_AS(generator.step(), Error);
    CHECK_FALSE(generator.step());
    result = generator.result();
    expected = {1};
  }
  CHECK(result.finish_reason == FinishReason::cancelled);
  CHECK(result.tokens == expected);
  CHECK(generate(model, Ids{4}, {.max_tokens = 2}).tokens == Ids{5, 6});
}

TEST_CASE("generate: a long prompt reports its progress") {
  std::vector<int64_t> seen;
  const auto record = [&seen](int64_t done, int64_t total) {
    CHECK(total == 1100);
    seen.push_back(done);
    return true;
  };
  CHECK(generate(first_model(), Ids(1100, 7), {.max_tokens = 1, .on_progress = record}).tokens ==
        Ids{8});
  CHECK(seen == std::vector<int64_t>{512, 1024, 1100});
}

TEST_CASE("generate: bad requests are refused at once") {
  const LanguageModel model = first_model();
  CHECK_THROWS_AS(Generator(model, "text"), ValueError);
  CHECK_THROWS_AS(Generator(model, Ids{1}, {.stop = {"text"}}), ValueError);
  CHECK_THROWS_AS(Generator(model, Ids{}), ValueError);
  CHECK_THROWS_AS(Generator(model, Ids(counting_context, 1)), ValueError);
  CHECK_THROWS_AS(Generator(model, Ids{counting_vocabulary}), IndexError);
  CHECK_THROWS_AS(Generator(model, Ids{-1}), IndexError);
}

TEST_CASE("loading: reports its progress, and can be cancelled") {
  LoadOptions options{.device = test_devices().front().device};
  LoadProgress last;
  options.on_progress = [&last](const LoadProgress& progress) {
    CHECK(progress.done > last.done);
    last = progress;
    return true;
  };
  CHECK(load_counting_model(options).info().weight_bytes == (9 * 16 * 16 + 3 * 16) * 4);
  CHECK(last.done == last.total);

  const uint64_t used = options.device.memory().used;
  options.on_progress = [](const LoadProgress&) { return false; };
  CHECK_THROWS_AS(load_counting_model(options), Cancelled);
  CHECK(options.device.memory().used <= used);
}

TEST_CASE("forward: a cache is a value, and can be cut back") {
  for (const auto& target : test_devices()) {
    INFO(target.name);
    const LanguageModel model = load_counting_model({.device = target.device});
    const auto feed = [&](const Ids& ids, KVCache& cache) {
      const Array logits =
          model.forward(asarray(ids, target.device), cache, LanguageModel::Positions::last);
      eval(logits);
      return logits;
    };
    KVCache whole(model);
    const Array expected = feed({1, 2, 3, 4}, whole);

    KVCache cache(model);
    feed({1, 2, 3}, cache);
    KVCache other = cache;
    other.truncate(1);
    CHECK(distance(feed({9, 9, 4}, other), expected) > 1e-3);
    CHECK(distance(feed({4}, cache), expected) < 1e-5);
    other.truncate(1);
    CHECK(distance(feed({2, 3, 4}, other), expected) < 1e-5);
  }
}

TEST_CASE("forward: bad arguments leave the cache as it was") {
  const LanguageModel model = first_model();
  const Device& device = model.device();
  KVCache cache(model);
  CHECK_THROWS_AS(model.forward(zeros({3}, f32, device), cache), TypeError);
  CHECK_THROWS_AS(model.forward(zeros({1, 3}, i32, device), cache), ValueError);
  CHECK_THROWS_AS(model.forward(zeros({0}, i32, device), cache), ValueError);
  CHECK_THROWS_AS(model.forward(zeros({counting_context + 1}, i32, device), cache), ValueError);
  CHECK_THROWS_AS(first_model().forward(zeros({3}, i32, device), cache), ValueError);
  CHECK_THROWS_AS(cache.truncate(1), ValueError);
  CHECK(cache.length() == 0);
}

}  // namespace weft::testing
