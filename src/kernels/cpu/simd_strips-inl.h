// StripRoutines. simd.cpp includes this once for each instruction set.

#include <limits>
#include <numbers>

#include "kernels/cpu/simd.h"
#include "kernels/cpu/simd_elements-inl.h"

#if defined(WEFT_SIMD_STRIPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_STRIPS_INL_H
#undef WEFT_SIMD_STRIPS_INL_H
#else
#define WEFT_SIMD_STRIPS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::kernels::cpu::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;
using FloatVector = hn::Vec<Floats>;
inline constexpr int64_t floats = width<float>;

template <class Format>
void widen_as(const void* elements, int64_t count, void* lanes) {
  const hn::ScalableTag<typename Format::Lane> d;
  const auto* from = static_cast<const typename Format::Element*>(elements);
  auto* to = static_cast<typename Format::Lane*>(lanes);
  int64_t i = 0;
  for (; i + floats <= count; i += floats) hn::StoreU(Format::load(d, from + i), d, to + i);
  if (i < count) hn::StoreN(load_some<Format>(d, from + i, count - i), d, to + i, count - i);
}

inline void widen(DType dtype, const void* elements, int64_t count, void* lanes) {
  switch (dtype) {
    case boolean: return widen_as<Boolean>(elements, count, lanes);
    case u8: return widen_as<Byte>(elements, count, lanes);
    case i8: return widen_as<Integer8<int8_t, int32_t>>(elements, count, lanes);
    case f16: return widen_as<Float16>(elements, count, lanes);
    default: return widen_as<BrainFloat16>(elements, count, lanes);
  }
}

template <class Format>
void narrow_as(const void* lanes, int64_t count, void* elements) {
  const hn::ScalableTag<typename Format::Lane> d;
  const auto* from = static_cast<const typename Format::Lane*>(lanes);
  auto* to = static_cast<typename Format::Element*>(elements);
  int64_t i = 0;
  for (; i + floats <= count; i += floats) Format::store(d, from + i, to + i);
  if (i == count) return;
  std::array<typename Format::Lane, floats> last{};
  std::array<typename Format::Element, floats> narrowed;
  std::copy(from + i, from + count, last.begin());
  Format::store(d, last.data(), narrowed.data());
  std::copy_n(narrowed.begin(), count - i, to + i);
}

inline void narrow(DType dtype, const void* lanes, int64_t count, void* elements) {
  switch (dtype) {
    case boolean: return narrow_as<Boolean>(lanes, count, elements);
    case f16: return narrow_as<Float16>(lanes, count, elements);
    case bf16: return narrow_as<BrainFloat16>(lanes, count, elements);
    default: return narrow_as<Byte>(lanes, count, elements);
  }
}

template <class Word>
void fill_as(const void* value, int64_t count, void* out) {
  const hn::ScalableTag<Word> d;
  auto* to = static_cast<Word*>(out);
  Word word;
  std::memcpy(&word, value, sizeof word);
  int64_t i = 0;
  for (; i + width<Word> <= count; i += width<Word>) hn::StoreU(hn::Set(d, word), d, to + i);
  for (; i < count; ++i) std::memcpy(to + i, &word, sizeof word);
}

inline void fill(const void* value, int64_t size, int64_t count, void* out) {
  switch (size) {
    case 1: return fill_as<uint8_t>(value, count, out);
    case 2: return fill_as<uint16_t>(value, count, out);
    case 4: return fill_as<uint32_t>(value, count, out);
    default: return fill_as<uint64_t>(value, count, out);
  }
}

inline void count_up(int32_t first, int32_t step, int64_t count, int32_t* out) {
  const hn::ScalableTag<int32_t> d;
  const auto leap = hn::Mul(hn::Set(d, step), hn::Set(d, width<int32_t>));
  auto next = hn::MulAdd(hn::Iota(d, 0), hn::Set(d, step), hn::Set(d, first));
  int64_t i = 0;
  for (; i + width<int32_t> <= count; i += width<int32_t>, next = hn::Add(next, leap)) {
    hn::StoreU(next, d, out + i);
  }
  for (; i < count; ++i) out[i] = static_cast<int32_t>(first + i * step);
}

inline void prefetch(const void* data, int64_t offset, int64_t bytes) {
  // The address may be outside any buffer, which a prefetch allows and pointer arithmetic does not.
  const uintptr_t first = reinterpret_cast<uintptr_t>(data) + offset;
  for (int64_t at = 0; at < bytes; at += 64) {
    hwy::Prefetch(reinterpret_cast<const char*>(first + at));  // NOLINT(performance-no-int-to-ptr)
  }
}

inline float sum(const float* values, int64_t count) {
  const Floats d;
  FloatVector even = hn::Zero(d);
  FloatVector odd = hn::Zero(d);
  int64_t i = 0;
  for (; i + 2 * floats <= count; i += 2 * floats) {
    even = hn::Add(even, hn::LoadU(d, values + i));
    odd = hn::Add(odd, hn::LoadU(d, values + i + floats));
  }
  for (; i < count; i += floats) even = hn::Add(even, hn::LoadN(d, values + i, count - i));
  return hn::ReduceSum(d, hn::Add(even, odd));
}

inline void sum_each(const float* values, int64_t count, double* totals) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> halves;
  int64_t i = 0;
  for (; i + width<double> <= count; i += width<double>) {
    const auto wide = hn::PromoteTo(d, hn::LoadU(halves, values + i));
    hn::StoreU(hn::Add(hn::LoadU(d, totals + i), wide), d, totals + i);
  }
  for (; i < count; ++i) totals[i] += values[i];
}

inline void round_each(const double* totals, int64_t count, float* results) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> halves;
  int64_t i = 0;
  for (; i + width<double> <= count; i += width<double>) {
    hn::StoreU(hn::DemoteTo(halves, hn::LoadU(d, totals + i)), halves, results + i);
  }
  for (; i < count; ++i) results[i] = static_cast<float>(totals[i]);
}

template <bool is_max>
HWY_INLINE FloatVector better(FloatVector a, FloatVector b) {
  return is_max ? hn::Max(a, b) : hn::Min(a, b);
}

template <bool is_max>
float extreme(const float* values, int64_t count) {
  const Floats d;
  const FloatVector first = hn::Set(d, values[0]);
  FloatVector best = first;
  auto has_nan = hn::IsNaN(first);
  for (int64_t i = 0; i < count; i += floats) {
    const FloatVector next = i + floats <= count ? hn::LoadU(d, values + i)
                                                 : hn::LoadNOr(first, d, values + i, count - i);
    best = better<is_max>(best, next);
    has_nan = hn::Or(has_nan, hn::IsNaN(next));
  }
  if (!hn::AllFalse(d, has_nan)) return std::numeric_limits<float>::quiet_NaN();
  return is_max ? hn::ReduceMax(d, best) : hn::ReduceMin(d, best);
}

/// Sets `values[i]` to `function(values[i], others[i])`.
template <class Lane, class Other, class Function>
HWY_INLINE void update(Lane* values, const Other* others, int64_t count, const Function& function) {
  const hn::ScalableTag<Lane> d;
  const hn::ScalableTag<Other> other;
  int64_t i = 0;
  for (; i + width<Lane> <= count; i += width<Lane>) {
    hn::StoreU(function(hn::LoadU(d, values + i), hn::LoadU(other, others + i)), d, values + i);
  }
  if (const int64_t left = count - i; left > 0) {
    const auto last = function(hn::LoadN(d, values + i, left), hn::LoadN(other, others + i, left));
    hn::StoreN(last, d, values + i, left);
  }
}

template <bool is_max>
void extreme_each(const float* values, int64_t count, float* totals) {
  update(totals, values, count, [](FloatVector total, FloatVector value) HWY_ATTR {
    return hn::IfThenElse(hn::IsEitherNaN(total, value), hn::NaN(Floats()),
                          better<is_max>(total, value));
  });
}

inline void scale(float* values, int64_t count, float factor) {
  update(values, values, count, [factor](FloatVector value, FloatVector) HWY_ATTR {
    return hn::Mul(value, hn::Set(Floats(), factor));
  });
}

inline void keep_where(const uint32_t* mask, int64_t count, float* values, float otherwise) {
  update(values, mask, count, [otherwise](FloatVector value, auto keeps) HWY_ATTR {
    const Floats d;
    return hn::BitwiseIfThenElse(hn::BitCast(d, keeps), value, hn::Set(d, otherwise));
  });
}

/// exp(x) for x ≤ 0 or NaN. Results that would be subnormal, and so slow to multiply, are 0.
HWY_INLINE FloatVector decay(FloatVector x) {
  const Floats d;
  const hn::RebindToUnsigned<Floats> words;
  const auto vanishes = hn::Lt(x, hn::Set(d, -87.0F));
  x = hn::IfThenZeroElse(vanishes, x);

  // x = n ln 2 + r. The addition rounds n, and leaves a float's exponent for it in the low bits.
  const FloatVector rounder = hn::Set(d, 0x1.8p23F + 127);
  const FloatVector biased = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<float>), rounder);
  const FloatVector n = hn::Sub(biased, rounder);
  constexpr float ln2_high = 0x1.63p-1F;  // Short, so that its multiples are exact.
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const FloatVector r =
      hn::NegMulAdd(n, hn::Set(d, ln2_low), hn::NegMulAdd(n, hn::Set(d, ln2_high), x));

  constexpr std::array<float, 7> taylor{1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
  FloatVector series = hn::Set(d, 1.0F / 5040);
  HWY_UNROLL(7)
  for (const float term : taylor) series = hn::MulAdd(series, r, hn::Set(d, term));
  const FloatVector power = hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(words, biased)));
  return hn::IfThenZeroElse(vanishes, hn::Mul(series, power));
}

inline float exponentiate(float* values, int64_t count, float shift) {
  update(values, values, count, [shift](FloatVector value, FloatVector) HWY_ATTR {
    return decay(hn::Sub(value, hn::Set(Floats(), shift)));
  });
  return sum(values, count);
}

inline const StripRoutines* find_strip_routines() {
  static constexpr StripRoutines routines{.widen = widen,
                                          .narrow = narrow,
                                          .fill = fill,
                                          .count_up = count_up,
                                          .prefetch = prefetch,
                                          .sum = sum,
                                          .max = extreme<true>,
                                          .min = extreme<false>,
                                          .max_each = extreme_each<true>,
                                          .min_each = extreme_each<false>,
                                          .sum_each = sum_each,
                                          .round_each = round_each,
                                          .scale = scale,
                                          .keep_where = keep_where,
                                          .exponentiate = exponentiate};
  return &routines;
}

}  // namespace weft::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
