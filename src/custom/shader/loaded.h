#pragma once

#include <memory>

#include "custom/shader/interface.h"
#include "kernels/opaque.h"

namespace weft::custom {

struct LoadedShader {
  const lang::RawShader& raw() const { return *code->kernel().raw; }

  shader::Interface interface;
  /// Its buffers are the storage bindings, and its raw bindings match the interface's one to one.
  std::shared_ptr<const kernels::OpaqueCode> code;
  std::string hash;
};

/// Reads the code, unless it has been read lately. Throws a ValueError that does not name it.
std::shared_ptr<const LoadedShader> load_shader(lang::RawShader::Language language,
                                                std::string_view code,
                                                const std::string& entry_point);

}  // namespace weft::custom
