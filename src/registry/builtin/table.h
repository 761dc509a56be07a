#pragma once

// A built-in function is a row in one of the tables of this folder: its signature as Python shows
// it, and a function with those parameters. Rows of one C++ type share the code that unpacks their
// arguments.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "weft/ops.h"
#include "weft/registry/operation.h"

namespace weft::registry {

/// What may be left as None.
using MaybeType = std::optional<DType>;
using MaybeDevice = const std::optional<Device>&;
using MaybeAxis = std::optional<int>;

class Table {
 public:
  /// Rows from now on are in this Python module, such as "random.". With `is_flat`, their names
  /// leave the module out, unless that name is taken.
  void begin_module(std::string_view module, bool is_flat);

  /// A signature that names no result gives an Array.
  template <class Result, class... Parameters>
  Table& row(std::string_view name, std::string_view signature, Result (*function)(Parameters...)) {
    add(name, signature, sizeof...(Parameters), reinterpret_cast<Erased>(function),
        [](Erased erased, Values& arguments) {
          return detail::apply<Parameters...>(reinterpret_cast<decltype(function)>(erased),
                                              arguments);
        });
    return *this;
  }
  /// The last row may read values on the host, or change the host's state.
  void untraceable();

  std::vector<Operation> finish();

 private:
  using Erased = void (*)();
  void add(std::string_view name, std::string_view signature, size_t parameters, Erased function,
           Value (*unpack)(Erased, Values&));

  std::string_view module_;
  bool is_flat_ = true;
  std::vector<Operation> operations_;
};

void add_elementwise(Table& table);
void add_creation(Table& table);
void add_types(Table& table);
void add_manipulation(Table& table);
void add_statistics(Table& table);
void add_linalg(Table& table);
void add_indexing(Table& table);
void add_searching(Table& table);
void add_random(Table& table);
void add_nn_functions(Table& table);
void add_nn_spatial(Table& table);

/// An array, a number, or a list of numbers, which goes to the device of `neighbour`.
Operand operand_beside(const Value& value, const Operand& neighbour);
/// The position of `name` among `choices`. It raises ValueError, naming `parameter`, for another.
size_t choose(std::string_view parameter, std::string_view name,
              const std::vector<std::string>& choices);

}  // namespace weft::registry
