#include "kernels/gpu/prefetch.h"

namespace weft::kernels::gpu {

Prefetch::Prefetch(const Expression& expression, int term, Point at)
    : job_(expression.job()), at_(at) {
  std::vector<bool> needed(job_.terms.size());
  needed[term] = true;
  for (int number = term; number >= 0; --number) {
    const Term& each = job_.terms[number];
    if (!needed[number]) continue;
    for (const int arg : each.args) {
      if (arg >= 0 && each.kind == Term::Kind::apply) needed[arg] = true;
    }
    // An index may depend on sums that are not known yet.
    if (each.kind != Term::Kind::load || each.access.index >= 0) continue;
    const Values values = expression.evaluate(number, at);
    loads_.emplace(number, is_packed(each) ? pack(values, each.dtype) : values);
  }
}

bool Prefetch::is_packed(const Term& load) const {
  return contains(load.varies, at_.axis) && load.access.strides[at_.axis] == 1 &&
         at_.width * itemsize(load.dtype) >= 4;
}

Point Prefetch::ready() const {
  Point at = at_;
  for (const auto& [number, held] : loads_) {
    const Term& load = job_.terms[number];
    at.known[number] = is_packed(load) ? unpack(held.get(), load.dtype) : held.get();
  }
  return at;
}

}  // namespace weft::kernels::gpu
