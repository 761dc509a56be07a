#pragma once

// New arrays, arrays of another type, and facts about types.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "weft/ops/operand.h"

namespace weft {

Array full(const Shape& shape, Scalar value, DType dtype = f32, const Device& device = {});
Array zeros(const Shape& shape, DType dtype = f32, const Device& device = {});
Array ones(const Shape& shape, DType dtype = f32, const Device& device = {});
/// Zeros, which take no memory until they are stored.
Array empty(const Shape& shape, DType dtype = f32, const Device& device = {});

// These have the shape of `x`, and by default its type and device.
Array full_like(const Array& x, Scalar value, std::optional<DType> dtype = {},
                const std::optional<Device>& device = {});
Array zeros_like(const Array& x, std::optional<DType> dtype = {},
                 const std::optional<Device>& device = {});
Array ones_like(const Array& x, std::optional<DType> dtype = {},
                const std::optional<Device>& device = {});
Array empty_like(const Array& x, std::optional<DType> dtype = {},
                 const std::optional<Device>& device = {});

Array arange(int64_t stop, DType dtype = i64, const Device& device = {});
/// By default f32 if any of the numbers is a float, and otherwise i64.
Array arange(Scalar start, Scalar stop, Scalar step = 1, std::optional<DType> dtype = {},
             const Device& device = {});
/// `count` evenly spaced numbers. Integer types round down.
Array linspace(double start, double stop, int64_t count, bool endpoint = true, DType dtype = f32,
               const Device& device = {});

/// Coordinate grids, as views. `indexing` is "ij", or "xy", which swaps the first two axes.
std::vector<Array> meshgrid(const std::vector<Array>& arrays, std::string_view indexing = "xy");

// Diagonal `k` is the main one for 0, and lies above it for a positive `k`.

/// Ones on diagonal `k`; square by default.
Array eye(int64_t rows, std::optional<int64_t> columns = {}, int64_t k = 0, DType dtype = f32,
          const Device& device = {});
/// The matrices of `x`, with zeros above diagonal `k`.
Array tril(const Array& x, int64_t k = 0);
/// The matrices of `x`, with zeros below diagonal `k`.
Array triu(const Array& x, int64_t k = 0);

Array astype(const Array& x, DType dtype);
/// On `device`, which need not have the type of `x`.
Array astype(const Array& x, DType dtype, const Device& device);
/// The type that arithmetic on arrays of the two types gives.
DType result_type(DType a, DType b);
/// The type of an array of type `a` after arithmetic with the host number `b`.
DType result_type(DType a, Scalar b);
/// Whether `to` holds every value of `from`: NumPy's "safe" casting, which lets i64 become f64.
bool can_cast(DType from, DType to);
/// `kind` is "bool", "signed integer", "unsigned integer", "integral", "real floating",
/// "complex floating" or "numeric".
bool isdtype(DType dtype, std::string_view kind);

struct FloatInfo {
  DType dtype = f32;
  int bits = 0;
  double eps = 0;  ///< The distance from 1 to the next number.
  double max = 0;
  double min = 0;  ///< The most negative finite number.
  double smallest_normal = 0;
};
FloatInfo finfo(DType dtype);

struct IntegerInfo {
  DType dtype = i64;
  int bits = 0;
  int64_t max = 0;
  int64_t min = 0;
};
IntegerInfo iinfo(DType dtype);

}  // namespace weft
