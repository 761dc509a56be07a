// Files that weft.export wrote.

#include <array>

#include "export/loader.h"
#include "native/models/host.h"
#include "native/models/loading.h"

namespace weft::web {
namespace {

/// Filled in when its last weight has arrived.
using ExportSlot = std::optional<ExportedFunction>;

struct ArrivingExport {
  exported::Loader loader;
  std::vector<std::string> names;
  std::vector<exported::Digest> digests = std::vector<exported::Digest>(names.size());
};

Transfer open_export(HostFiles& files, const std::string& name,
                     const std::shared_ptr<ExportSlot>& slot) {
  io::Checkpoint checkpoint = files.checkpoint(name);
  const std::string source = files.source(name);
  const auto arriving = std::make_shared<ArrivingExport>(ArrivingExport{
      {exported::graph_text(checkpoint.metadata(), source), source, Device()}, checkpoint.names()});
  std::vector<models::WantedTensor> tensors;
  for (const std::string& tensor : arriving->names) {
    const io::StoredTensor stored = checkpoint.tensor(tensor);
    tensors.push_back({stored, stored.dtype});
  }
  const auto finish = [arriving, slot](const io::Checkpoint&, const std::vector<Array>& arrays) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      arriving->loader.add_weight(arriving->names[i], arrays[i], arriving->digests[i]);
    }
    *slot = std::move(arriving->loader).finish();
  };
  return {
      std::move(checkpoint),
      {std::move(tensors), f32, Device()},
      finish,
      [arriving](size_t i, std::span<const std::byte> bytes) { arriving->digests[i].add(bytes); }};
}

Value read_export(Values& a) {
  auto& loading = unwrap<Loading>(a[0]);
  const auto slot = std::make_shared<ExportSlot>();
  loading.add_transfer([&loading, name = a[1].as<std::string>(), slot] {
    return open_export(loading.files(), name, slot);
  });
  return handle(slot);
}

Value describe_entries(const std::vector<ExportSignature::Entry>& entries) {
  Values list;
  for (const auto& [name, shape, dtype] : entries) {
    list.emplace_back(record({{"name", name}, {"shape", shape}, {"dtype", dtype}}));
  }
  return list;
}

Value describe_export(Values& a) {
  constexpr std::array forms{"array", "tuple", "dict"};
  const ExportedFunction& function = unwrap<ExportSlot>(a[0]).value();
  Values signatures;
  for (const ExportSignature& signature : function.signatures()) {
    signatures.emplace_back(record({{"inputs", describe_entries(signature.inputs)},
                                    {"outputs", describe_entries(signature.outputs)}}));
  }
  return record({{"signatures", std::move(signatures)},
                 {"form", forms.at(static_cast<size_t>(function.result_form()))}});
}

/// The inputs are a list, or an object that names them. The outputs are a list.
Value run_export(Values& a) {
  const ExportedFunction& function = unwrap<ExportSlot>(a[0]).value();
  if (a[1].get_if<Values>() != nullptr) return function(a[1].arrays());
  NamedArrays inputs;
  for (const auto& [name, input] : dict_of(a[1])) inputs.emplace_back(name, input.array());
  Values outputs;
  for (const auto& [name, output] : function.run(inputs)) outputs.emplace_back(output);
  return outputs;
}

const Natives export_natives{
    {"exported.read", read_export},
    {"exported.info", describe_export},
    {"exported.run", run_export},
};

}  // namespace
}  // namespace weft::web
