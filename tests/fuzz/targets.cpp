// libFuzzer's targets, one for each parser. WEFT_FUZZ_TARGET names the one to run. Refusing an
// input with one of Weft's errors is right; any other exception, or a sanitizer's report, is a
// fault.

#include <cstdlib>
#include <map>

#include "../io/scratch.h"
#include "core/number_text.h"
#include "core/os.h"
#include "core/utf8.h"
#include "export/loader.h"
#include "io/array_files.h"
#include "io/contents.h"
#include "io/npy.h"
#include "memory_files.h"
#include "models/encoders/classifying_model.h"
#include "models/encoders/embed.h"
#include "models/language/access.h"
#include "models/language/network.h"
#include "models/uploading.h"
#include "plan/winners.h"
#include "text/access.h"
#include "text/chat_template.h"
#include "weft/nn.h"
#include "weft/ops.h"
#include "weft/registry/signature.h"
#include "weft/shader.h"

namespace weft::fuzz {
namespace {

using Input = std::string_view;

void require(bool holds) {
  if (!holds) std::abort();
}

bool is_utf8(std::string_view text) { return valid_length(text) == text.size(); }
std::span<const std::byte> bytes_of(Input input) { return std::as_bytes(std::span(input)); }

const Scratch& scratch() {
  static const Scratch folder;
  return folder;
}

void visit(const io::Json& json) {
  if (json.is_array()) {
    for (const io::Json& item : json.items()) visit(item);
  } else if (json.is_object()) {
    for (const auto& [key, value] : json.members()) visit(value);
  } else if (json.is_string()) {
    require(is_utf8(json.as<std::string_view>()));
  } else if (json.is_number()) {
    const auto number = json.as<double>();
    require(number != number || std::strtod(float_text(number, f64).c_str(), nullptr) == number);
    if (json.is_integer()) json.as<int>();
  }
}

void json(Input input) { visit(io::Json::parse(io::decode_text(input, "input"), "input")); }

void safetensors(Input input) {
  const auto checkpoint = input.starts_with('{') ? checkpoint_of_header(input)
                                                 : checkpoint_of_bytes(std::string(input));
  for (const auto& [name, array] : io::upload_all(checkpoint, Device())) array.read_async().bytes();
}

void training(Input input) {
  const nn::Linear model(3, 2);
  const optim::AdamW optimizer(model.parameters());
  io::resume_training({model, {optimizer}, optim::LossScaler()}, checkpoint_of_header(input),
                      "input");
}

void npy(Input input) {
  const io::HostArray array = io::read_npy(scratch().write("input.npy", input));
  from_bytes(array.bytes, array.shape, array.dtype, Device());
}

void exported_graph(Input input) {
  const exported::Program program = exported::read_program(input, "input");
  const auto is_large = [](const auto& part) { return part.shape.elements() > 4096; };
  if (std::ranges::any_of(program.graphs[0].nodes, is_large) ||
      std::ranges::any_of(program.weights, is_large)) {
    return;
  }
  exported::Loader loader(std::string(input), "input", Device());
  for (const auto& weight : program.weights)
    loader.add_weight(weight.name, ones(weight.shape, weight.dtype), {});
  const ExportedFunction function = std::move(loader).finish();
  std::vector<Array> inputs;
  for (const auto& entry : function.signatures()[0].inputs)
    inputs.push_back(ones(entry.shape, entry.dtype));
  for (const Array& output : function(inputs)) output.read_async().bytes();
}

void tokenizer(Input input) {
  MemoryFiles files(input);
  const Tokenizer tokenizer = text::read_tokenizer(files);
  std::vector<int32_t> ids = tokenizer.encode(files.read("text"));
  ids.insert(ids.end(), {5, 4, 3, 2, 1, 0});
  const std::string whole = tokenizer.decode(ids);
  DecodeStream stream(tokenizer);
  std::string streamed;
  for (const int32_t id : ids) streamed += stream.step(id);
  require(is_utf8(whole) && streamed + stream.finish() == whole);
  tokenizer.encode_input("ab a", "b", {.max_length = 5});
}

void chat_template(Input input) {
  check_utf8("template", input);
  const std::vector<Message> messages = {{"system", " Be brief. "}, {"user", "Cr\xc3\xa8me?\n"}};
  require(is_utf8(text::render_chat(input, {{"bos_token", "<s>"}}, messages,
                                    {.variables = R"({"tools": [{"name": "f", "n": 1.5}]})"})));
}

template <class Model>
std::shared_ptr<Model> load_model(Input input) {
  MemoryFiles files(input);
  const LoadOptions options{.load_tokenizer = false};
  auto model = std::make_shared<Model>(files, options);
  models::upload_weights(files, model->weight_sets(), options);
  return model;
}

Array some_ids() { return asarray(std::vector<int32_t>{0, 2, 1}, Shape{1, 3}); }

void language_model(Input input) {
  const auto model = models::Access::model(load_model<models::LoadedLanguageModel>(input));
  generate(model, std::vector<int32_t>{0, 1}, {.max_tokens = 1});
}

void embedder(Input input) {
  const auto model = load_model<models::EmbeddingModel>(input);
  eval(model->modules(model->encoder.hidden_states(some_ids(), {}, {}), some_ids() > 0));
}

void classifier(Input input) {
  const auto model = load_model<models::ClassifyingModel>(input);
  if (!model->takes_images()) return eval(model->logits(some_ids()));
  const Image fitted = model->fit(Image(std::vector<uint8_t>(7 * 5 * 3), 7, 5));
  if (fitted.pixels().size() < 10'000) eval(model->logits(model->upload({fitted})));
}

void image(Input input) {
  const Image image = Image::decode(bytes_of(input));
  io::resize_and_crop(image, {9, 4}, {5, 6}, static_cast<io::Filter>(input.size() % 6));
}

void wgsl(Input input) { Shader::wgsl(input).signature(); }
void spirv(Input input) { Shader::spirv(bytes_of(input)).signature(); }
void signature(Input input) { to_string(registry::Signature::parse(input)); }

void subscripts(Input input) {
  std::vector<Array> operands = {ones({2, 2}), ones({2, 1, 2}), ones({2})};
  operands.resize(1 + std::ranges::count(input, ',') % 3);
  einsum(input, operands);
}

void tuning(Input input) {
  os::override_cache_folder(scratch().path());
  const plan::Winners winners = {{"problem", "winner"}};
  plan::store_winners({}, winners);
  for (const auto& file : std::filesystem::directory_iterator(scratch().path() / "tuning")) {
    std::ofstream(file.path(), std::ios::app | std::ios::binary) << input;
  }
  require(plan::load_winners({}).contains("problem"));
  std::filesystem::remove_all(scratch().path() / "tuning");
}

using Target = void (*)(Input);

Target chosen_target() {
  const std::map<std::string, Target> targets = {{"chat_template", chat_template},
                                                 {"classifier", classifier},
                                                 {"einsum", subscripts},
                                                 {"embedder", embedder},
                                                 {"exported", exported_graph},
                                                 {"image", image},
                                                 {"json", json},
                                                 {"language_model", language_model},
                                                 {"npy", npy},
                                                 {"safetensors", safetensors},
                                                 {"signature", signature},
                                                 {"spirv", spirv},
                                                 {"tokenizer", tokenizer},
                                                 {"training", training},
                                                 {"tuning", tuning},
                                                 {"wgsl", wgsl}};
  return targets.at(os::environment("WEFT_FUZZ_TARGET").value());
}

}  // namespace
}  // namespace weft::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = weft::fuzz::chosen_target();
  // A seed that is refused would leave most of its parser out of reach.
  static const bool are_seeds = weft::os::environment("WEFT_FUZZ_SEEDS").has_value();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const weft::Error&) {
    if (are_seeds) throw;
  }
  return 0;
}
