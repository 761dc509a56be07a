#include "export/file.h"

#include "core/format.h"
#include "core/interrupt.h"
#include "export/loader.h"
#include "io/files.h"
#include "io/safetensors.h"

namespace weft {
namespace {

io::Checkpoint open_exported(const std::filesystem::path& path) {
  if (io::is_folder(path)) {
    fail<IoError>("{} is a folder. Give a file that weft.export wrote.", path.string());
  }
  return io::Checkpoint(path);
}

}  // namespace

void exported::write_file(const std::filesystem::path& path, const std::string& text,
                          const Program& program, std::span<const Array> weights) {
  NamedArrays named;
  for (const Weight& weight : program.weights)
    named.emplace_back(weight.name, weights[named.size()]);
  save_safetensors(path, named, graph_metadata(text));
}

void ExportedFunction::save(const std::filesystem::path& path) const {
  const exported::Loaded& loaded = *state_->loaded;
  exported::write_file(path, loaded.text, loaded.program, loaded.weights);
}

ExportedFunction load_exported(const std::filesystem::path& path, const Device& device) {
  const io::Checkpoint file = open_exported(path);
  exported::Loader loader(exported::graph_text(file.metadata(), path.string()), path.string(),
                          device);
  for (const std::string& name : file.names()) {
    check_interrupt();
    const io::StoredTensor tensor = file.tensor(name);
    loader.add_weight(name, tensor.dtype, tensor.shape, tensor.bytes);
    file.release(name);
  }
  return std::move(loader).finish();
}

std::vector<ExportSignature> exported_signatures(const std::filesystem::path& path) {
  const io::Checkpoint file = open_exported(path);
  const std::string& text = exported::graph_text(file.metadata(), path.string());
  return exported::signatures_of(exported::read_program(text, path.string()));
}

}  // namespace weft
