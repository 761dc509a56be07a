// Arrays laid out as NumPy's are.

#include "weft/print.h"

#include <algorithm>
#include <ostream>

#include "core/format.h"
#include "core/number_text.h"
#include "ops/front_end.h"
#include "weft/ops.h"

namespace weft {
namespace {

constexpr int64_t most_shown = 1000;
constexpr int64_t edge_count = 3;
constexpr size_t line_width = 75;

/// The elements of `x` in row-major order, as texts of one length.
std::vector<std::string> cells_of(const Array& x) {
  std::vector<std::string> cells;
  if (is_floating(x.dtype())) {
    cells = float_column(x.to_vector<double>(), x.dtype());
  } else {
    for (const int64_t value : x.to_vector<int64_t>()) {
      cells.push_back(x.dtype() != boolean ? std::to_string(value)
                      : value != 0         ? " True"
                                           : "False");
    }
  }
  const size_t width = std::ranges::max(cells, {}, &std::string::size).size();
  for (std::string& cell : cells) cell.insert(0, width - cell.size(), ' ');
  return cells;
}

/// `x` with only `head` entries from the start and `tail` from the end of its longer axes.
Array without_middles(Array x, int64_t head, int64_t tail) {
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const int64_t size = x.shape(axis);
    if (size - head <= tail) continue;
    x = concat({slice(x, axis, 0, head), slice(x, axis, size - tail, size)}, axis);
  }
  return x;
}

class Printer {
 public:
  explicit Printer(const Array& x)
      : shape_(x.shape()),
        summarized_(x.size() > most_shown),
        cells_(cells_of(summarized_ ? without_middles(x, edge_count, edge_count) : x)) {}

  /// The next block of cells, whose outermost axis is `axis`.
  std::string block(size_t axis) {
    const bool is_row = axis + 1 == shape_.size();
    const bool has_gap = summarized_ && shape_[axis] > 2 * edge_count;
    std::vector<std::string> items;
    for (int64_t i = 0; i < (has_gap ? 2 * edge_count : shape_[axis]); ++i) {
      if (has_gap && i == edge_count) items.emplace_back("...");
      items.push_back(is_row ? cells_[next_++] : block(axis + 1));
    }
    const std::string indent(axis + 1, ' ');
    const std::string blank_lines(shape_.size() - axis - 1, '\n');
    return '[' + (is_row ? wrapped(items, indent) : join(items, blank_lines + indent)) + ']';
  }

 private:
  /// Leaves room for the brackets on both sides.
  static std::string wrapped(const std::vector<std::string>& words, const std::string& indent) {
    std::string text;
    size_t column = indent.size();
    for (const std::string& word : words) {
      if (!text.empty() && column + 1 + word.size() > line_width - indent.size()) {
        while (text.back() == ' ') text.pop_back();
        text += '\n' + indent;
        column = indent.size();
      } else if (!text.empty()) {
        text += ' ';
        ++column;
      }
      text += word;
      column += word.size();
    }
    return text;
  }

  Shape shape_;
  bool summarized_;
  std::vector<std::string> cells_;
  size_t next_ = 0;
};

}  // namespace

Array ops::edge_items(const Array& x, int64_t count) {
  return count >= x.size() ? x : without_middles(x, count + 1, count);
}

std::string to_string(const Array& x) {
  if (x.size() == 0) return "[]";
  if (x.ndim() > 0) return Printer(x).block(0);
  if (is_floating(x.dtype())) return float_text(x.item<double>(), x.dtype());
  if (x.dtype() == boolean) return x.item<bool>() ? "True" : "False";
  return std::to_string(x.item<int64_t>());
}

std::ostream& operator<<(std::ostream& stream, const Array& x) { return stream << to_string(x); }

}  // namespace weft
