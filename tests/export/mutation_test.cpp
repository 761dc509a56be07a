// Edited files are refused, or run: they never crash, and the simulated GPU sees no bad access.

#include <doctest/doctest.h>

#include <cctype>
#include <fstream>
#include <random>

#include "core/format.h"
#include "core/os.h"
#include "export/loader.h"
#include "export/names.h"
#include "io/scratch.h"
#include "ops/quantized.h"
#include "support/devices.h"
#include "weft/weft.h"

namespace weft {
namespace {

using Arrays = std::vector<Array>;
using Inputs = std::span<const Array>;
using Random = std::mt19937_64;

size_t pick(Random& random, size_t count) { return static_cast<size_t>(random() % count); }

/// Between them they have every primitive.
std::vector<CompiledFunction::Function> sample_functions(const Device& device) {
  const Array table = random::normal(random::key(1), {6, 4}, f32, device);
  const ops::QuantizedMatrix codes(ops::quantize(table, 4, 4), 4);
  eval(table);
  return {
      [=](Inputs in) { return Arrays{nn::softmax(matmul(in[0], matrix_transpose(table)), -1)}; },
      [=](Inputs in) { return Arrays{matmul(in[0], matrix_transpose(codes.values(f32)))}; },
      [](Inputs in) { return Arrays{cumulative_sum(sort(flip(in[0]), 0), 1), argmax(in[0], 0)}; },
      [](Inputs in) { return Arrays{concat({nn::pad(in[0], {1, 1}) * 2, exp(in[0])}, 1)}; },
      [=](Inputs in) { return Arrays{take(table, in[1], 0), put_along_axis(in[0], in[2], 7, 1)}; },
      [](Inputs in) {
        const Array mask = matmul(in[0], matrix_transpose(in[0])) > 0;
        return Arrays{nn::scaled_dot_product_attention(in[0], in[0], in[0], {.attn_mask = mask})};
      },
      [=](Inputs in) {
        const Array image = reshape(in[0], {1, 1, 3, 4});
        return Arrays{nn::conv2d(image, reshape(table, {4, 1, 2, 3}), {}, {.padding = 1})};
      },
  };
}

Arrays sample_inputs(const Device& device) {
  return {zeros({3, 4}, f32, device), zeros({5}, i32, device), zeros({3, 1}, i32, device)};
}

/// The words and numbers of a text, and what is between them.
std::vector<std::string> split_tokens(std::string_view text) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  std::vector<std::string> tokens;
  for (const char c : text) {
    if (tokens.empty() || is_word(c) != is_word(tokens.back()[0])) tokens.emplace_back();
    tokens.back() += c;
  }
  return tokens;
}

template <class Table>
bool replace_from(const Table& table, std::string& token, Random& random) {
  if (std::ranges::none_of(table, [&](const auto& row) { return row.name == token; })) return false;
  token = table[pick(random, table.size())].name;
  return true;
}

/// A likely stand-in for `token`, so that many edits get past the first checks.
std::string mutated(std::string token, Random& random) {
  static const std::vector<std::string> edges{"-1",
                                              "0",
                                              "1",
                                              "2",
                                              "12",
                                              "257",
                                              "65536",
                                              "2147483647",
                                              "2147483648",
                                              "-2147483649",
                                              "1099511627776",
                                              "9223372036854775807",
                                              "1e99",
                                              "null",
                                              "1, 1",
                                              "[]",
                                              "-9223372036854775808"};
  static const std::vector<std::string> ops{"input", "weight", "iota",   "view",     "pad",
                                            "apply", "reduce", "matmul", "gather",   "scatter",
                                            "sort",  "scan",   "concat", "attention"};
  if (replace_from(exported::dtype_names, token, random) ||
      replace_from(exported::scalar_functions(), token, random) ||
      replace_from(exported::reduction_names, token, random)) {
    return token;
  }
  if (token == "true" || token == "false") return token == "true" ? "false" : "true";
  if (std::ranges::count(ops, token) > 0) return ops[pick(random, ops.size())];
  if (token.size() > 3 || token.find_first_not_of("-0123456789") != std::string::npos) return token;
  if (pick(random, 3) == 0) return edges[pick(random, edges.size())];
  return std::to_string(std::stoi(token) + static_cast<int>(pick(random, 7)) - 3);
}

/// One to three edits, each of one token or of all that are like it.
std::string edit(std::vector<std::string> tokens, Random& random) {
  for (size_t edits = 1 + pick(random, 5) / 2; edits > 0;) {
    std::string& chosen = tokens[pick(random, tokens.size())];
    const std::string old = chosen;
    chosen = mutated(old, random);
    if (chosen == old) continue;
    if (pick(random, 4) == 0) std::ranges::replace(tokens, old, std::string(chosen));
    --edits;
  }
  return join(tokens, "");
}

/// Bytes of 0 and 1 suit every type. Some integers come out as valid indices, and some not.
std::vector<std::byte> some_bytes(const Shape& shape, DType dtype, Random& random) {
  std::vector<std::byte> bytes(static_cast<size_t>(shape.elements()) * itemsize(dtype));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(pick(random, 8) == 0);
  return bytes;
}

bool is_quick(const exported::Program& program) {
  const auto is_small = [](const auto& each) { return each.shape.elements() < 4096; };
  return std::ranges::all_of(program.graphs[0].nodes, is_small) &&
         std::ranges::all_of(program.weights, is_small);
}

bool runs(const std::string& text, const Device& device, Random& random) {
  exported::Program program;
  try {
    program = exported::read_program(text, "the file");
  } catch (const IoError&) {
    return false;
  }
  if (!is_quick(program)) return false;
  exported::Loader loader(text, "the file", device);
  for (const auto& [name, shape, dtype, checksum] : program.weights) {
    loader.add_weight(name, dtype, shape, some_bytes(shape, dtype, random));
  }
  const ExportedFunction function = std::move(loader).finish();
  Arrays inputs;
  for (const auto& [name, shape, dtype] : function.signatures()[0].inputs) {
    inputs.push_back(from_bytes(some_bytes(shape, dtype, random), shape, dtype, device));
  }
  try {
    for (const Array& output : function(inputs)) output.to_vector<float>();
  } catch (const IndexError&) {
    CHECK(device.is_available());
  }
  return true;
}

/// Without the weights' checksums, so that any values will do.
std::string graph_of(const std::filesystem::path& file) {
  exported::Program program =
      exported::read_program(exported::graph_text(safetensors_metadata(file), "file"), "file");
  for (exported::Weight& weight : program.weights) weight.checksum.reset();
  return exported::write_program(program);
}

TEST_CASE("edited graphs are refused or run") {
  const int rounds = os::environment("WEFT_TEST_FULL") ? 50000 : 5000;
  const Device cpu = Device::open("cpu");
  const Scratch scratch;
  for (const char* name : {"cpu", "sim32"}) {
    Random random(std::stoul(os::environment("WEFT_TEST_SEED").value_or("0")));
    for (const auto& function : sample_functions(cpu)) {
      export_function(function, sample_inputs(cpu), scratch.path() / "f.weft");
      const std::vector<std::string> tokens = split_tokens(graph_of(scratch.path() / "f.weft"));
      int ran = 0;
      for (int round = 0; round < rounds; ++round) {
        const std::string text = edit(tokens, random);
        INFO(std::string(name), ": ", text);
        CHECK_NOTHROW(ran += runs(text, testing::test_device(name).device, random));
      }
      CHECK(ran > rounds / 100);
      CHECK(ran < rounds / 2);
    }
  }
}

TEST_CASE("a changed byte never changes the results, and a cut file is refused") {
  const Device cpu = Device::open("cpu");
  const Scratch scratch;
  const std::filesystem::path path = scratch.path() / "f.weft";
  const auto function = sample_functions(cpu)[0];
  Arrays inputs = sample_inputs(cpu);
  inputs[0] = random::normal(random::key(2), {3, 4}, f32, cpu);
  export_function(function, inputs, path);
  const auto expected = load_exported(path, cpu)(inputs)[0].to_vector<float>();
  std::string whole(std::filesystem::file_size(path), ' ');
  std::ifstream(path, std::ios::binary).read(whole.data(), std::ssize(whole));

  size_t refused = 0;
  for (size_t place = 0; place < whole.size(); ++place) {
    std::string changed = whole;
    changed[place] = static_cast<char>(changed[place] ^ (1 << place % 8));
    scratch.write("f.weft", changed);
    try {
      const ExportedFunction loaded = load_exported(path, cpu);
      CHECK(loaded(inputs)[0].to_vector<float>() == expected);
    } catch (const IoError&) {
      ++refused;
    }
    scratch.write("f.weft", whole.substr(0, place));
    CHECK_THROWS_AS(load_exported(path, cpu), IoError);
  }
  CHECK(refused > whole.size() * 9 / 10);
}

}  // namespace
}  // namespace weft
