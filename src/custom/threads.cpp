// Ids, barriers, and the sums and shuffles of groups and subgroups. A device whose subgroups are
// narrower than the language's goes through shared memory.

#include <limits>

#include "core/integer_range.h"
#include "core/rounding.h"
#include "custom/code_tracer.h"

namespace weft::kernel {
namespace {

Coordinates coordinates(Place at, Expr (*along)(CodeTracer&, int axis)) {
  const Tracer::Call call(at);
  CodeTracer& tracer = CodeTracer::of(call, "ids");
  return {along(tracer, 0), along(tracer, 1), along(tracer, 2)};
}

Expr local_along(CodeTracer& tracer, int axis) {
  const Sizes& group = tracer.signature().group;
  Expr id = local_index();
  for (int inner = 0; inner < axis; ++inner) id = id / group.at(inner);
  return tracer.range(id).highest < group.at(axis) ? id : id % group.at(axis);
}

enum class Combine : uint8_t { sum, min, max };

Expr combine(Combine how, const Expr& a, const Expr& b) {
  return how == Combine::sum ? a + b : how == Combine::min ? min(a, b) : max(a, b);
}

Scalar identity_of(Combine how, DType dtype) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (how == Combine::sum) return 0;
  if (is_floating(dtype)) return how == Combine::min ? infinity : -infinity;
  return how == Combine::min ? integer_range(dtype).highest : integer_range(dtype).lowest;
}

/// Work that all threads of the group do together, on values of 4 or 8 bytes.
class Team {
 public:
  explicit Team(CodeTracer& tracer) : tracer_(tracer), threads_(group_size().threads()) {}

  Expr reduce_subgroup(Combine how, Expr x) const {
    if (!is_native()) {
      const Expr first = subgroup_start();
      return share(x, local_index(), true, [&](const Buffer& scratch) {
        return fold(how, scratch, first, min(first + subgroup_size, threads_));
      });
    }
    if (how == Combine::sum && itemsize(x.dtype()) == 4 && width() == subgroup_size) {
      return tracer_.add({lang::subgroup_add(tracer_.code(x))}, x.dtype());
    }
    for (int mask = 1; mask < subgroup_size; mask *= 2) x = combine(how, x, shuffle_xor(x, mask));
    return x;
  }

  Expr reduce_group(Combine how, const Expr& x) const {
    const Expr partial = reduce_subgroup(how, x);
    if (threads_ <= subgroup_size) return partial;
    const Expr subgroup = local_index() / subgroup_size;
    return share(partial, subgroup, local_index() % subgroup_size == 0, [&](const Buffer& scratch) {
      return fold(how, scratch, 0, divide_up(threads_, subgroup_size));
    });
  }

  Expr shuffle(const Expr& x, const Expr& lane) const {
    if (is_native() && width() == subgroup_size && itemsize(x.dtype()) == 4 &&
        tracer_.range(lane).known()) {
      const Expr bits = bitcast(x, u32);
      return bitcast(reduce_subgroup(Combine::sum, where(lane_id() == lane, bits, 0)), x.dtype());
    }
    const Expr source = subgroup_start() + lane;
    return share(x, local_index(), true,
                 [&](const Buffer& scratch) { return scratch.load({source}); });
  }

  Expr shuffle_xor(const Expr& x, int mask) const {
    if (!is_native()) return shuffle(x, lane_id() ^ mask);
    return tracer_.add({lang::subgroup_shuffle_xor(tracer_.code(x), mask)}, x.dtype());
  }

 private:
  int width() const { return static_cast<int>(tracer_.signature().features.subgroup_size); }
  bool is_native() const { return width() >= subgroup_size && threads_ % width() == 0; }
  static Expr subgroup_start() { return local_index() / subgroup_size * subgroup_size; }

  /// The threads for which `writes` holds put `x` in shared memory, and then all `read` it.
  Expr share(const Expr& x, const Expr& place, const Arg& writes,
             const std::function<Expr(const Buffer&)>& read) const {
    auto& known = tracer_.cooperation().scratch;
    if (!known.contains(x.dtype())) known.emplace(x.dtype(), shared(x.dtype(), {threads_}));
    const Buffer& scratch = known.at(x.dtype());
    when(writes, [&] { scratch.store({place}, x); });
    tracer_.barrier(true);
    const Expr result = read(scratch);
    tracer_.barrier(true);
    return result;
  }

  static Expr fold(Combine how, const Buffer& values, const Arg& first, const Arg& limit) {
    Var total = values.load({first});
    loop(first + 1, limit, [&](const Expr& i) {
      const Expr value = values.load({i});
      total = combine(how, total, value);
    });
    return total;
  }

  CodeTracer& tracer_;
  int threads_;
};

/// Runs `work` on `x`, widened to 4 bytes, in all threads. The inactive ones bring what changes
/// nothing for `how`.
Expr together(const Arg& x, Combine how,
              const std::function<Expr(const Team&, const Expr&)>& work) {
  const Tracer::Call call(x.place());
  CodeTracer& tracer = CodeTracer::of(call, "groups");
  Expr value = tracer.typed(x);
  if (itemsize(value.dtype()) < 4) value = cast(value, is_floating(value.dtype()) ? f32 : i32);
  tracer.with_all_threads([&](const Expr& active) {
    value = work(Team(tracer), where(active, value, identity_of(how, value.dtype())));
  });
  return value;
}

Expr as_type_of(const Arg& x, const Expr& result) {
  return x.expr() ? Tracer::Call(x.place())->convert(result, x.expr()->dtype()) : result;
}

Expr over_group(Combine how, const Arg& x) {
  return together(x, how,
                  [&](const Team& team, const Expr& v) { return team.reduce_group(how, v); });
}

Expr over_subgroup(Combine how, const Arg& x) {
  lane_id(x.place());
  return together(x, how,
                  [&](const Team& team, const Expr& v) { return team.reduce_subgroup(how, v); });
}

void require_whole_subgroups(const Tracer::Call& tracer) {
  const int threads = group_size().threads();
  if (threads % subgroup_size == 0) return;
  tracer->reject("a group of {} threads is not made of whole subgroups. Use a multiple of {}.",
                 threads, subgroup_size);
}

}  // namespace

Expr local_index(Place at) {
  const Tracer::Call call(at);
  CodeTracer& tracer = CodeTracer::of(call, "ids");
  return tracer.count(lang::local_index(), 0, lang::group_threads() - 1);
}

Coordinates local_id(Place at) { return coordinates(at, local_along); }

Coordinates group_id(Place at) {
  return coordinates(at, [](CodeTracer& tracer, int axis) { return tracer.group_id(axis); });
}

Coordinates group_count(Place at) {
  return coordinates(at, [](CodeTracer& tracer, int axis) { return tracer.group_count(axis); });
}

Coordinates global_id(Place at) {
  return coordinates(at, [](CodeTracer& tracer, int axis) {
    const Expr first = tracer.group_id(axis) * tracer.signature().group.at(axis);
    return first + local_along(tracer, axis);
  });
}

Coordinates grid_size(Place at) {
  return coordinates(at, [](CodeTracer& tracer, int axis) {
    const lang::Value groups = tracer.word(tracer.group_count(axis));
    return tracer.count(lang::min(groups * tracer.signature().group.at(axis), INT32_MAX), 1,
                        INT32_MAX);
  });
}

GroupSize group_size(Place at) {
  const auto [x, y, z] = CodeTracer::of(Tracer::Call(at), "group").signature().group;
  return {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)};
}

void barrier(Place at) {
  const Tracer::Call call(at);
  CodeTracer& tracer = CodeTracer::of(call, "barriers");
  tracer.with_active_threads([&] { tracer.barrier(false); });
}

Expr subgroup_id(Place at) {
  const Tracer::Call tracer(at);
  require_whole_subgroups(tracer);
  return local_index() / subgroup_size;
}

Expr lane_id(Place at) {
  const Tracer::Call tracer(at);
  require_whole_subgroups(tracer);
  return local_index() % subgroup_size;
}

Expr group_sum(const Arg& x) { return over_group(Combine::sum, x); }
Expr group_min(const Arg& x) { return as_type_of(x, over_group(Combine::min, x)); }
Expr group_max(const Arg& x) { return as_type_of(x, over_group(Combine::max, x)); }
Expr subgroup_sum(const Arg& x) { return over_subgroup(Combine::sum, x); }
Expr subgroup_min(const Arg& x) { return as_type_of(x, over_subgroup(Combine::min, x)); }
Expr subgroup_max(const Arg& x) { return as_type_of(x, over_subgroup(Combine::max, x)); }

Expr subgroup_shuffle(const Arg& x, const Arg& lane) {
  const Tracer::Call tracer(x.place());
  require_whole_subgroups(tracer);
  const Expr source = tracer->convert_to_store(lane, i32, "a lane") & (subgroup_size - 1);
  return as_type_of(x, together(x, Combine::sum, [&](const Team& team, const Expr& value) {
                      return team.shuffle(value, source);
                    }));
}

Expr subgroup_shuffle_xor(const Arg& x, int mask) {
  const Tracer::Call tracer(x.place());
  require_whole_subgroups(tracer);
  if (mask < 0 || mask >= subgroup_size) {
    tracer->reject<ValueError>("the mask {} reaches outside the subgroup. Use 0 to 31.", mask);
  }
  return as_type_of(x, together(x, Combine::sum, [&](const Team& team, const Expr& value) {
                      return team.shuffle_xor(value, mask);
                    }));
}

}  // namespace weft::kernel
