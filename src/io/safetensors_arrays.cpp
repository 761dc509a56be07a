// Arrays, modules and training runs to and from safetensors files.

#include "core/atomic_file.h"
#include "io/array_files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

void write_layout(const fs::path& path, const io::FileLayout& layout) {
  os::AtomicFile file(path);
  file.write(std::as_bytes(std::span(layout.header)));
  for (const auto& [name, array] : layout.arrays) file.write(array.read_async().bytes());
  file.commit();
}

}  // namespace

void save_safetensors(const fs::path& path, const NamedArrays& arrays, const Metadata& metadata) {
  write_layout(path, io::safetensors_layout(arrays, metadata));
}

NamedArrays load_safetensors(const fs::path& path, const Device& device) {
  return io::upload_all(io::Checkpoint(path), device);
}

Metadata safetensors_metadata(const fs::path& path) { return io::Checkpoint(path).metadata(); }

void nn::Module::save(const fs::path& path) const {
  save_safetensors(path, state_dict(), {{"format", "pt"}});  // transformers asks for this entry
}

nn::IncompatibleKeys nn::Module::load(const fs::path& path, bool strict) const {
  // By way of the CPU, which has every type that a file may hold.
  return load_state_dict(load_safetensors(path, Device::open("cpu")), strict);
}

void optim::save_checkpoint(const fs::path& path, const Training& training,
                            const Metadata& metadata) {
  write_layout(path, io::training_layout(training, metadata));
}

Metadata optim::load_checkpoint(const fs::path& path, const Training& training) {
  return io::resume_training(training, io::Checkpoint(path), path.string());
}

}  // namespace weft
