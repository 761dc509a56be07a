// The small classes that a user's function holds.

#include <mutex>
#include <set>

#include "custom/tracer.h"

namespace weft::kernel {
namespace {

/// Compiled kernels point at these names for as long as they live. There is one for each file.
const char* kept_file_name(std::string_view file) {
  constexpr size_t max_names = 16384;  // Generated code may have a new name each time.
  static std::mutex mutex;
  static auto* const names = new std::set<std::string, std::less<>>();
  const std::scoped_lock lock(mutex);
  if (const auto found = names->find(file); found != names->end()) return found->c_str();
  return names->size() < max_names ? names->emplace(file).first->c_str() : "<source>";
}

template <class T>
const T& argument_as(const Argument& argument, std::string_view wanted) {
  if (const T* value = std::get_if<T>(&argument.value())) return *value;
  constexpr std::array kinds{"an array", "a number", "a type", "a text"};
  fail<TypeError>("a kernel's argument is {}, where {} is needed. Check their order.",
                  kinds.at(argument.value().index()), wanted);
}

}  // namespace

Place::Place(std::string_view file, uint32_t line) : file_(kept_file_name(file)), line_(line) {}

Expr::Expr() : home_(Tracer::current_block()) {}

Expr::Expr(const Expr& other)
    : trace_(other.trace_),
      home_(Tracer::current_block()),
      number_(other.number_),
      dtype_(other.dtype_) {}

Expr& Expr::operator=(const Expr& other) {
  if (this == &other) return *this;
  Tracer::check_assignment(home_);
  trace_ = other.trace_;
  number_ = other.number_;
  dtype_ = other.dtype_;
  return *this;
}

Arg::Arg(const Var& variable, Place at) : value_(variable.get(at)), place_(at) {}

Var::Var(const Arg& initial) {
  const Tracer::Call tracer(initial.place());
  slot_ = tracer->new_variable(tracer->typed(initial));
}

Var::Var(DType dtype, const Arg& initial) {
  const Tracer::Call tracer(initial.place());
  slot_ = tracer->new_variable(tracer->convert_to_store(initial, dtype, "the variable"));
}

Expr Var::get(Place at) const { return Tracer::Call(at)->get(slot_); }

void Var::set(const Arg& value) const {
  const Tracer::Call tracer(value.place());
  tracer->set(slot_, tracer->convert_to_store(value, dtype(), "the variable"));
}

Var::operator Expr() const { return get(Tracer::latest_place()); }

Var& Var::operator=(const Var& other) {
  if (this != &other) set({other, Tracer::latest_place()});
  return *this;
}

Var& Var::operator=(const Expr& value) {
  set({value, Tracer::latest_place()});
  return *this;
}

void Var::assign(Scalar number) const { set({number, Tracer::latest_place()}); }

// NOLINTNEXTLINE(misc-unconventional-assign-operator)
void Element::operator=(const Arg& value) & {
  const Expr typed = value.expr()
                         ? *value.expr()
                         : Tracer::Call(value.place())->convert_to_store(value, dtype(), "it");
  Expr::operator=(typed);
}

const Array& Argument::array() const { return argument_as<Array>(*this, "an array"); }
const Scalar& Argument::number() const { return argument_as<Scalar>(*this, "a number"); }
DType Argument::dtype() const { return argument_as<DType>(*this, "a type"); }
const std::string& Argument::text() const { return argument_as<std::string>(*this, "a text"); }

}  // namespace weft::kernel
