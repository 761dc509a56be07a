// Loads and stores.

#include "custom/access.h"

#include "custom/code_tracer.h"

namespace weft::kernel {
namespace {

Expr integer_index(Tracer& tracer, const Memory& memory, const Arg& index) {
  const Expr value = tracer.typed(index);
  if (is_integer(value.dtype())) return itemsize(value.dtype()) < 4 ? cast(value, i32) : value;
  tracer.reject("an index of {} is {}, not an integer. Convert it with cast.", memory.name,
                value.dtype());
}

/// `index`, moved on along its last axis.
Args neighbour(Tracer& tracer, const Buffer& buffer, const Args& index, int distance) {
  Expr last = integer_index(tracer, tracer.memory(buffer), index.back());
  // The highest of an unsigned type would wrap to the first element.
  if (last.dtype() == u32) last = minimum(last, UINT32_MAX - distance);
  Args moved(index.begin(), index.end() - 1);
  moved.emplace_back(last + distance);
  return moved;
}

/// `position`, in the buffer that the array may share with others.
Expr in_binding(const Tracer::Call& tracer, const Memory& memory, const Expr& position) {
  if (memory.parameter < 0) return position;
  CodeTracer& code = CodeTracer::of(tracer, "buffers");
  if (!code.signature().slots[memory.parameter].is_packed) return position;
  return position + code.run_time_word(memory.parameter, Word::offset);
}

/// The memory of a buffer or shared array, with a position in it that is safe to touch: some
/// drivers make a load even when no thread takes its branch. A select on `at.inside` would not do,
/// because they fold it away in that branch.
std::pair<lang::Span, lang::Value> address(const Tracer::Call& call, const Buffer& buffer,
                                           const Location& at, int count) {
  CodeTracer& tracer = CodeTracer::of(call, "buffers");
  Memory& memory = tracer.memory(buffer);
  const lang::Value position = tracer.word(at.position);
  if (tracer.is_true(at.inside)) return {tracer.span(memory), position};
  const Expr last = in_binding(call, memory, maximum(buffer.size() - count, 0));
  return {tracer.span(memory), lang::min(position, tracer.word(last))};
}

/// Calls `use` with each element of a local array that `at` may be, and with whether it is.
void for_each_candidate(Tracer& tracer, const Memory& memory, const Location& at,
                        const std::function<void(const Var&, const Expr&)>& use) {
  const Range range = tracer.range(at.position);
  const int64_t last = std::min<int64_t>(range.highest, std::ssize(memory.elements) - 1);
  for (int64_t i = std::max<int64_t>(range.lowest, 0); i <= last; ++i) {
    use(memory.elements[i], at.inside & (at.position == i));
  }
}

Expr load_one(const Tracer::Call& tracer, const Buffer& buffer, const Args& index, Stray stray,
              const Arg& fill) {
  Memory& memory = tracer->memory(buffer);
  const Location at = locate(tracer, buffer, index, stray);
  Expr value = tracer->convert_to_store(fill, memory.dtype, memory.name);
  if (memory.kind == Memory::Kind::local) {
    for_each_candidate(*tracer, memory, at, [&](const Var& element, const Expr& is_it) {
      value = where(is_it, element, value);
    });
    return value;
  }
  const auto [span, position] = address(tracer, buffer, at, 1);
  const auto load = [&] { return tracer->add({span.load(position)}, memory.dtype); };
  if (tracer->is_true(at.inside) && !tracer->is_predicated()) return load();
  Var result = value;
  when(at.inside, [&] { result = load(); });
  return result;
}

struct VectorLocation {
  Location whole;  ///< It is `inside` where the vector can move in one piece.
  /// It never lies across an edge or off its alignment, so there is no other way to move it.
  bool is_all_or_nothing = false;
};

VectorLocation locate_vector(const Tracer::Call& tracer, const Buffer& buffer, const Args& index,
                             int64_t count, Stray stray) {
  if (index.empty() || count < 2 || widest_vector % count != 0) {
    tracer->reject<ValueError>("a vector of {} elements. Use 2, 4, 8 or 16, along an axis.", count);
  }
  const Memory& memory = tracer->memory(buffer);
  if (memory.kind == Memory::Kind::local) {
    return {{tracer->constant(0, i32), tracer->constant(false, boolean)}};
  }
  if (tracer->range(tracer->typed(index.back())).multiple >= count &&
      CodeTracer::of(tracer, "buffers").row_multiple(memory) % count == 0) {
    return {locate(tracer, buffer, index, stray), true};
  }
  const Location at = locate(tracer, buffer, index, Stray::allowed, static_cast<int>(count));
  return {{at.position, at.inside & ((at.position & (count - 1)) == 0)}};
}

std::vector<lang::Value> codes_of(const Tracer& tracer, const std::vector<Expr>& values) {
  std::vector<lang::Value> codes;
  codes.reserve(values.size());
  for (const Expr& value : values) codes.push_back(tracer.held(value).code);
  return codes;
}

std::vector<Expr> load_many(const Tracer::Call& tracer, const Buffer& buffer, const Args& index,
                            int count, Stray stray, const Arg& fill) {
  const auto [whole, is_all_or_nothing] = locate_vector(tracer, buffer, index, count, stray);
  const auto one_by_one = [&] {
    if (is_all_or_nothing) {
      return std::vector(count, tracer->convert_to_store(fill, buffer.dtype(), "the array"));
    }
    std::vector<Expr> values;
    values.reserve(count);
    for (int i = 0; i < count; ++i) {
      values.push_back(load_one(tracer, buffer, neighbour(*tracer, buffer, index, i), stray, fill));
    }
    return values;
  };
  if (tracer->range(whole.inside).known() == 0) return one_by_one();

  const DType dtype = buffer.dtype();
  const auto [span, position] = address(tracer, buffer, whole, count);
  std::vector<lang::Value> elements;
  if (tracer->is_true(whole.inside) && !tracer->is_predicated()) {
    elements = span.load(position, count);
  } else {
    // Narrow elements leave the branches as words, so that a store need not pack them again.
    std::vector<lang::Variable> carried;
    while (std::ssize(carried) * 4 < int64_t{count} * itemsize(dtype)) {
      carried.emplace_back(lang::constant(lang::Type::u32, 0));
    }
    const auto carry = [&](const std::vector<lang::Value>& values) {
      const std::vector<lang::Value> words = lang::pack(values, dtype);
      for (size_t i = 0; i < words.size(); ++i) carried[i].set(words[i]);
    };
    when(
        whole.inside, [&] { carry(span.load(position, count)); },
        [&] { carry(codes_of(*tracer, one_by_one())); });
    std::vector<lang::Value> words;
    words.reserve(carried.size());
    for (const lang::Variable& word : carried) words.push_back(word.get());
    elements = lang::unpack(words, dtype);
  }
  std::vector<Expr> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) values.push_back(tracer->add({elements[i]}, dtype));
  return values;
}

}  // namespace

Location locate(const Tracer::Call& tracer, const Buffer& buffer, const Args& index, Stray stray,
                int count) {
  const Memory& memory = tracer->memory(buffer);
  const bool is_flat = index.size() == 1;
  if (!is_flat && std::ssize(index) != buffer.ndim()) {
    tracer->reject("{} has {} axes, and gets {} indices. Give one for each axis, or a flat one.",
                   memory.name, buffer.ndim(), index.size());
  }
  Location at{tracer->constant(0, i32), tracer->constant(true, boolean)};
  for (int axis = 0; axis < std::ssize(index); ++axis) {
    const Expr i = integer_index(*tracer, memory, index[axis]);
    const Expr size = is_flat ? buffer.size() : buffer.shape(axis);
    const bool is_run = count > 1 && axis + 1 == std::ssize(index);
    const Expr limit = is_run ? maximum(size - (count - 1), 0) : size;
    const Expr is_below = i < cast(limit, i.dtype());
    const Expr inside = is_below & (i >= 0);
    if (stray == Stray::reported) {
      const std::string what =
          is_flat ? memory.name : weft::format("axis {} of {}", axis, memory.name);
      tracer->check(inside, i, size, {tracer->position(), what});
    }
    const Expr start = at.position * size;
    at = {start + cast(i, i32), at.inside & inside};
  }
  return {in_binding(tracer, memory, at.position), at.inside};
}

Memory& writable(const Tracer::Call& tracer, const Buffer& buffer) {
  Memory& memory = tracer->memory(buffer);
  if (memory.kind == Memory::Kind::input) {
    tracer->reject("{} is an input, and cannot be written. Make it an InOut.", memory.name);
  }
  if (memory.kind == Memory::Kind::shared) {
    CodeTracer::of(tracer, "shared memory").cooperation().tiles.clear();
  }
  return memory;
}

Expr Buffer::size(Place at) const {
  const Tracer::Call tracer(at);
  const Memory& memory = tracer->memory(*this);
  if (ndim_ == 1) return shape(0);
  if (memory.parameter < 0 || ndim_ == 0) return tracer->constant(memory.shape.elements(), i32);
  return CodeTracer::of(tracer, "buffers").run_time_word(memory.parameter, Word::size);
}

Expr Buffer::shape(int axis, Place at) const {
  const Tracer::Call tracer(at);
  const Memory& memory = tracer->memory(*this);
  if (axis < -ndim_ || axis >= ndim_) {
    tracer->reject<AxisError>("{} has {} axes, and so no axis {}. Check its shape.", memory.name,
                              ndim_, axis);
  }
  if (axis < 0) axis += ndim_;
  if (memory.parameter < 0) return tracer->constant(memory.shape[axis], i32);
  return CodeTracer::of(tracer, "buffers").run_time_word(memory.parameter, axis);
}

Element Buffer::at(const Args& index) const {
  return {*this, index.empty() && ndim_ == 0 ? Args{{0, place_of(index)}} : index};
}
Element Buffer::operator[](const Arg& i) const { return at({i}); }
Element Buffer::operator()(const Arg& i, const Arg& j) const { return at({i, j}); }
Element Buffer::operator()(const Arg& i, const Arg& j, const Arg& k) const { return at({i, j, k}); }
Element Buffer::operator()(const Arg& i, const Arg& j, const Arg& k, const Arg& l) const {
  return at({i, j, k, l});
}

Expr Buffer::load(const Args& index) const {
  return load_one(Tracer::Call(place_of(index)), *this, index, Stray::reported, false);
}

Expr Buffer::load_or(const Args& index, const Arg& fill) const {
  return load_one(Tracer::Call(fill.place()), *this, index, Stray::allowed, fill);
}

void Buffer::store(const Args& index, const Arg& value) const {
  const Tracer::Call tracer(value.place());
  Memory& memory = writable(tracer, *this);
  const Expr stored = tracer->convert_to_store(value, dtype_, memory.name);
  const Location at = locate(tracer, *this, index, Stray::reported);
  if (memory.kind == Memory::Kind::local) {
    for_each_candidate(*tracer, memory, at, [&](const Var& element, const Expr& is_it) {
      element.set(where(is_it, stored, element));
    });
    return;
  }
  CodeTracer& code = CodeTracer::of(tracer, "buffers");
  when(at.inside, [&] { code.span(memory).store(code.word(at.position), code.code(stored)); });
}

std::vector<Expr> Buffer::load_vector(const Args& index, int count) const {
  return load_many(Tracer::Call(place_of(index)), *this, index, count, Stray::reported, false);
}

std::vector<Expr> Buffer::load_vector_or(const Args& index, int count, const Arg& fill) const {
  return load_many(Tracer::Call(fill.place()), *this, index, count, Stray::allowed, fill);
}

void Buffer::store_vector(const Args& index, const std::vector<Expr>& values) const {
  const Tracer::Call tracer(place_of(index));
  Memory& memory = writable(tracer, *this);
  std::vector<Expr> stored;
  stored.reserve(values.size());
  for (const Expr& value : values) {
    stored.push_back(tracer->convert_to_store(value, dtype_, memory.name));
  }
  const auto [whole, is_all_or_nothing] =
      locate_vector(tracer, *this, index, std::ssize(values), Stray::reported);
  if (tracer->range(whole.inside).known() != 0) {
    CodeTracer& code = CodeTracer::of(tracer, "buffers");
    when(whole.inside,
         [&] { code.span(memory).store(code.word(whole.position), codes_of(code, stored)); });
  }
  if (is_all_or_nothing || tracer->is_true(whole.inside)) return;
  when(!whole.inside, [&] {
    for (int i = 0; i < std::ssize(stored); ++i) {
      store(neighbour(*tracer, *this, index, i), stored[i]);
    }
  });
}

}  // namespace weft::kernel
