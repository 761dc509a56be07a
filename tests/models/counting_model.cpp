#include "counting_model.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include "core/format.h"

namespace weft::testing {
namespace {

constexpr int width = counting_vocabulary;

/// A safetensors file of vectors and square matrices.
class Tensors {
 public:
  void add_matrix(const std::string& name, float (*entry)(int row, int column)) {
    describe(name, format("{0}, {0}", width), width * width);
    for (int index = 0; index < width * width; ++index) {
      values_.push_back(entry(index / width, index % width));
    }
  }

  void add_ones(const std::string& name) {
    describe(name, format("{}", width), width);
    values_.resize(values_.size() + width, 1);
  }

  void write(const std::filesystem::path& path) const {
    const std::string header = "{" + entries_.substr(1) + "}";
    const uint64_t length = header.size();
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(&length), sizeof(length)) << header;
    file.write(reinterpret_cast<const char*>(values_.data()), 4 * std::ssize(values_));
  }

 private:
  void describe(const std::string& name, const std::string& shape, size_t count) {
    entries_ +=
        format(R"(,"{}.weight": {{"dtype": "F32", "shape": [{}], "data_offsets": [{}, {}]}})", name,
               shape, 4 * values_.size(), 4 * (values_.size() + count));
  }

  std::string entries_;
  std::vector<float> values_;
};

void write_model(const std::filesystem::path& folder) {
  std::ofstream(folder / "config.json") << format(
      R"({{"model_type": "llama", "vocab_size": {0}, "hidden_size": {0}, "intermediate_size": {0},
           "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": {1},
           "eos_token_id": {2}}})",
      width, counting_context, counting_eos);
  Tensors tensors;
  tensors.add_matrix("embed_tokens", [](int row, int column) -> float { return row == column; });
  tensors.add_matrix("lm_head",
                     [](int row, int column) -> float { return row == (column + 1) % width; });
  for (const std::string name : {"self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o",
                                 "mlp.gate", "mlp.up", "mlp.down"}) {
    tensors.add_matrix("layers.0." + name + "_proj", [](int row, int column) {
      return 0.05F * std::sin(static_cast<float>(row * 5 + column * column));
    });
  }
  for (const char* name :
       {"norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"}) {
    tensors.add_ones(name);
  }
  tensors.write(folder / "model.safetensors");
}

struct SavedModel {
  SavedModel() {
    std::filesystem::create_directories(folder);
    write_model(folder);
  }
  ~SavedModel() { std::filesystem::remove_all(folder); }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / format("weft-counting-{}", std::random_device()());
};

}  // namespace

LanguageModel load_counting_model(LoadOptions options) {
  static const SavedModel saved;
  options.load_tokenizer = false;
  return LanguageModel::from_pretrained(saved.folder.string(), options);
}

}  // namespace weft::testing
