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
using GroupPairs = std::array<float, 2 * most_code_length / code_group_multiple + floats>;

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

/// Calls `body(lane, codes)` with the one or two vectors of codes at `bytes`.
template <bool has_nibbles, class Body>
HWY_INLINE void unpack_codes(const uint8_t* bytes, int64_t group_bytes, const Body& body) {
  const Floats d;
  const hn::RebindToSigned<Floats> words;
  const auto codes = hn::BitCast(words, Byte::load(hn::RebindToUnsigned<Floats>(), bytes));
  if constexpr (has_nibbles) {
    body(0, hn::ConvertTo(d, hn::And(codes, hn::Set(words, 15))));
    body(group_bytes, hn::ConvertTo(d, hn::ShiftRight<4>(codes)));
  } else {
    body(0, hn::ConvertTo(d, codes));
  }
}

/// The dots of `left` with some lines, given `left_sums`: 0 and then the sum, for each group.
template <bool has_nibbles>
HWY_INLINE std::array<float, streams> dot_code_streams(const float* left,
                                                       const GroupPairs& left_sums,
                                                       const CodeLines& right,
                                                       const std::array<int64_t, streams>& lines,
                                                       std::array<GroupPairs, streams>& scales) {
  const Floats d;
  const int64_t group_bytes = right.group_bytes;
  std::array<const uint8_t*, streams> codes;
  FloatVector totals[streams];
  HWY_UNROLL(4)
  for (int64_t i = 0; i < streams; ++i) {
    widen_scales(right, lines[i], scales[i]);
    codes[i] = right.codes + lines[i] * right.code_stride;
    totals[i] = hn::Zero(d);
  }
  for (int64_t group = 0, byte = 0; group < right.groups; ++group) {
    FloatVector parts[streams];
    HWY_UNROLL(4)
    for (int64_t i = 0; i < streams; ++i) {
      parts[i] = hn::Zero(d);
      hwy::Prefetch(codes[i] + byte + 512);
    }
    for (const int64_t end = byte + group_bytes; byte != end; byte += floats, left += floats) {
      HWY_UNROLL(4)
      for (int64_t i = 0; i < streams; ++i) {
        unpack_codes<has_nibbles>(
            codes[i] + byte, group_bytes, [&](int64_t lane, FloatVector code) HWY_ATTR {
              parts[i] = hn::MulAdd(code, hn::LoadU(d, left + lane), parts[i]);
            });
      }
    }
    if (has_nibbles) left += group_bytes;
    HWY_UNROLL(4)
    for (int64_t i = 0; i < streams; ++i) {
      totals[i] = hn::MulAdd(parts[i], hn::Set(d, scales[i][2 * group]), totals[i]);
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
template <bool has_nibbles>
void dot_codes(const float* left, const CodeLines& right, float* sums) {
  const int64_t size = right.group_bytes * (has_nibbles ? 2 : 1);
  GroupPairs left_sums;
  std::array<GroupPairs, streams> scales;
  for (int64_t group = 0; group < right.groups; ++group) {
    left_sums[2 * group] = 0;
    left_sums[2 * group + 1] = sum(left + group * size, size);
  }
  std::fill_n(&left_sums[2 * right.groups], floats, 0.0F);
  for (GroupPairs& pairs : scales) std::fill_n(&pairs[2 * right.groups], floats, 0.0F);

  const int64_t stretch = (right.count + streams - 1) / streams;
  for (int64_t first = 0; first < stretch; ++first) {
    std::array<int64_t, streams> lines;
    for (int64_t i = 0; i < streams; ++i) lines[i] = std::min(first + i * stretch, right.count - 1);
    const auto dots = dot_code_streams<has_nibbles>(left, left_sums, right, lines, scales);
    for (int64_t i = 0, line = first; line < right.count; ++i, line += stretch)
      sums[line] += dots[i];
  }
}

template <bool has_nibbles>
void expand_codes(const CodeLines& lines, Sums values) {
  const Floats d;
  const int64_t group_bytes = lines.group_bytes;
  GroupPairs scales;
  for (int64_t line = 0; line < lines.count; ++line) {
    widen_scales(lines, line, scales);
    const uint8_t* codes = lines.codes + line * lines.code_stride;
    float* to = row_of<float>(values, line);
    for (int64_t group = 0; group < lines.groups; ++group) {
      const FloatVector scale = hn::Set(d, scales[2 * group]);
      const FloatVector offset = hn::Set(d, scales[2 * group + 1]);
      for (const uint8_t* end = codes + group_bytes; codes != end; codes += floats, to += floats) {
        unpack_codes<has_nibbles>(codes, group_bytes, [&](int64_t lane, FloatVector code) HWY_ATTR {
          hn::StoreU(hn::MulAdd(code, scale, offset), d, to + lane);
        });
      }
      if (has_nibbles) to += group_bytes;
    }
  }
}

inline const CodeRoutines* find_code_routines(bool has_nibbles) {
  static constexpr CodeRoutines bytes{dot_codes<false>, expand_codes<false>};
  static constexpr CodeRoutines nibbles{dot_codes<true>, expand_codes<true>};
  return has_nibbles ? &nibbles : &bytes;
}

}  // namespace weft::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
