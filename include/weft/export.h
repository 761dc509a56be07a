#pragma once

// A function and its weights as one file, which runs without the code that made it. See
// docs/export.md.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/compile.h"
#include "weft/safetensors.h"

namespace weft {

namespace exported {
struct Access;
}

/// How languages other than C++ hand the outputs to their caller.
enum class ResultForm : uint8_t { array, tuple, dict };

struct ExportOptions {
  std::vector<std::string> input_names = {};   ///< By default "input_0", "input_1" and so on.
  std::vector<std::string> output_names = {};  ///< By default "output_0" and so on.
  /// By default an array if there is one output, and else a tuple.
  std::optional<ResultForm> result_form = {};
};

/// The inputs that a function was traced for, and the outputs that it gives for them.
struct ExportSignature {
  struct Entry {
    std::string name;
    Shape shape;
    DType dtype = f32;
  };
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

/// "(x: f32 (1, 3)) -> (y: f32 (1,))".
std::string to_string(const ExportSignature& signature);

/// A compiled function with its weights, on one device. Copies and threads may share one.
class ExportedFunction {
 public:
  /// Runs the signature that has the inputs' shapes and types. Queues the work, and does not wait.
  std::vector<Array> operator()(std::span<const Array> inputs) const;
  template <std::same_as<Array>... Arrays>
  std::vector<Array> operator()(const Arrays&... inputs) const {
    return (*this)(std::vector<Array>{inputs...});
  }
  /// The same by name, in any order.
  NamedArrays run(const NamedArrays& inputs) const;

  /// At least one. All have the same names.
  const std::vector<ExportSignature>& signatures() const;
  ResultForm result_form() const;
  const Device& device() const;

  /// Writes the file again.
  void save(const std::filesystem::path& path) const;

 private:
  friend struct exported::Access;
  struct State;

  explicit ExportedFunction(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Traces a function once for each set of example inputs that is added. The signatures share their
/// weights.
class Exporter {
 public:
  Exporter();

  /// Only the shapes and types of `inputs` count. What the function captures, the values of its
  /// variables included, becomes weights. It raises `ValueError` if the function writes a variable,
  /// draws from the process's random keys or calls a user's kernel.
  Exporter& add(const CompiledFunction::Function& function, std::span<const Array> inputs);

  /// A failure or a kill leaves the old file as it was.
  void save(const std::filesystem::path& path, const ExportOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Saves `function` with one signature.
void export_function(const CompiledFunction::Function& function, const std::vector<Array>& inputs,
                     const std::filesystem::path& path, const ExportOptions& options = {});

/// Checks the whole file, and raises `IoError` for any fault, or `TypeError` if the device lacks a
/// type that it uses.
ExportedFunction load_exported(const std::filesystem::path& path, const Device& device = {});

/// Checks the graph, but reads no weight and opens no device.
std::vector<ExportSignature> exported_signatures(const std::filesystem::path& path);

}  // namespace weft
