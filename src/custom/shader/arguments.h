#pragma once

#include "custom/shader/interface.h"
#include "weft/kernel/launch.h"

namespace weft::custom::shader {

/// What a call gives one binding: an array for a storage buffer, else the words of its fields.
struct Filled {
  Array array;
  std::vector<uint32_t> words;
};

/// One for each binding. Throws, naming `operation`, unless the arguments are what they ask for.
std::vector<Filled> fill_bindings(std::string_view operation, const Interface& interface,
                                  const kernel::Arguments& arguments,
                                  std::span<const kernel::Output> outputs, const Device& device);

/// Throws ValueError unless a GPU can bind the array as the binding's type.
void check_size(std::string_view operation, const Binding& binding, const Array& array);

std::string signature_of(const Interface& interface);

}  // namespace weft::custom::shader
