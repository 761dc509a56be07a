// The three ways to spell a contraction: einsum, tensordot and vecdot.

#include <algorithm>
#include <numeric>

#include "core/format.h"
#include "ops/arguments.h"
#include "ops/contraction.h"

namespace weft {
namespace {

using ops::Factor;
using ops::has_label;

constexpr std::string_view dots = "...";

/// Labels for `count` axes that broadcast, and so are matched from the last. None is a letter.
std::string broadcast_labels(size_t count) {
  std::string labels(count, 0);
  std::iota(labels.rbegin(), labels.rend(), char{1});
  return labels;
}

std::string letters_from(char first, size_t count) {
  std::string labels(count, 0);
  std::iota(labels.begin(), labels.end(), first);
  return labels;
}

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// The subscripts of one array.
struct Term {
  std::string letters;
  std::optional<size_t> ellipsis;  ///< How many letters come before it.

  explicit Term(std::string_view text) : letters(text) {
    if (const size_t place = text.find(dots); place != std::string_view::npos) {
      ellipsis = place;
      letters.erase(place, dots.size());
    }
    if (!std::ranges::all_of(letters, is_letter)) {
      fail<ValueError>("einsum: '{}' is not a list of axes. Use letters, and at most one '...'.",
                       text);
    }
  }

  std::string labels(size_t unnamed_axes) const {
    return std::string(letters).insert(ellipsis.value_or(0), broadcast_labels(unnamed_axes));
  }
};

std::vector<Factor> label_operands(std::string_view inputs, const std::vector<Array>& operands) {
  const auto count = static_cast<size_t>(std::ranges::count(inputs, ',')) + 1;
  if (count != operands.size()) {
    fail<ValueError>("einsum: '{}' describes {} operands, but {} are given.", inputs, count,
                     operands.size());
  }
  std::vector<Factor> factors;
  for (const Array& operand : operands) {
    const std::string_view text = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(text.size() + 1, inputs.size()));
    const Term term(text);
    const size_t rank = operand.shape().size();
    if (term.ellipsis ? term.letters.size() > rank : term.letters.size() != rank) {
      fail<ValueError>("einsum: '{}' names {} axes, but operand {} has shape {}.", text,
                       term.letters.size(), factors.size(), operand.shape());
    }
    factors.push_back({operand, term.labels(rank - term.letters.size())});
  }
  return factors;
}

/// Raises unless the axes of each label fit together. Only those of different operands broadcast.
void check_sizes(const Factor& a, const Factor& b) {
  const Shape& a_shape = a.array.shape();
  const Shape& b_shape = b.array.shape();
  for (size_t axis = 0; axis < b_shape.size(); ++axis) {
    const char label = b.labels[axis];
    if (!has_label(a.labels, label)) continue;
    const int64_t first = a_shape[a.labels.find(label)];
    const int64_t second = b_shape[axis];
    if (first == second || (&a != &b && (first == 1 || second == 1))) continue;
    fail<ValueError>("einsum: '{}' has size {} in shape {}, but {} in shape {}.",
                     is_letter(label) ? std::string_view(&label, 1) : dots, first, a_shape, second,
                     b_shape);
  }
}

/// How many axes '...' stands for, among the `used` labels.
size_t unnamed_axes(const std::string& used) {
  const auto is_used = [&](char label) { return has_label(used, label); };
  return std::ranges::count_if(broadcast_labels(Shape::capacity), is_used);
}

/// The axes of '...', then the letters that occur once, in ASCII order.
std::string implied_output(const std::string& used) {
  std::string single = used;
  std::erase_if(single, [&](char c) { return !is_letter(c) || std::ranges::count(used, c) > 1; });
  std::ranges::sort(single);
  return broadcast_labels(unnamed_axes(used)) + single;
}

std::string stated_output(std::string_view text, const std::string& used) {
  const Term term(text);
  for (const char label : term.letters) {
    if (!has_label(used, label)) {
      fail<ValueError>("einsum: the output '{}' has '{}', which no operand has.", text, label);
    }
    if (std::ranges::count(term.letters, label) > 1) {
      fail<ValueError>("einsum: the output '{}' has '{}' more than once.", text, label);
    }
  }
  if (!term.ellipsis && unnamed_axes(used) > 0) {
    fail<ValueError>("einsum: the output '{}' needs a '...' for the axes that have no letter.",
                     text);
  }
  return term.labels(unnamed_axes(used));
}

}  // namespace

Array einsum(std::string_view subscripts, const std::vector<Array>& operands) {
  std::string text(subscripts);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::vector<Factor> factors = label_operands(text.substr(0, arrow), operands);
  std::string used;
  for (size_t last = 0; last < factors.size(); ++last) {
    for (size_t first = 0; first <= last; ++first) check_sizes(factors[first], factors[last]);
    used += factors[last].labels;
  }
  const bool implied = arrow == std::string::npos;
  return ops::contract(
      "einsum", factors,
      implied ? implied_output(used) : stated_output(text.substr(arrow + 2), used));
}

Array tensordot(const Array& a, const Array& b, int count) {
  if (count < 0 || count > std::min(a.ndim(), b.ndim())) {
    fail<ValueError>("tensordot: cannot sum over {} axes of shapes {} and {}.", count, a.shape(),
                     b.shape());
  }
  std::vector<int> a_axes(count);
  std::vector<int> b_axes(count);
  std::iota(a_axes.begin(), a_axes.end(), a.ndim() - count);
  std::iota(b_axes.begin(), b_axes.end(), 0);
  return tensordot(a, b, a_axes, b_axes);
}

Array tensordot(const Array& a, const Array& b, const std::vector<int>& a_axes,
                const std::vector<int>& b_axes) {
  if (a_axes.size() != b_axes.size()) {
    fail<ValueError>("tensordot: {} axes of the first cannot pair with {} of the second.",
                     a_axes.size(), b_axes.size());
  }
  ops::check_axes("tensordot", a_axes, a.shape());
  ops::check_axes("tensordot", b_axes, b.shape());
  const Factor left{a, letters_from('a', a.shape().size())};
  Factor right{b, letters_from('A', b.shape().size())};
  std::string output = left.labels + right.labels;
  for (size_t pair = 0; pair < a_axes.size(); ++pair) {
    const size_t of_a = ops::check_axis("tensordot", a_axes[pair], a.shape());
    const size_t of_b = ops::check_axis("tensordot", b_axes[pair], b.shape());
    if (a.shape()[of_a] != b.shape()[of_b]) {
      fail<ValueError>("tensordot: axis {} of shape {} and axis {} of shape {} differ in size.",
                       of_a, a.shape(), of_b, b.shape());
    }
    std::erase_if(output,
                  [&](char c) { return c == left.labels[of_a] || c == right.labels[of_b]; });
    right.labels[of_b] = left.labels[of_a];
  }
  return ops::contract("tensordot", {left, right}, output);
}

Array vecdot(const Array& a, const Array& b, int axis) {
  std::vector<Factor> factors;
  Shape shape;
  for (const Array& x : {a, b}) {
    const size_t summed = ops::check_axis("vecdot", axis, x.shape());
    Shape others = x.shape();
    others.erase(summed);
    shape = ops::broadcast_shapes("vecdot", shape, others);
    factors.push_back({x, broadcast_labels(others.size()).insert(summed, "k")});
  }
  if (a.shape(axis) != b.shape(axis)) {
    fail<ValueError>("vecdot: shapes {} and {} differ along axis {}, which is summed.", a.shape(),
                     b.shape(), axis);
  }
  return ops::contract("vecdot", factors, broadcast_labels(shape.size()));
}

}  // namespace weft
