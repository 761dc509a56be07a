#pragma once

// From a graph's text and its weights to a function. It reads no file and never waits, so the
// weights may arrive one at a time from anywhere.

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "export/function.h"

namespace weft::exported {

/// The metadata of a safetensors file that holds the graph `text`.
Metadata graph_metadata(const std::string& text);

/// The graph's text among the metadata of a safetensors file, once its checksum is found right.
const std::string& graph_text(const Metadata& metadata, const std::string& source);

/// What the checks need to know of a tensor's bytes, which may pass in pieces.
struct Digest {
  void add(std::span<const std::byte> bytes);

  uint32_t checksum = 0;
  bool could_be_bools = true;
};

class Loader {
 public:
  /// Checks the graph, and that the device has its types. `source` names the file in errors.
  Loader(std::string text, std::string source, const Device& device);

  /// Checks one stored tensor against the graph, and copies it to the device. In any order.
  void add_weight(std::string_view name, DType dtype, const Shape& shape,
                  std::span<const std::byte> bytes);
  /// The same for one that is on the device already.
  void add_weight(std::string_view name, const Array& stored, const Digest& digest);

  /// Raises if a weight was not added.
  ExportedFunction finish() &&;

 private:
  std::string source_;
  Loaded loaded_;
  std::map<std::string, size_t, std::less<>> weight_numbers_;
};

}  // namespace weft::exported
