#include "export/rules.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "export/names.h"

namespace weft::exported {
namespace {

using kernels::ReduceOp;

constexpr int max_view_chain = 1024;
/// More than a model of 70 billion weights spends on 4,000 tokens.
constexpr double max_work = 0x1p48;

/// Each rule is about one primitive, and gives its fault or nothing.
class PrimitiveRules {
 public:
  explicit PrimitiveRules(std::span<const Node> nodes) : nodes_(nodes), node_(nodes.back()) {}

  std::string operator()(const graph::Data& /*data*/) const { return count_fault(0, 0); }
  std::string operator()(const graph::Constant& /*constant*/) const { return count_fault(0, 0); }
  std::string operator()(const graph::Call& /*call*/) const { return "is code"; }
  std::string operator()(const graph::Result& /*result*/) const { return "is code"; }

  std::string operator()(const graph::Iota& /*iota*/) const {
    return node_.dtype == i32 ? count_fault(0, 0) : "must be i32";
  }

  std::string operator()(const graph::View& view) const {
    if (arity() != 1) return count_fault(1, 1);
    if (view.layout.strides.size() != rank()) return "must have a stride for each axis";
    if (!stays_inside(view.layout, in(0).shape.elements())) {
      return weft::format("reaches outside its input, of shape {}", in(0).shape);
    }
    return result_fault(node_.shape, in(0).dtype);
  }

  std::string operator()(const graph::Pad& pad) const {
    if (arity() != 1) return count_fault(1, 1);
    if (pad.before.size() != rank() || in(0).shape.size() != rank()) {
      return "must have as many axes as its input and as \"before\"";
    }
    for (size_t axis = 0; axis < rank(); ++axis) {
      if (pad.before[axis] < 0 || pad.before[axis] > node_.shape[axis] - in(0).shape[axis]) {
        return weft::format("has no room for its input along axis {}", axis);
      }
    }
    return result_fault(node_.shape, in(0).dtype);
  }

  std::string operator()(const graph::Apply& apply) const {
    const ScalarFunction& function = row_for(scalar_functions(), apply.op);
    const size_t operands = function.operands.size();
    if (arity() != operands) return count_fault(operands, operands);
    std::optional<DType> common;
    for (size_t i = 0; i <= operands; ++i) {
      const Node& each = i < operands ? in(i) : node_;
      const TypeRule& rule = i < operands ? function.operands[i] : function.result;
      if (each.shape != node_.shape) return "must have the shape of each of its inputs";
      if (rule.is_common && !common) common = each.dtype;
      if (!rule.admits(each.dtype) || (rule.is_common && each.dtype != common)) {
        return weft::format("has {} where {} cannot take or give it", each.dtype, function.name);
      }
    }
    return {};
  }

  std::string operator()(const graph::Reduce& reduce) const {
    if (arity() != 1) return count_fault(1, 1);
    const Shape& whole = in(0).shape;
    if (reduce.axes < 1 || std::cmp_greater(reduce.axes, whole.size())) return no_such_axis;
    if (whole.elements() > graph::max_elements) return too_large_an_input;
    const bool gives_position = reduce.op == ReduceOp::argmax || reduce.op == ReduceOp::argmin;
    return result_fault(Shape(std::span(whole.begin(), whole.end() - reduce.axes)),
                        gives_position ? i32 : in(0).dtype);
  }

  std::string operator()(const graph::Matmul& /*matmul*/) const {
    if (arity() != 2) return count_fault(2, 2);
    const Shape& left = in(0).shape;
    const DType type = in(0).dtype;
    // The kernel needs one more axis, for the sum.
    if (left.size() < 2 || left.size() == Shape::capacity) return "must have 2 to 11 axes";
    if (!agree_but_for(left, in(1).shape, left.size() - 2)) return inputs_differ;
    if (type == boolean || in(1).dtype != type) return "must multiply numbers of one type";
    Shape product = left;
    product.back() = in(1).shape[left.size() - 2];
    const DType wide = type == f16 || type == bf16 ? f32 : type == i8 ? i32 : type;
    return result_fault(product, node_.dtype == wide ? wide : type);
  }

  std::string operator()(const graph::Gather& gather) const {
    if (arity() != 2) return count_fault(2, 2);
    if (!has_axis(gather.axis)) return no_such_axis;
    if (!is_integer(in(1).dtype)) return needs_indices;
    if (!agree_but_for(in(0).shape, in(1).shape, gather.axis)) return inputs_differ;
    return result_fault(in(1).shape, in(0).dtype);
  }

  std::string operator()(const graph::Scatter& scatter) const {
    if (arity() != 3 && arity() != 4) return count_fault(3, 4);
    if (!has_axis(scatter.axis)) return no_such_axis;
    const Shape& written = in(1).shape;
    if (!is_integer(in(1).dtype)) return needs_indices;
    if (written.elements() > graph::max_elements) return too_large_an_input;
    if (!agree_but_for(in(0).shape, written, scatter.axis)) return inputs_differ;
    if (!is(in(2), written, in(0).dtype)) return "must have values like its target, one an index";
    if (arity() == 4 && !is(in(3), written, boolean)) return "must have a bool for each index";
    return result_fault(in(0).shape, in(0).dtype);
  }

  std::string operator()(const graph::Concat& concat) const {
    if (!has_axis(concat.axis)) return no_such_axis;
    Shape joined = node_.shape;
    joined[concat.axis] = 0;
    for (size_t i = 0; i < arity(); ++i) {
      if (!agree_but_for(in(i).shape, joined, concat.axis)) return inputs_differ;
      if (in(i).dtype != node_.dtype) return "must have the type of each of its inputs";
      joined[concat.axis] += in(i).shape[concat.axis];
    }
    return result_fault(joined, node_.dtype);
  }

  std::string operator()(const graph::Sort& /*sort*/) const {
    if (arity() != 1) return count_fault(1, 1);
    const Shape& whole = in(0).shape;
    if (whole.elements() > graph::max_elements) return too_large_an_input;
    if (rank() == 0 || !agree_but_for(whole, node_.shape, rank() - 1) ||
        node_.shape.back() > whole.back()) {
      return "must have the shape of its input, with a last axis that is no longer";
    }
    return result_fault(node_.shape, i32);
  }

  std::string operator()(const graph::Scan& scan) const {
    if (arity() != 1) return count_fault(1, 1);
    if (rank() == 0) return no_such_axis;
    if (scan.op != ReduceOp::sum && scan.op != ReduceOp::prod) return "must be a sum or a prod";
    return node_.dtype == boolean ? "cannot be bool" : result_fault(in(0).shape, in(0).dtype);
  }

  std::string operator()(const graph::Attention& attention) const {
    if (arity() != 4 && arity() != 5) return count_fault(4, 5);
    if (in(0).shape.size() != 5 || in(2).shape.size() != 4) return inputs_differ;
    const Shape& q = in(0).shape;
    const int64_t keys = in(2).shape[2];
    const int64_t value_size = in(2).shape[3];
    const DType type = in(0).dtype;
    if (type != f32 && type != f16 && type != bf16) return "must take f32, f16 or bf16";
    if (!is(in(1), {q[0], q[1], keys, q[4]}, type) ||
        !is(in(2), {q[0], q[1], keys, value_size}, type)) {
      return "must have keys and values that fit its queries";
    }
    if (std::max(q[4], value_size) > graph::attention_max_size) {
      return weft::format("has heads of more than {} elements", graph::attention_max_size);
    }
    if (!is(in(3), {}, i32)) return "must have one i32 as its key length";
    const auto mask_is = [&](DType dtype) {
      return is(in(4), {q[0], q[1], q[2], q[3], keys}, dtype);
    };
    if (arity() == 5 && !mask_is(boolean) && !mask_is(type) && !mask_is(f32)) {
      return "must have a mask with the shape of the scores, of bool, f32 or their type";
    }
    if (!std::isfinite(attention.scale)) return "must have a finite scale";
    if (attention.window < 0 || attention.window > keys + q[3]) return "has a window out of range";
    if (!attention.causal && (attention.window > 0 || attention.queries_are_newest)) {
      return "has settings that only causal attention takes";
    }
    return result_fault({q[0], q[3], q[1], q[2], value_size}, type);
  }

 private:
  static constexpr const char* no_such_axis = "names an axis that it does not have";
  static constexpr const char* inputs_differ = "has inputs whose shapes do not fit together";
  static constexpr const char* needs_indices = "must have integers as its indices";
  static constexpr const char* too_large_an_input = "has an input with too many elements";

  static bool is(const Node& node, const Shape& shape, DType dtype) {
    return node.shape == shape && node.dtype == dtype;
  }

  static bool agree_but_for(Shape a, const Shape& b, size_t axis) {
    if (a.size() != b.size() || axis >= a.size()) return false;
    a[axis] = b[axis];
    return a == b;
  }

  size_t arity() const { return node_.inputs.size(); }
  size_t rank() const { return node_.shape.size(); }
  const Node& in(size_t which) const { return nodes_[node_.inputs[which]]; }
  bool has_axis(int axis) const { return axis >= 0 && std::cmp_less(axis, rank()); }

  /// It divides, since a product could overflow.
  bool stays_inside(const graph::Layout& layout, int64_t elements) const {
    if (layout.offset < 0 || layout.offset >= elements) return false;
    int64_t below = layout.offset;
    int64_t above = elements - 1 - layout.offset;
    for (size_t axis = 0; axis < rank(); ++axis) {
      const int64_t steps = node_.shape[axis] - 1;
      const int64_t stride = layout.strides[axis];
      if (steps == 0 ? stride != 0 : stride > above / steps || stride < -(below / steps)) {
        return false;
      }
      (stride < 0 ? below : above) -= std::abs(stride) * steps;
    }
    return true;
  }

  std::string count_fault(size_t fewest, size_t most) const {
    if (arity() >= fewest && arity() <= most) return {};
    return weft::format("has {} inputs, but takes {}{}", arity(), fewest,
                        most > fewest ? weft::format(" or {}", most) : "");
  }

  std::string result_fault(const Shape& shape, DType dtype) const {
    if (is(node_, shape, dtype)) return {};
    return weft::format("is {} {}, but its inputs give {} {}", node_.dtype, node_.shape, dtype,
                        shape);
  }

  std::span<const Node> nodes_;
  const Node& node_;
};

template <class... Primitives>
bool is_any_of(const Node& node) {
  return (std::holds_alternative<Primitives>(node.primitive) || ...);
}

std::string size_fault(std::span<const Node> nodes) {
  const Node& node = nodes.back();
  const bool is_view = is_any_of<graph::View>(node);
  const int64_t most = is_view ? graph::max_view_elements : graph::max_elements;
  if (std::string fault = shape_fault(node.shape, most); !fault.empty()) return fault;
  if (node.shape.elements() == 0 && !is_any_of<graph::Data, graph::Constant>(node)) {
    return "is empty, which only an input or a constant may be";
  }
  for (const int input : node.inputs) {
    const Shape& shape = nodes[input].shape;
    if (shape.elements() == 0 && !is_any_of<graph::Concat, graph::Scatter>(node)) {
      return "has an empty input";
    }
    const auto is_long = [](int64_t size) { return size > graph::max_elements; };
    if (!is_view && std::ranges::any_of(shape, is_long))
      return "has an input with too long an axis";
  }
  return {};
}

/// About how many multiplications, or other steps, the last node takes.
double work_of_last(std::span<const Node> nodes) {
  const Node& node = nodes.back();
  if (node.inputs.empty() || is_any_of<graph::View>(node)) return 0;
  const Shape& first = nodes[node.inputs[0]].shape;
  const auto results = static_cast<double>(node.shape.elements());
  const auto operands = static_cast<double>(first.elements());
  if (is_any_of<graph::Matmul>(node)) return results * static_cast<double>(first.back());
  if (is_any_of<graph::Attention>(node)) {
    return (results + operands) * static_cast<double>(nodes[node.inputs[1]].shape[2]);
  }
  return is_any_of<graph::Reduce, graph::Sort>(node) ? operands : results;
}

}  // namespace

std::string shape_fault(const Shape& shape, int64_t max_elements) {
  int64_t room = max_elements;
  for (const int64_t size : shape) {
    if (size < 0) return "has a negative size";
    if (size > room) return weft::format("has more than {} elements", max_elements);
    room /= std::max<int64_t>(size, 1);
  }
  return {};
}

std::string Rules::fault_of_last(std::span<const Node> nodes) {
  std::string fault = size_fault(nodes);
  if (fault.empty()) fault = std::visit(PrimitiveRules(nodes), nodes.back().primitive);
  if (!fault.empty()) return fault;
  work_ += work_of_last(nodes);
  if (work_ > max_work) return "takes a call past the limit of 2^48 operations";
  return extend_chains(nodes.back());
}

std::string Rules::extend_chains(const Node& node) {
  const Chain below = node.inputs.empty() ? Chain() : chains_[node.inputs[0]];
  const auto* apply = std::get_if<graph::Apply>(&node.primitive);
  const bool is_nibble = apply != nullptr && apply->op == kernels::ScalarOp::nibble;
  if (is_nibble && below.ends_in_nibble) return "takes a nibble of a nibble";
  chains_.push_back(is_any_of<graph::View>(node) ? Chain{below.views + 1, below.ends_in_nibble}
                                                 : Chain{0, is_nibble});
  if (chains_.back().views <= max_view_chain) return {};
  return weft::format("ends a chain of more than {} views", max_view_chain);
}

}  // namespace weft::exported
