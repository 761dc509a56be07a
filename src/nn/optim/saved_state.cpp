#include "nn/optim/saved_state.h"

#include <string>

namespace weft::optim {

nn::Named<Array> values_of(const nn::Named<Variable>& variables) {
  nn::Named<Array> values;
  for (const auto& [key, variable] : variables) values.emplace_back(key, variable.get());
  return values;
}

void load_values(std::string_view kind, const nn::Named<Variable>& variables,
                 const nn::Named<Array>& state) {
  nn::Module holder{std::string(kind)};
  for (const auto& [key, variable] : variables) holder.register_buffer(key, variable);
  holder.load_state_dict(state);
}

}  // namespace weft::optim
