#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ops/picking.h"

namespace weft::ops {

/// Which elements of an array a NumPy index picks, and in what shape.
class Selection {
 public:
  /// Raises unless the index suits `x`. It reads the masks that are on a device.
  Selection(std::string_view operation, const Array& x, const std::vector<Index>& index);

  Array read(const Array& x) const;
  Array write(const Array& x, const Operand& values) const;

 private:
  /// What is picked of one axis: a range, or else `indices`.
  struct Pick {
    int64_t size = 0;
    Range range{};
    Array indices{};
    bool checked = true;    ///< The indices are i32, from 0 to `size - 1`.
    bool distinct = false;  ///< No two of them are equal.

    bool is_whole() const { return !indices.defined() && range.length == size && range.step == 1; }
  };

  /// The axes from the first to the last that is not picked whole, merged into one.
  struct Merged {
    Shape shape;      ///< Of the array.
    size_t axis = 0;  ///< The merged one.
    Array positions;  ///< Along it, in the order of `shape_`.
  };

  void add(int64_t number);
  void add(const Slice& slice);
  void add(Ellipsis mark);
  void add(NewAxis mark);
  void add(const Array& array);
  void add(const HostIndex<int64_t>& integers);
  void add(const HostIndex<bool>& mask);
  void add_indices(Pick pick);
  int64_t take_mask_axes(const Shape& mask);
  int64_t wrap(int64_t number) const;

  Shape source_shape() const;
  std::optional<Merged> merge(const std::vector<Pick>& picks) const;
  Array positions(std::span<const Pick> picks) const;
  Array checked_indices(const Pick& pick) const;
  bool is_distinct() const;
  /// The axes of `shape_` in the order of NumPy's result.
  std::vector<int> result_order() const;
  Array arrange(const Array& values) const;

  std::string_view operation_;
  Shape indexed_;  ///< The array's shape.
  Device device_;
  size_t next_axis_ = 0;
  size_t spare_axes_ = 0;  ///< Those that an ellipsis stands for.

  std::vector<Pick> picks_;  ///< A mask's axes count as one.
  Shape common_;             ///< What the index arrays broadcast to.
  Shape shape_;              ///< Of the result, with `common_` in the place of the first array.
  std::optional<size_t> common_at_;
  bool common_leads_ = false;  ///< NumPy moves `common_` to the front.
};

/// The axes that an entry of an index takes from the array, an ellipsis counting as none.
size_t axes_taken(const Index& entry);

}  // namespace weft::ops
