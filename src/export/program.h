#pragma once

// What an exported file says, apart from its weights' values. It belongs to no device.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/node.h"
#include "weft/export.h"

namespace weft::exported {

inline constexpr int64_t format_version = 1;

struct Weight {
  std::string name;
  Shape shape;
  DType dtype = f32;
  std::optional<uint32_t> checksum = {};
};

struct Node {
  /// `Data` is a weight, or else the input whose number the node has.
  graph::Primitive primitive;
  Shape shape;
  DType dtype = f32;
  std::vector<int> inputs = {};
  int weight = -1;
};

/// One signature. Its inputs come first, and each node comes after those that it reads.
struct Graph {
  std::vector<Node> nodes;
  size_t inputs = 0;
  std::vector<int> results = {};
};

struct Program {
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  ResultForm result_form = ResultForm::tuple;
  std::vector<Weight> weights;
  std::vector<Graph> graphs;
};

std::string write_program(const Program& program);

/// Gives only programs that are safe to run. Any fault is an IoError that names `source`.
Program read_program(std::string_view text, const std::string& source);

std::vector<ExportSignature> signatures_of(const Program& program);

}  // namespace weft::exported
