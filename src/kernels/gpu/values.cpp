#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {

using namespace lang;

Variables::Variables(const Values& initial) {
  for (const Value value : initial) variables_.emplace_back(value);
}

Values Variables::get() const {
  Values values;
  for (const Variable& variable : variables_) values.push_back(variable.get());
  return values;
}

void Variables::set(const Values& values) const {
  for (size_t i = 0; i < values.size(); ++i) variables_[i].set(values[i]);
}

Value pick(Value index, const Values& choices) {
  Value chosen = choices[0];
  for (size_t i = 1; i < choices.size(); ++i) chosen = select(index == i, choices[i], chosen);
  return chosen;
}

Values select_all(Value condition, const Values& a, const Values& b) {
  Values chosen;
  for (size_t i = 0; i < a.size(); ++i) chosen.push_back(select(condition, a[i], b[i]));
  return chosen;
}

}  // namespace weft::kernels::gpu
