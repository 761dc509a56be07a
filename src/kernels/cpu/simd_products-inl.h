// ProductRoutines. simd.cpp includes this once for each instruction set.

#include "kernels/cpu/simd_strips-inl.h"

#if defined(WEFT_SIMD_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_PRODUCTS_INL_H
#undef WEFT_SIMD_PRODUCTS_INL_H
#else
#define WEFT_SIMD_PRODUCTS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::kernels::cpu::HWY_NAMESPACE {

template <class Lane>
inline constexpr int64_t panel_width = 2 * width<Lane>;

template <class T>
HWY_INLINE const T* line_of(const Lines& lines, int64_t number) {
  return static_cast<const T*>(lines.data) + number * lines.stride;
}

template <class Lane>
HWY_INLINE Lane* row_of(Sums sums, int64_t number) {
  return static_cast<Lane*>(sums.data) + number * sums.stride;
}

/// Lines that are read at once: enough streams to keep the memory busy.
inline constexpr int64_t streams = 4;

template <class Format, class Lane = typename Format::Lane,
          class Element = typename Format::Element>
HWY_INLINE std::array<Lane, streams> dot_streams(const Lane* left,
                                                 const std::array<const Element*, streams>& right,
                                                 int64_t length) {
  const hn::ScalableTag<Lane> d;
  const int64_t whole = length - length % width<Lane>;
  hn::Vec<decltype(d)> totals[streams];
  // The ragged end comes first: its calls would push the totals out of their registers later.
  HWY_UNROLL(4)
  for (int64_t i = 0; i < streams; ++i) {
    totals[i] = whole == length ? hn::Zero(d)
                                : hn::Mul(load_some<Plain<Lane>>(d, left + whole, length - whole),
                                          load_some<Format>(d, right[i] + whole, length - whole));
  }
  for (int64_t k = 0; k < whole; k += width<Lane>) {
    const auto factor = hn::LoadU(d, left + k);
    HWY_UNROLL(4)
    for (int64_t i = 0; i < streams; ++i) {
      totals[i] = hn::MulAdd(factor, Format::load(d, right[i] + k), totals[i]);
    }
  }
  std::array<Lane, streams> dots;
  HWY_UNROLL(4)
  for (int64_t i = 0; i < streams; ++i) dots[i] = hn::ReduceSum(d, totals[i]);
  return dots;
}

/// Each stream takes its own stretch of the lines, so that it is long enough to be prefetched.
template <class Format>
void dot_lines(const Lines& left, const Lines& right, Sums sums) {
  using Lane = typename Format::Lane;
  using Element = typename Format::Element;
  const int64_t stretch = (right.count + streams - 1) / streams;
  for (int64_t first = 0; first < stretch; ++first) {
    std::array<const Element*, streams> lines;
    for (int64_t i = 0; i < streams; ++i) {
      lines[i] = line_of<Element>(right, std::min(first + i * stretch, right.count - 1));
    }
    for (int64_t row = 0; row < left.count; ++row) {
      const auto dots = dot_streams<Format>(line_of<Lane>(left, row), lines, right.length);
      for (int64_t i = 0, line = first; line < right.count; ++i, line += stretch) {
        row_of<Lane>(sums, row)[line] += dots[i];
      }
    }
  }
}

/// Adds `count` lines, each times its factor, to `totals`. They lie `gap` lines apart.
template <class Format, int64_t count, class Lane = typename Format::Lane>
HWY_INLINE void add_group(const Lane* factors, const Lines& right, int64_t first, int64_t gap,
                          Lane* totals) {
  const auto* lines = line_of<typename Format::Element>(right, first);
  const int64_t stride = gap * right.stride;
  const int64_t length = right.length;
  const hn::ScalableTag<Lane> d;
  hn::Vec<decltype(d)> repeated[count];
  HWY_UNROLL(8)
  for (int64_t i = 0; i < count; ++i) repeated[i] = hn::Set(d, factors[first + i * gap]);
  int64_t n = 0;
  for (; n + width<Lane> <= length; n += width<Lane>) {
    auto total = hn::Zero(d);
    HWY_UNROLL(8)
    for (int64_t i = 0; i < count; ++i) {
      total = hn::MulAdd(repeated[i], Format::load(d, lines + i * stride + n), total);
    }
    hn::StoreU(hn::Add(hn::LoadU(d, totals + n), total), d, totals + n);
  }
  if (const int64_t left = length - n; left > 0) {
    auto total = hn::Zero(d);
    for (int64_t i = 0; i < count; ++i) {
      const auto last = load_some<Format>(d, lines + i * stride + n, left);
      total = hn::MulAdd(hn::Set(d, factors[first + i * gap]), last, total);
    }
    hn::StoreN(hn::Add(hn::LoadN(d, totals + n, left), total), d, totals + n, left);
  }
}

template <class Format>
void add_lines(const Lines& left, const Lines& right, Sums sums) {
  using Lane = typename Format::Lane;
  constexpr int64_t group = 8;
  const int64_t stretch = right.count / group;
  for (int64_t k = 0; k < stretch; ++k) {
    for (int64_t row = 0; row < left.count; ++row) {
      add_group<Format, group>(line_of<Lane>(left, row), right, k, stretch,
                               row_of<Lane>(sums, row));
    }
  }
  for (int64_t k = group * stretch; k < right.count; ++k) {
    for (int64_t row = 0; row < left.count; ++row) {
      add_group<Format, 1>(line_of<Lane>(left, row), right, k, 0, row_of<Lane>(sums, row));
    }
  }
}

template <class Lane>
void add(const void* lanes, int64_t count, void* totals) {
  update(static_cast<Lane*>(totals), static_cast<const Lane*>(lanes), count,
         [](auto total, auto lane) HWY_ATTR { return hn::Add(total, lane); });
}

template <class Format>
void pack_rows(const Lines& right, void* panels) {
  using Lane = typename Format::Lane;
  const hn::ScalableTag<Lane> d;
  for (int64_t k = 0; k < right.count; ++k) {
    const auto* line = line_of<typename Format::Element>(right, k);
    for (int64_t n = 0; n < right.length; n += panel_width<Lane>) {
      Lane* to = static_cast<Lane*>(panels) + n * right.count + k * panel_width<Lane>;
      const int64_t second = std::min(n + width<Lane>, right.length);
      hn::StoreU(load_some<Format>(d, line + n, right.length - n), d, to);
      hn::StoreU(load_some<Format>(d, line + second, right.length - second), d, to + width<Lane>);
    }
  }
}

/// 128 bits of lanes from every `gap`th of `lines`, starting at element `k`.
template <class Format, size_t gap, class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const typename Format::Element* const* lines, int64_t k) {
  if constexpr (hn::MaxLanes(D()) == gap) {
    return Format::load(d, lines[0] + k);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks<Format, gap>(half, lines + hn::MaxLanes(half), k),
                       load_blocks<Format, gap>(half, lines, k));
  }
}

/// Turns the rows of each square, 128 bits on a side, into its columns.
template <class D, size_t side>
HWY_INLINE void transpose(D d, hn::Vec<D> (&square)[side]) {
  HWY_UNROLL(2)
  for (size_t round = 1; round < side; round *= 2) {
    hn::Vec<D> mixed[side];
    HWY_UNROLL(2)
    for (size_t i = 0; i < side / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, square[i], square[i + side / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, square[i], square[i + side / 2]);
    }
    HWY_UNROLL(4)
    for (size_t i = 0; i < side; ++i) square[i] = mixed[i];
  }
}

template <class Format>
void pack_columns(const Lines& right, void* panels) {
  using Lane = typename Format::Lane;
  const hn::ScalableTag<Lane> d;
  constexpr int64_t side = 16 / sizeof(Lane);
  constexpr int64_t panel = panel_width<Lane>;
  const int64_t depth = right.length;
  for (int64_t n = 0; n < right.count || n % panel != 0; n += width<Lane>) {
    Lane* to = static_cast<Lane*>(panels) + n / panel * panel * depth + n % panel;
    std::array<const typename Format::Element*, width<Lane>> lines;
    for (int64_t i = 0; i < width<Lane>; ++i) {
      lines[i] = line_of<typename Format::Element>(right, std::min(n + i, right.count - 1));
    }
    int64_t k = 0;
    for (; k + side <= depth; k += side) {
      hn::Vec<decltype(d)> square[side];
      HWY_UNROLL(4)
      for (int64_t i = 0; i < side; ++i) square[i] = load_blocks<Format, side>(d, &lines[i], k);
      transpose(d, square);
      HWY_UNROLL(4)
      for (int64_t i = 0; i < side; ++i) hn::StoreU(square[i], d, to + (k + i) * panel);
    }
    for (; k < depth; ++k) {
      const hn::CappedTag<Lane, 1> one;
      for (int64_t i = 0; i < width<Lane>; ++i) {
        to[k * panel + i] = hn::GetLane(Format::load(one, lines[i] + k));
      }
    }
  }
}

/// The register tile: `height` rows, starting at `first`, times one panel.
template <int64_t height, class Lane>
HWY_INLINE void multiply_tile(const LeftBlock& left, int64_t first, const Lane* panel, Lane* sums,
                              int64_t stride, bool add, const Lines& ahead) {
  const hn::ScalableTag<Lane> d;
  std::array<const Lane*, height> rows;
  hn::Vec<decltype(d)> low[height];
  hn::Vec<decltype(d)> high[height];
  HWY_UNROLL(6)
  for (int64_t i = 0; i < height; ++i) {
    rows[i] =
        static_cast<const Lane*>(left.data) + std::min(first + i, left.rows - 1) * left.row_stride;
    low[i] = high[i] = hn::Zero(d);
    hwy::Prefetch(sums + i * stride);
  }
  // Between stretches of the depth, it asks for one cache line of each line ahead.
  const int64_t size = itemsize(ahead.dtype);
  const int64_t stretch = ahead.count > 0 ? 64 / size : left.depth;
  const int64_t step = left.depth_stride;
  for (int64_t k = 0, at = 0; k < left.depth; k += stretch) {
    for (int64_t line = 0; line < ahead.count; ++line) {
      hwy::Prefetch(static_cast<const char*>(ahead.data) + (line * ahead.stride + k) * size);
    }
    const Lane* const end = panel + std::min(stretch, left.depth - k) * panel_width<Lane>;
    for (; panel != end; at += step, panel += panel_width<Lane>) {
      const auto right_low = hn::LoadU(d, panel);
      const auto right_high = hn::LoadU(d, panel + width<Lane>);
      HWY_UNROLL(6)
      for (int64_t i = 0; i < height; ++i) {
        const auto factor = hn::Set(d, rows[i][at]);
        low[i] = hn::MulAdd(factor, right_low, low[i]);
        high[i] = hn::MulAdd(factor, right_high, high[i]);
      }
    }
  }
  HWY_UNROLL(6)
  for (int64_t i = 0; i < height; ++i) {
    Lane* to = sums + i * stride;
    if (add) {
      low[i] = hn::Add(low[i], hn::LoadU(d, to));
      high[i] = hn::Add(high[i], hn::LoadU(d, to + width<Lane>));
    }
    hn::StoreU(low[i], d, to);
    hn::StoreU(high[i], d, to + width<Lane>);
  }
}

template <class Lane>
void multiply(const LeftBlock& left, const void* panels, int64_t columns, Sums sums, bool add,
              const Lines& ahead) {
  // Fewer rows would leave the adders waiting for their own results.
  constexpr int64_t short_tile = 4;
  const int64_t share = (ahead.count * register_rows + left.rows - 1) / left.rows;
  int64_t fetched = 0;
  for (int64_t n = 0; n < columns; n += panel_width<Lane>) {
    const Lane* panel = static_cast<const Lane*>(panels) + n * left.depth;
    for (int64_t row = 0; row < left.rows; fetched += share) {
      const int64_t rest = left.rows - row;
      Lane* to = row_of<Lane>(sums, row) + n;
      const Lines next = ahead.some(fetched, share);
      if (rest <= short_tile || (rest > register_rows && rest <= 2 * short_tile)) {
        multiply_tile<short_tile>(left, row, panel, to, sums.stride, add, next);
        row += short_tile;
      } else {
        multiply_tile<register_rows>(left, row, panel, to, sums.stride, add, next);
        row += register_rows;
      }
    }
  }
}

template <class Format, class Lane = typename Format::Lane>
inline constexpr ProductRoutines routines_for{.dot_lines = dot_lines<Format>,
                                              .add_lines = add_lines<Format>,
                                              .add = add<Lane>,
                                              .panel_width = panel_width<Lane>,
                                              .pack_rows = pack_rows<Format>,
                                              .pack_columns = pack_columns<Format>,
                                              .multiply = multiply<Lane>};

/// Products of integers wrap, so their sign makes no difference.
inline const ProductRoutines* find_product_routines(DType dtype) {
  switch (dtype) {
    case f16: return &routines_for<Float16>;
    case bf16: return &routines_for<BrainFloat16>;
    case f32: return &routines_for<Plain<float>>;
    case f64: return &routines_for<Plain<double>>;
    case i64: return &routines_for<Plain<uint64_t>>;
    default: return &routines_for<Plain<uint32_t>>;
  }
}

}  // namespace weft::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
