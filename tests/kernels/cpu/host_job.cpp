#include "kernels/cpu/host_job.h"

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "core/half.h"
#include "each_simd_target.h"
#include "kernels/cpu/host_kernels.h"

namespace weft::kernels::test {
namespace {

template <class T>
double read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return static_cast<double>(value);
}

template <class T>
void write(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

double decode(DType dtype, const std::byte* element) {
  switch (dtype) {
    case i8: return read<int8_t>(element);
    case u32: return read<uint32_t>(element);
    case i32: return read<int32_t>(element);
    case i64: return read<int64_t>(element);
    case f16: return f16_to_float(static_cast<uint16_t>(read<uint16_t>(element)));
    case bf16: return bf16_to_float(static_cast<uint16_t>(read<uint16_t>(element)));
    case f32: return read<float>(element);
    case f64: return read<double>(element);
    default: return read<uint8_t>(element);
  }
}

void encode(DType dtype, double value, std::byte* element) {
  if (dtype == f16) return write(element, float_to_f16(static_cast<float>(value)));
  if (dtype == bf16) return write(element, float_to_bf16(static_cast<float>(value)));
  if (dtype == f32) return write(element, static_cast<float>(value));
  if (dtype == f64) return write(element, value);
  const auto integer = static_cast<int64_t>(value);
  if (dtype == i64) return write(element, integer);
  if (itemsize(dtype) == 4) return write(element, static_cast<uint32_t>(integer));
  write(element, static_cast<uint8_t>(integer));
}

double rounded(DType dtype, double value) {
  std::array<std::byte, 8> element{};
  encode(dtype, value, element.data());
  return decode(dtype, element.data());
}

/// The meaning of a job, one element at a time.
class Loops {
 public:
  Loops(const Job& job, std::vector<std::vector<double>> buffers)
      : job_(job),
        buffers_(std::move(buffers)),
        point_(Shape::filled(job.domain.size(), 0)),
        totals_(job.terms.size()) {}

  std::vector<std::vector<double>> run() {
    AxisSet stored = 0;
    for (const Store& store : job_.stores) stored |= strided_axes(store.access.strides);
    visit(all_axes(job_) & ~job_.inner, [&] {
      for (size_t id = 0; id < job_.terms.size(); ++id) {
        const Term& term = job_.terms[id];
        if (term.kind >= Term::Kind::reduce) totals_[id] = total(term);
      }
      visit(job_.inner & stored, [&] {
        for (const Store& store : job_.stores) write(store);
      });
    });
    return buffers_;
  }

 private:
  template <class Body>
  void visit(AxisSet axes, const Body& body) {
    for (int64_t left = extent(job_, axes); left > 0; --left) {
      body();
      for (size_t axis = point_.size(); axis-- > 0;) {
        if ((axes >> axis & 1) == 0) continue;
        if (++point_[axis] < job_.domain[axis]) break;
        point_[axis] = 0;
      }
    }
  }

  int64_t position(const Access& access) const {
    return std::inner_product(point_.begin(), point_.end(), access.strides.begin(), access.offset);
  }

  double* element(const Access& access) {
    for (const Guard& guard : access.guards) {
      const int64_t coordinate = position(job_.terms[guard.position].access);
      if (coordinate < 0 || coordinate >= guard.bound) return nullptr;
    }
    int64_t number = position(access);
    if (access.index >= 0) {
      auto index = static_cast<int64_t>(value(access.index));
      if (index < 0 && access.index_wraps) index += access.index_bound;
      if (index < 0 || index >= access.index_bound) return nullptr;
      number += index * access.index_stride;
    }
    return &buffers_[access.buffer].at(number);
  }

  double value(int id) {
    const Term& term = job_.terms[id];
    if (term.kind >= Term::Kind::reduce) return totals_[id];
    if (term.kind == Term::Kind::position) return static_cast<double>(position(term.access));
    if (term.kind == Term::Kind::load) {
      const double* found = element(term.access);
      return found != nullptr ? *found : 0;
    }
    const double a = value(term.args[0]);
    if (term.op == ScalarOp::exp) return std::exp(a);
    const double b = value(term.args[1]);
    if (term.op == ScalarOp::nibble) return b == 0 ? std::fmod(a, 16) : std::floor(a / 16);
    if (term.op == ScalarOp::dequantize) {
      const auto halves = static_cast<uint32_t>(b);
      return a * f16_to_float(halves & 0xffff) + f16_to_float(halves >> 16);
    }
    if (term.op == ScalarOp::add) return a + b;
    if (term.op == ScalarOp::subtract) return a - b;
    return term.op == ScalarOp::multiply ? a * b : a / b;
  }

  double total(const Term& term) {
    std::vector<double> values;
    visit(job_.inner, [&] {
      values.push_back(value(term.args[0]) * (term.args[1] < 0 ? 1 : value(term.args[1])));
    });
    if (term.reduction <= ReduceOp::prod) {
      double result = term.reduction == ReduceOp::prod ? 1 : 0;
      for (const double x : values)
        result = term.reduction == ReduceOp::prod ? result * x : result + x;
      return result;
    }
    const bool is_max = term.reduction == ReduceOp::max || term.reduction == ReduceOp::argmax;
    size_t best = 0;
    for (size_t i = 1; i < values.size() && !std::isnan(values[best]); ++i) {
      if (!(is_max ? values[i] <= values[best] : values[i] >= values[best])) best = i;
    }
    return term.reduction >= ReduceOp::argmax ? static_cast<double>(best) : values[best];
  }

  void write(const Store& store) {
    if (store.mask >= 0 && value(store.mask) == 0) return;
    double* target = element(store.access);
    if (target != nullptr) *target = rounded(job_.terms[store.value].dtype, value(store.value));
  }

  const Job& job_;
  std::vector<std::vector<double>> buffers_;
  Shape point_;
  std::vector<double> totals_;
};

}  // namespace

Shape strides_of(const Shape& domain, const Shape& order) {
  Shape strides = Shape::filled(domain.size(), 0);
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0; stride *= domain[order[i]]) strides[order[i]] = stride;
  return strides;
}

HostJob::HostJob(Job::Kind kind, const Shape& domain, AxisSet inner)
    : job{.kind = kind, .domain = domain, .inner = inner} {
  job.fault_buffer = add_buffer(i32, std::vector<double>(sizeof(Fault) / 4));
}

int HostJob::add_buffer(DType dtype, const std::vector<double>& values) {
  Buffer& buffer = buffers_.emplace_back(Buffer{dtype, {}});
  buffer.bytes.resize(values.size() * itemsize(dtype));
  for (size_t i = 0; i < values.size(); ++i) {
    encode(dtype, values[i], &buffer.bytes[i * itemsize(dtype)]);
  }
  return static_cast<int>(buffers_.size()) - 1;
}

int HostJob::add_term(Term term) {
  for (const int argument : term.args) term.varies |= argument < 0 ? 0 : job.terms[argument].varies;
  if (term.kind >= Term::Kind::reduce) term.varies &= ~job.inner;
  job.terms.push_back(term);
  return static_cast<int>(job.terms.size()) - 1;
}

int HostJob::load(DType dtype, const Shape& order) {
  const bool has_sign = dtype != boolean && dtype != u8 && dtype != u32;
  std::uniform_int_distribution<int> draw(has_sign ? -3 : 0, dtype == boolean ? 1 : 3);
  std::vector<double> values(extent(job, strided_axes(strides_of(job.domain, order))));
  for (double& value : values) value = draw(random_);
  return load(dtype, order, values);
}

int HostJob::load(DType dtype, const Shape& order, const std::vector<double>& values) {
  const Access access{add_buffer(dtype, values), 0, strides_of(job.domain, order)};
  return add_term({.dtype = dtype, .access = access, .varies = strided_axes(access.strides)});
}

int HostJob::position(int64_t offset, const Shape& strides) {
  return add_term({.kind = Term::Kind::position,
                   .dtype = i32,
                   .access = {-1, offset, strides},
                   .varies = strided_axes(strides)});
}

int HostJob::apply(ScalarOp op, int a, int b) {
  return add_term({Term::Kind::apply, job.terms[a].dtype, op, {}, {a, b, -1}});
}

int HostJob::reduce(ReduceOp op, int argument) {
  const DType dtype = op >= ReduceOp::argmax ? i32 : job.terms[argument].dtype;
  return add_term({Term::Kind::reduce, dtype, {}, op, {argument, -1, -1}});
}

int HostJob::dot(DType dtype, int left, int right) {
  return add_term({Term::Kind::dot, dtype, {}, {}, {left, right, -1}});
}

Store& HostJob::store(int value, const Shape& order) {
  const Shape strides = strides_of(job.domain, order);
  const std::vector<double> zeros(extent(job, strided_axes(strides)));
  job.stores.push_back({value, -1, {add_buffer(job.terms[value].dtype, zeros), 0, strides}});
  return job.stores.back();
}

std::vector<double> HostJob::contents(int buffer) const {
  const auto& [dtype, bytes] = buffers_[buffer];
  std::vector<double> values(bytes.size() / itemsize(dtype));
  for (size_t i = 0; i < values.size(); ++i) values[i] = decode(dtype, &bytes[i * itemsize(dtype)]);
  return values;
}

Fault HostJob::fault() const {
  Fault fault;
  std::memcpy(&fault, buffers_[job.fault_buffer].bytes.data(), sizeof fault);
  return fault;
}

void HostJob::run() {
  std::vector<std::byte*> pointers(buffers_.size());
  for (size_t i = 0; i < pointers.size(); ++i) pointers[i] = buffers_[i].bytes.data();
  cpu::host_kernel(job)(pointers, {});
}

void HostJob::check(double tolerance) {
  std::vector<std::vector<double>> inputs(buffers_.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = contents(static_cast<int>(i));
  const auto expected = Loops(job, std::move(inputs)).run();
  const std::vector<Buffer> before = buffers_;
  on_each_target([&] {
    buffers_ = before;
    run();
    for (const Store& store : job.stores) {
      check_close(contents(store.access.buffer), expected[store.access.buffer], tolerance);
    }
  });
}

void check_close(const std::vector<double>& actual, const std::vector<double>& expected,
                 double tolerance) {
  REQUIRE(actual.size() == expected.size());
  const auto close = [&](double got, double wanted) {
    if (!std::isfinite(wanted)) return std::isnan(wanted) ? std::isnan(got) : got == wanted;
    return std::abs(got - wanted) <= tolerance * std::max(1.0, std::abs(wanted));
  };
  size_t at = 0;
  while (at < actual.size() && close(actual[at], expected[at])) ++at;
  CHECK_MESSAGE(at == actual.size(), "element ", at, " is ", actual[at], ", not ", expected[at]);
}

}  // namespace weft::kernels::test
