#include "export/loader.h"

#include <algorithm>

#include "core/crc32.h"
#include "core/format.h"

namespace weft::exported {
namespace {

constexpr const char* graph_key = "weft.export";
constexpr const char* graph_checksum_key = "weft.export.crc32";

std::string text_checksum(const std::string& text) {
  return std::to_string(crc32(std::as_bytes(std::span(text))));
}

void require_types(const Program& program, const Device& device, const std::string& source) {
  for (const Graph& graph : program.graphs) {
    for (const Node& node : graph.nodes) {
      if (device.supports(node.dtype)) continue;
      fail<TypeError>(
          "{} uses {}, which {} does not have. Load it on the cpu, or export it in f32.", source,
          node.dtype, device.id());
    }
  }
}

}  // namespace

Metadata graph_metadata(const std::string& text) {
  return {{graph_key, text}, {graph_checksum_key, text_checksum(text)}};
}

const std::string& graph_text(const Metadata& metadata, const std::string& source) {
  const auto graph = metadata.find(graph_key);
  if (graph == metadata.end()) {
    fail<IoError>("{} holds weights, but no graph. Give a file that weft.export wrote.", source);
  }
  const auto checksum = metadata.find(graph_checksum_key);
  if (checksum != metadata.end() && checksum->second != text_checksum(graph->second)) {
    fail<IoError>("{} is damaged: its graph fails its checksum. Copy or export it again.", source);
  }
  return graph->second;
}

Loader::Loader(std::string text, std::string source, const Device& device)
    : source_(std::move(source)), loaded_{.text = std::move(text), .device = device} {
  loaded_.program = read_program(loaded_.text, source_);
  require_types(loaded_.program, device, source_);
  for (const Weight& weight : loaded_.program.weights) {
    weight_numbers_[weight.name] = loaded_.weights.size();
    loaded_.weights.emplace_back();
  }
}

void Digest::add(std::span<const std::byte> bytes) {
  checksum = crc32(bytes, checksum);
  const auto is_bool = [](std::byte byte) { return byte <= std::byte{1}; };
  could_be_bools = could_be_bools && std::ranges::all_of(bytes, is_bool);
}

void Loader::add_weight(std::string_view name, DType dtype, const Shape& shape,
                        std::span<const std::byte> bytes) {
  Digest digest;
  digest.add(bytes);
  add_weight(name, from_bytes(bytes, shape, dtype, loaded_.device), digest);
}

void Loader::add_weight(std::string_view name, const Array& stored, const Digest& digest) {
  const auto refuse = [&](std::string_view problem) {
    fail<IoError>("{} is damaged: the tensor \"{}\" {}. Copy or export it again.", source_, name,
                  problem);
  };
  const auto found = weight_numbers_.find(name);
  if (found == weight_numbers_.end()) refuse("is no weight of the graph");
  const Weight& weight = loaded_.program.weights[found->second];
  Array& array = loaded_.weights[found->second];
  if (array.defined()) refuse("is stored twice");
  if (stored.dtype() != weight.dtype || stored.shape() != weight.shape) {
    refuse(weft::format("is not {} {}, as the graph says", weight.dtype, weight.shape));
  }
  if (weight.checksum && *weight.checksum != digest.checksum) refuse("fails its checksum");
  if (weight.dtype == boolean && !digest.could_be_bools) refuse("has a bool above 1");
  array = stored;
}

ExportedFunction Loader::finish() && {
  for (const auto& [name, number] : weight_numbers_) {
    if (loaded_.weights[number].defined()) continue;
    fail<IoError>("{} is damaged: it lacks the weight \"{}\". Copy or export it again.", source_,
                  name);
  }
  return Access::make_function(std::move(loaded_));
}

}  // namespace weft::exported
