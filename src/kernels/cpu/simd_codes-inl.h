// CodeRoutines. simd.cpp includes this once for each instruction set.

#include "kernels/cpu/simd_products-inl.h"

#if defined(WEFT_SIMD_CODES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_CODES_INL_H
#undef WEFT_SIMD_CODES_INL_H
#else
#define WEFT_SIMD_CODES_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::kernels::cpu::HWY_NAMESPACE {

/// Two floats for each group of a line, and room to pad them to whole vectors.
using GroupPairs = std::array<float, 2 * most_code_length / 32 + floats>;

/// A group of `size` codes.
template <int64_t bits, int64_t codes>
struct Group {
  static constexpr int64_t size = codes;
  static constexpr int64_t bytes = size * bits / 8;

  /// Calls `body(lane, vector)` with each vector of the codes at `group`.
  template <class Body>
  static HWY_INLINE void unpack(const uint8_t* group, const Body& body) {
    const Floats d;
    const hn::RebindToSigned<Floats> words;
    HWY_UNROLL(8)
    for (int64_t i = 0; i < bytes; i += floats) {
      const auto loaded = hn::BitCast(words, Byte::load(hn::RebindToUnsigned<Floats>(), group + i));
      if constexpr (bits == 4) {
        body(i, hn::ConvertTo(d, hn::And(loaded, hn::Set(words, 15))));
        body(bytes + i, hn::ConvertTo(d, hn::ShiftRight<4>(loaded)));
      } else {
        body(i, hn::ConvertTo(d, loaded));
      }
    }
  }
};

/// Each group's scale and then its offset.
HWY_INLINE void widen_scales(const CodeLines& lines, int64_t line, GroupPairs& pairs) {
  const Floats d;
  const auto* from = reinterpret_cast<const uint16_t*>(lines.scales + line * lines.scale_stride);
  const int64_t count = 2 * lines.groups;
  if (count < floats) return hn::StoreU(load_some<Float16>(d, from, count), d, pairs.data());
  for (int64_t i = 0; i < count; i += floats) {
    const int64_t at = std::min(i, count - floats);
    hn::StoreU(Float16::load(d, from + at), d, &pairs[at]);
  }
}

/// The dots of `left` with some lines, given `left_sums`: 0 and then the sum, for each group.
template <class Group>
HWY_INLINE std::array<float, streams> dot_code_streams(const float* left,
                                                       const GroupPairs& left_sums,
                                                       const CodeLines& right,
                                                       const std::array<int64_t, streams>& lines,
                                                       std::array<GroupPairs, streams>& scales) {
  const Floats d;
  std::array<const uint8_t*, streams> codes;
  FloatVector totals[streams];
  HWY_UNROLL(4)
  for (int64_t i = 0; i < streams; ++i) {
    widen_scales(right, lines[i], scales[i]);
    codes[i] = right.codes + lines[i] * right.code_stride;
    totals[i] = hn::Zero(d);
  }
  for (int64_t group = 0; group < right.groups; ++group, left += Group::size) {
    HWY_UNROLL(4)
    for (int64_t i = 0; i < streams; ++i) {
      const uint8_t* bytes = codes[i] + group * Group::bytes;
      prefetch(bytes, right.code_stride, 1);
      FloatVector part = hn::Zero(d);
      Group::unpack(bytes, [&](int64_t lane, FloatVector code) HWY_ATTR {
        const FloatVector factor = hn::LoadU(d, left + lane);
        part = lane == 0 ? hn::Mul(code, factor) : hn::MulAdd(code, factor, part);
      });
      totals[i] = hn::MulAdd(part, hn::Set(d, scales[i][2 * group]), totals[i]);
    }
  }
  for (int64_t at = 0; at < 2 * right.groups; at += floats) {
    HWY_UNROLL(4)
    for (int64_t i = 0; i < streams; ++i) {
      totals[i] = hn::MulAdd(hn::LoadU(d, &left_sums[at]), hn::LoadU(d, &scales[i][at]), totals[i]);
    }
  }
  std::array<float, streams> dots;
  HWY_UNROLL(4)
  for (int64_t i = 0; i < streams; ++i) dots[i] = hn::ReduceSum(d, totals[i]);
  return dots;
}

/// Σ left × (code × scale + offset) is, for each group, scale × Σ left × code + offset × Σ left.
template <class Group>
void dot_codes(const float* left, const CodeLines& right, float* sums) {
  GroupPairs left_sums;
  std::array<GroupPairs, streams> scales;
  for (int64_t group = 0; group < right.groups; ++group) {
    left_sums[2 * group] = 0;
    left_sums[2 * group + 1] = sum(left + group * Group::size, Group::size);
  }
  std::fill_n(&left_sums[2 * right.groups], floats, 0.0F);
  for (GroupPairs& pairs : scales) std::fill_n(&pairs[2 * right.groups], floats, 0.0F);

  const int64_t stretch = (right.count + streams - 1) / streams;
  for (int64_t first = 0; first < stretch; ++first) {
    std::array<int64_t, streams> lines;
    for (int64_t i = 0; i < streams; ++i) lines[i] = std::min(first + i * stretch, right.count - 1);
    const auto dots = dot_code_streams<Group>(left, left_sums, right, lines, scales);
    for (int64_t i = 0, line = first; line < right.count; ++i, line += stretch)
      sums[line] += dots[i];
  }
}

template <class Group>
void expand_codes(const CodeLines& lines, Sums values) {
  const Floats d;
  GroupPairs scales;
  for (int64_t line = 0; line < lines.count; ++line) {
    widen_scales(lines, line, scales);
    const uint8_t* codes = lines.codes + line * lines.code_stride;
    float* to = row_of<float>(values, line);
    for (int64_t group = 0; group < lines.groups; ++group) {
      const FloatVector scale = hn::Set(d, scales[2 * group]);
      const FloatVector offset = hn::Set(d, scales[2 * group + 1]);
      Group::unpack(codes + group * Group::bytes, [&](int64_t lane, FloatVector code) HWY_ATTR {
        hn::StoreU(hn::MulAdd(code, scale, offset), d, to + group * Group::size + lane);
      });
    }
  }
}

template <class Group>
inline constexpr CodeRoutines routines_for_codes{dot_codes<Group>, expand_codes<Group>};

inline const CodeRoutines* find_code_routines(int64_t bits, int64_t group_size) {
  if (bits == 4) return group_size == 32 ? &routines_for_codes<Group<4, 32>> : nullptr;
  if (group_size == 32) return &routines_for_codes<Group<8, 32>>;
  return group_size == 64 ? &routines_for_codes<Group<8, 64>> : nullptr;
}

}  // namespace weft::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
