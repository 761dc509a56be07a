#include <doctest/doctest.h>

#include <array>

#include "core/format.h"
#include "weft/dtype.h"
#include "weft/shape.h"

namespace weft {
namespace {

TEST_CASE("each element type has its names, size and kind") {
  struct Row {
    DType dtype;
    std::string name, numpy_name;
    int bytes;
    char kind;
  };
  const std::array<Row, 10> rows{{{boolean, "bool", "bool", 1, 'b'},
                                  {u8, "u8", "uint8", 1, 'i'},
                                  {i8, "i8", "int8", 1, 'i'},
                                  {u32, "u32", "uint32", 4, 'i'},
                                  {i32, "i32", "int32", 4, 'i'},
                                  {i64, "i64", "int64", 8, 'i'},
                                  {f16, "f16", "float16", 2, 'f'},
                                  {bf16, "bf16", "bfloat16", 2, 'f'},
                                  {f32, "f32", "float32", 4, 'f'},
                                  {f64, "f64", "float64", 8, 'f'}}};
  for (const Row& row : rows) {
    INFO(row.name);
    CHECK(weft::format("{}", row.dtype) == row.name);
    CHECK(parse_dtype(row.name) == row.dtype);
    CHECK(parse_dtype(row.numpy_name) == row.dtype);
    CHECK(itemsize(row.dtype) == row.bytes);
    CHECK(is_floating(row.dtype) == (row.kind == 'f'));
    CHECK(is_integer(row.dtype) == (row.kind == 'i'));
  }
  CHECK_THROWS_WITH_AS(parse_dtype("f8"), doctest::Contains("'f8'"), TypeError);
}

TEST_CASE("C++ types map to element types") {
  CHECK(dtype_of<bool>() == boolean);
  CHECK(dtype_of<uint8_t>() == u8);
  CHECK(dtype_of<int8_t>() == i8);
  CHECK(dtype_of<uint32_t>() == u32);
  CHECK(dtype_of<int32_t>() == i32);
  CHECK(dtype_of<int64_t>() == i64);
  CHECK(dtype_of<float>() == f32);
  CHECK(dtype_of<double>() == f64);
}

TEST_CASE("a shape counts its elements") {
  CHECK(Shape{}.elements() == 1);
  CHECK(Shape{2, 0, 3}.elements() == 0);
  CHECK(Shape{1 << 20, 1 << 20}.elements() == int64_t{1} << 40);
}

TEST_CASE("a shape gains and loses axes") {
  Shape shape{2, 3};
  shape.insert(0, 1);
  shape.insert(2, 7);
  shape.insert(4, 9);
  CHECK(shape == Shape{1, 2, 7, 3, 9});
  shape.erase(1);
  shape.pop_back();
  CHECK(shape == Shape{1, 7, 3});
  CHECK(shape != Shape{1, 7, 3, 9});
}

TEST_CASE("a full shape refuses another axis and stays whole") {
  Shape shape = Shape::filled(Shape::capacity, 1);
  CHECK_THROWS_AS(shape.push_back(2), ValueError);
  CHECK_THROWS_AS(shape.insert(0, 2), ValueError);
  CHECK(shape == Shape::filled(Shape::capacity, 1));
}

TEST_CASE("shapes print as in NumPy") {
  CHECK(weft::format("{} {} {}", Shape{}, Shape{5}, Shape{2, 3}) == "() (5,) (2, 3)");
}

TEST_CASE("byte counts print in binary units") {
  CHECK(format_bytes(1023) == "1023 B");
  CHECK(format_bytes(1536) == "1.5 KiB");
  CHECK(format_bytes(uint64_t{3} << 30) == "3.0 GiB");
  CHECK(format_bytes(uint64_t{2} << 50) == "2048.0 TiB");
}

}  // namespace
}  // namespace weft
