// Each of the CPU kernels' paths, at sizes that cross their strips, blocks and tiles. The inputs
// are mostly small integers, whose sums are exact in any order.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "each_simd_target.h"
#include "kernels/cpu/host_job.h"

namespace weft::kernels::test {
namespace {

using Kind = Job::Kind;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::array number_types{u8, i8, u32, i32, i64, f16, bf16, f32, f64};

std::string name(DType dtype) { return std::string(to_string(dtype)); }

TEST_CASE("cpu kernels: elementwise jobs read any layout") {
  for (const DType dtype : number_types) {
    for (const Shape& domain :
         {Shape{1, 1, 1}, Shape{5, 2, 32}, Shape{3, 70, 131}, Shape{9, 90, 3}}) {
      INFO(name(dtype), " ", to_string(domain));
      HostJob test(Kind::elementwise, domain);
      const int reversed = test.load(dtype, {0, 1, 2});
      test.job.terms[reversed].access.offset = domain[2] - 1;
      test.job.terms[reversed].access.strides[2] = -1;
      const int product = test.apply(ScalarOp::multiply, reversed, test.load(dtype, {0, 2, 1}));
      test.store(test.apply(ScalarOp::add, product, test.load(dtype, {1})), {0, 1, 2});
      test.store(product, {2, 0, 1}).mask = test.load(boolean, {0, 2});
      test.check();
    }
  }
}

TEST_CASE("cpu kernels: narrow elements keep their special values") {
  for (const DType dtype : {f16, bf16}) {
    HostJob test(Kind::elementwise, {6});
    test.store(test.load(dtype, {0}, {infinity, -infinity, not_a_number, 0x1p-24, 65504, -1}), {0});
    test.check();
  }
  HostJob bools(Kind::elementwise, {3});
  bools.store(bools.load(boolean, {0}, {0, 2, 128}), {0});
  bools.run();
  check_close(bools.stored(), {0, 1, 1});
}

TEST_CASE("cpu kernels: stores round 16-bit floats to even") {
  for (const auto& [dtype, half_step] : {std::pair{f16, 0x1p-11}, std::pair{bf16, 0x1p-8}}) {
    HostJob test(Kind::elementwise, {3});
    const int steps = test.load(dtype, {0}, {half_step, 3 * half_step, 1.5 * half_step});
    test.store(test.apply(ScalarOp::add, steps, test.load(dtype, {}, {1})), {0});
    on_each_target([&, step = 2 * half_step] {
      test.run();
      check_close(test.stored(), {1, 1 + 2 * step, 1 + step});
    });
  }
}

TEST_CASE("cpu kernels: a computed index is guarded and reported") {
  for (const Shape& index_axes : {Shape{0}, Shape{0, 1}}) {
    for (const auto& [bound, length] : {std::pair{7, 300}, {4, 300}, {4, 20}, {7, 5}}) {
      HostJob test(Kind::elementwise, {7, length});
      const int index =
          test.apply(ScalarOp::add, test.load(i64, index_axes), test.load(i64, {}, {3}));
      const int gathered = test.load(f16, {0, 1});
      Term& term = test.job.terms[gathered];
      term.access = {term.access.buffer, 0, {0, 1}, index, length, bound, true};
      test.store(test.apply(ScalarOp::add, gathered, gathered), {0, 1});
      test.check();
      CHECK(test.fault().kind == (bound == 7 ? Fault::none : Fault::load));
    }
  }
}

TEST_CASE("cpu kernels: an indexed store skips what is masked or out of range") {
  HostJob test(Kind::elementwise, {4});
  const int index = test.load(i32, {0}, {-1, 99, 0, 7});
  const int mask = test.load(boolean, {0}, {1, 0, 1, 1});
  Store& store = test.store(test.load(f32, {0}, {1, 2, 3, 4}), {0});
  store.mask = mask;
  store.access = {store.access.buffer, 0, {0}, index, 1, 4, true};
  test.run();
  check_close(test.stored(), {3, 0, 0, 1});
  CHECK(test.fault().kind == Fault::store);
  CHECK(test.fault().index == 7);
}

TEST_CASE("cpu kernels: an indexed store writes whole rows") {
  HostJob test(Kind::elementwise, {4, 90});
  const int index = test.load(i64, {0}, {2, 9, -1, 0});
  Store& store = test.store(test.load(f16, {0, 1}), {0, 1});
  store.access = {store.access.buffer, 0, {0, 1}, index, 90, 4, true};
  test.check();
  CHECK(test.fault().index == 9);
}

/// Domains of (rows, length), and the order of their input: long, split, short, stacked and strided
/// rows.
const std::vector<std::pair<Shape, Shape>> row_layouts = {{{3, 700}, {0, 1}},
                                                          {{1, 70001}, {0, 1}},
                                                          {{600, 3}, {0, 1}},
                                                          {{33, 50}, {0, 1}},
                                                          {{530, 150}, {1, 0}}};

TEST_CASE("cpu kernels: reductions of every type") {
  for (const DType dtype : number_types) {
    for (const auto& [domain, order] : row_layouts) {
      INFO(name(dtype), " ", to_string(domain));
      HostJob test(Kind::reduce, domain, 0b10);
      const int input = test.load(dtype, order);
      for (const ReduceOp op :
           {ReduceOp::sum, ReduceOp::max, ReduceOp::min, ReduceOp::argmax, ReduceOp::argmin}) {
        test.store(test.reduce(op, input), {0});
      }
      if (domain[1] == 3) test.store(test.reduce(ReduceOp::prod, input), {0});
      test.check();
    }
  }
}

TEST_CASE("cpu kernels: the first NaN wins, and an infinity can") {
  for (const auto& [domain, order] : row_layouts) {
    for (const double special : {not_a_number, -infinity}) {
      std::vector<double> values(domain.elements(), -infinity);
      values[values.size() * 2 / 3] = values.back() = special;
      HostJob test(Kind::reduce, domain, 0b10);
      const int input = test.load(f32, order, values);
      for (const ReduceOp op : {ReduceOp::max, ReduceOp::min, ReduceOp::argmax, ReduceOp::argmin}) {
        test.store(test.reduce(op, input), {0});
      }
      test.check();
    }
  }
}

TEST_CASE("cpu kernels: reductions build on each other") {
  for (const auto& [domain, order] : row_layouts) {
    HostJob test(Kind::reduce, domain, 0b10);
    const int x = test.load(f32, order);
    const int shifted = test.apply(ScalarOp::subtract, x, test.reduce(ReduceOp::max, x));
    const int weight = test.apply(ScalarOp::exp, shifted);
    test.store(test.apply(ScalarOp::divide, test.reduce(ReduceOp::sum, weight), weight), order);
    test.check(2e-6);
  }
}

TEST_CASE("cpu kernels: long f32 sums stay accurate") {
  constexpr int64_t length = 33'792'000;
  HostJob test(Kind::reduce, {length}, 0b1);
  test.store(test.reduce(ReduceOp::sum, test.load(f32, {}, {0.1})), {});
  test.run();
  check_close(test.stored(), {0.1 * length}, 1e-6);
}

TEST_CASE("cpu kernels: products of every type, in every storage order") {
  struct Case {
    Kind kind;
    Shape domain;  // (batch, rows, columns, inner)
  };
  for (const auto& [kind, domain] :
       {Case{Kind::matmul, {2, 19, 37, 261}}, Case{Kind::matmul, {1, 9, 2, 1}},
        Case{Kind::matmul, {1, 14, 18, 1024}}, Case{Kind::matvec, {2, 3, 77, 43}},
        Case{Kind::matvec, {1, 1, 17, 4101}}, Case{Kind::matvec, {1, 2, 70, 600}}}) {
    for (const DType dtype : number_types) {
      for (const bool transposed : {false, true}) {
        INFO(name(dtype), " ", to_string(domain), " ", transposed);
        HostJob test(kind, domain, 0b1000);
        const int left = test.load(dtype, transposed ? Shape{0, 3, 1} : Shape{0, 1, 3});
        const int right = test.load(dtype, transposed ? Shape{0, 3, 2} : Shape{0, 2, 3});
        test.store(test.dot(dtype == i8 ? i32 : dtype, left, right), {0, 1, 2});
        test.check();
      }
    }
  }
}

TEST_CASE("cpu kernels: matmul fuses its operands and stores across tiles") {
  HostJob test(Kind::matmul, {533, 531, 2, 3}, 0b1100);
  const int left = test.apply(ScalarOp::add, test.load(f32, {0, 3, 2}), test.load(f32, {0}));
  const int right = test.apply(ScalarOp::multiply, test.load(f32, {2, 3, 1}), test.load(f32, {1}));
  test.store(test.apply(ScalarOp::add, test.dot(f32, left, right), test.load(f32, {1})), {0, 1});
  test.check();
}

TEST_CASE("cpu kernels: matvec takes a prologue, several dots and spread stores") {
  for (const Shape& order : {Shape{1, 3}, Shape{3, 1}}) {
    HostJob test(Kind::matvec, {3, 2100, 2, 21}, 0b1000);
    const int x = test.load(f32, {0, 3});
    const int largest = test.reduce(ReduceOp::max, x);
    const int left = test.apply(ScalarOp::subtract, x, largest);
    const int computed = test.apply(ScalarOp::multiply, test.load(f32, order), test.load(f32, {1}));
    const int first = test.dot(f32, left, test.load(f32, order));
    const int second = test.apply(ScalarOp::add, test.dot(f32, left, computed), largest);
    const int turned = test.apply(ScalarOp::multiply, first, test.load(f32, {2}, {1, -1}));
    test.store(test.apply(ScalarOp::add, turned, second), {0, 2, 1});
    test.check();
  }
}

TEST_CASE("cpu kernels: matvec reads weights that lie in several runs") {
  for (const Shape& order : {Shape{1, 2, 3, 4}, Shape{3, 1, 4, 2}, Shape{1, 3, 2, 4}}) {
    HostJob test(Kind::matvec, {2, 3, 35, 5, 33}, 0b11000);
    test.store(test.dot(bf16, test.load(bf16, {0, 3, 4}), test.load(bf16, order)), {0, 1, 2});
    test.check();
  }
}

/// Two kv heads of two query heads each, with sizes 20 and 11.
struct AttentionCase {
  int64_t queries;
  int64_t length;
  Attention options;
  DType mask;

  static constexpr int64_t keys = 300;
  static constexpr int64_t size = 20;
  static constexpr int64_t value_size = 11;

  bool sees(int64_t query, int64_t key) const {
    const int64_t last = query + (options.queries_are_newest ? length - queries : 0);
    if (!options.causal) return key < length;
    return key < length && key <= last && (options.window == 0 || key > last - options.window);
  }

  std::vector<double> expected(const HostJob& test) const {
    const auto input = [&](int term) { return test.contents(test.job.terms[term].access.buffer); };
    const std::array data{input(0), input(1), input(2), input(4)};
    std::vector<double> outputs(4 * queries * value_size);
    for (int64_t row = 0; row < 4 * queries; ++row) {
      double* output = &outputs[row * value_size];
      double total = 0;
      for (int64_t key = 0; key < keys; ++key) {
        const double entry = data[3][row % queries * keys + key];
        if (!sees(row % queries, key) || (mask == boolean && entry == 0)) continue;
        const int64_t slot = row / (2 * queries) * keys + key;
        const double* query = &data[0][row * size];
        const double score = std::inner_product(query, query + size, &data[1][slot * size], 0.0);
        const double weight = std::exp(score * options.scale + (mask == boolean ? 0 : entry));
        total += weight;
        for (int64_t i = 0; i < value_size; ++i)
          output[i] += weight * data[2][slot * value_size + i];
      }
      for (int64_t i = 0; i < value_size && total > 0; ++i) output[i] /= total;
    }
    return outputs;
  }
};

TEST_CASE("cpu kernels: attention") {
  const std::vector<AttentionCase> cases = {
      {1, 290, {0.125F, true, true}, boolean},  {3, 300, {0.125F, false}, f32},
      {70, 281, {0.125F, true, true, 40}, f32}, {280, 300, {0.125F, true}, boolean},
      {9, 5, {0.125F, true, true}, boolean},    {2, 0, {0.125F, false}, boolean}};
  for (const AttentionCase& each : cases) {
    for (const auto& [dtype, tolerance] : {std::pair{f32, 1e-5}, std::pair{f16, 1e-3}}) {
      INFO(name(dtype), " ", each.queries);
      HostJob test(Kind::attention, {1, 2, 2, each.queries, AttentionCase::keys,
                                     AttentionCase::size, AttentionCase::value_size});
      test.job.attention = each.options;
      test.load(dtype, {1, 2, 3, 5});
      test.load(dtype, {1, 4, 5});
      test.load(dtype, {1, 4, 6});
      test.load(i32, {}, {static_cast<double>(each.length)});
      test.load(each.mask, {3, 4});
      test.store(0, {1, 2, 3, 6});
      const std::vector<double> expected = each.expected(test);
      on_each_target([&, within = tolerance] {
        test.run();
        check_close(test.stored(), expected, within);
      });
    }
  }
}

std::vector<double> stable_order(const std::vector<double>& values, bool descending) {
  const auto before = [](double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; };
  std::vector<double> positions(values.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, [&](double i, double j) {
    const double a = values[static_cast<size_t>(i)];
    const double b = values[static_cast<size_t>(j)];
    return descending ? before(b, a) : before(a, b);
  });
  return positions;
}

TEST_CASE("cpu kernels: sorting and selecting are stable") {
  for (const DType dtype : number_types) {
    for (const auto& [length, keep] : {std::pair{50, 50}, {1000, 900}, {1000, 20}}) {
      for (const bool descending : {false, true}) {
        INFO(name(dtype), " ", length, " ", keep, " ", descending);
        std::vector<double> values(length);
        for (int i = 0; i < length; ++i) values[i] = i * 37 % 101 - 50;
        if (is_floating(dtype))
          std::ranges::copy(std::array{0.0, -0.0, -not_a_number, infinity, not_a_number},
                            &values[9]);
        HostJob test(Kind::sort, {length});
        test.job.keep = keep;
        test.job.descending = descending;
        const int input = test.job.terms[test.load(dtype, {0}, values)].access.buffer;
        test.job.stores.push_back({0, -1, {test.add_buffer(i32, std::vector<double>(keep))}});
        test.run();
        std::vector<double> expected = stable_order(test.contents(input), descending);
        expected.resize(keep);
        check_close(test.stored(), expected);
      }
    }
  }
}

TEST_CASE("cpu kernels: running sums restart on each row and stay accurate") {
  constexpr int64_t length = 100'003;
  HostJob test(Kind::scan, {2, length});
  test.store(test.load(f32, {0}, {0.1, -0.7}), {0, 1});
  test.run();
  std::vector<double> expected;
  for (const double step : {0.1, -0.7}) {
    for (int64_t i = 1; i <= length; ++i) expected.push_back(step * static_cast<double>(i));
  }
  check_close(test.stored(), expected, 2e-7);
}

}  // namespace
}  // namespace weft::kernels::test
