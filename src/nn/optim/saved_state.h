#pragma once

#include <string_view>

#include "weft/nn/module.h"

namespace weft::optim {

nn::Named<Array> values_of(const nn::Named<Variable>& variables);

/// Sets all the variables from `state`, in their own types and on their own devices. If a key or a
/// shape differs, it raises, naming `kind`, and sets none.
void load_values(std::string_view kind, const nn::Named<Variable>& variables,
                 const nn::Named<Array>& state);

}  // namespace weft::optim
