// Vectors of lanes from elements, and back. simd.cpp includes this once for each instruction set.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/half.h"

#if defined(WEFT_SIMD_ELEMENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_ELEMENTS_INL_H
#undef WEFT_SIMD_ELEMENTS_INL_H
#else
#define WEFT_SIMD_ELEMENTS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Elsewhere, Highway emulates the f16 conversions without infinities and NaNs.
inline constexpr bool converts_f16 = (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) ||
                                     (HWY_ARCH_ARM_A64 && (HWY_TARGET & HWY_ALL_NEON) != 0);

// A format says how an Element in memory relates to a Lane.

template <class T>
struct Plain {
  using Element = T;
  using Lane = T;

  template <class D>
  static HWY_INLINE hn::Vec<D> load(D d, const Element* from) {
    return hn::LoadU(d, from);
  }
};

struct Float16 {
  using Element = uint16_t;
  using Lane = float;

  template <class D>
  static HWY_INLINE hn::Vec<D> load(D d, const Element* from) {
    if constexpr (converts_f16) {
      const auto bits = hn::LoadU(hn::Rebind<Element, D>(), from);
      return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
    } else {
      std::array<Lane, hn::MaxLanes(D())> lanes;
      std::transform(from, from + lanes.size(), lanes.begin(), f16_to_float);
      return hn::LoadU(d, lanes.data());
    }
  }

  template <class D>
  static HWY_INLINE void store(D d, const Lane* lanes, Element* to) {
    if constexpr (converts_f16) {
      const hn::Rebind<Element, D> bits;
      const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), hn::LoadU(d, lanes));
      hn::StoreU(hn::BitCast(bits, halves), bits, to);
    } else {
      std::transform(lanes, lanes + hn::Lanes(d), to, float_to_f16);
    }
  }
};

struct BrainFloat16 {
  using Element = uint16_t;
  using Lane = float;

  template <class D>
  static HWY_INLINE hn::Vec<D> load(D d, const Element* from) {
    const auto bits = hn::LoadU(hn::Rebind<Element, D>(), from);
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
  }

  template <class D>
  static HWY_INLINE void store(D d, const Lane* lanes, Element* to) {
    const hn::RebindToUnsigned<D> words;
    const hn::Rebind<Element, D> halves;
    const auto values = hn::LoadU(d, lanes);
    const auto bits = hn::BitCast(words, values);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::Add(bits, hn::Add(odd, hn::Set(words, 0x7fff)));
    const auto quiet = hn::Or(bits, hn::Set(words, 0x400000));
    const auto chosen = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(values)), quiet, rounded);
    hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<16>(chosen)), halves, to);
  }
};

template <class Narrow, class Wide>
struct Integer8 {
  using Element = Narrow;
  using Lane = Wide;

  template <class D>
  static HWY_INLINE hn::Vec<D> load(D d, const Element* from) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<Element, D>(), from));
  }
};

/// Stores keep the low byte, whatever the sign.
struct Byte : Integer8<uint8_t, uint32_t> {
  template <class D>
  static HWY_INLINE void store(D d, const Lane* lanes, Element* to) {
    const hn::Rebind<Element, D> bytes;
    hn::StoreU(hn::TruncateTo(bytes, hn::LoadU(d, lanes)), bytes, to);
  }
};

struct Boolean {
  using Element = uint8_t;
  using Lane = uint32_t;

  template <class D>
  static HWY_INLINE hn::Vec<D> load(D d, const Element* from) {
    return hn::VecFromMask(d, hn::Ne(Byte::load(d, from), hn::Zero(d)));
  }

  template <class D>
  static HWY_INLINE void store(D d, const Lane* lanes, Element* to) {
    const hn::Rebind<Element, D> bytes;
    hn::StoreU(hn::TruncateTo(bytes, hn::And(hn::LoadU(d, lanes), hn::Set(d, 1))), bytes, to);
  }
};

/// The lanes in a vector. No enabled instruction set has vectors of unknown size.
template <class Lane>
inline constexpr auto width = static_cast<int64_t>(hn::MaxLanes(hn::ScalableTag<Lane>()));

/// Loads at most a vector's `count` elements, and zeros after them.
template <class Format, class D>
HWY_INLINE hn::Vec<D> load_some(D d, const typename Format::Element* from, int64_t count) {
  using Element = typename Format::Element;
  if (count >= static_cast<int64_t>(hn::Lanes(d))) return Format::load(d, from);
  std::array<Element, hn::MaxLanes(D())> padded{};
  if (count > 0) std::memcpy(padded.data(), from, count * sizeof(Element));
  return Format::load(d, padded.data());
}

}  // namespace weft::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
