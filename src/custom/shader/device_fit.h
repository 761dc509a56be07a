#pragma once

#include "backend/backend.h"
#include "custom/shader/interface.h"

namespace weft::custom::shader {

/// Throws DeviceError, naming the back end that it needs, unless the device takes the language.
void check_language(std::string_view operation, lang::RawShader::Language language,
                    const DeviceInfo& device);

/// Throws ValueError if the shader's declarations pass a limit of the device.
void check_limits(std::string_view operation, const Interface& interface,
                  const backend::Device& device);

/// The same for one of its arrays, which must lie in one buffer.
void check_binding_size(std::string_view operation, const Binding& binding, uint64_t bytes,
                        const backend::Device& device);

/// The same for a grid.
void check_groups(std::string_view operation, std::array<uint32_t, 3> groups,
                  const backend::Device& device);

}  // namespace weft::custom::shader
