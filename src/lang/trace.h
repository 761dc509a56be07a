#pragma once

// The kernel language. Running a C++ function under `trace` records its IR; C++ loops and ifs run
// at trace time and so unroll and specialise. Type errors throw at once, with the source line.

#include <cstdint>
#include <functional>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "lang/ir.h"

namespace weft::lang {

using Source = std::source_location;

/// A value in the kernel being traced.
struct Value {
  Id id = no_id;
  Type type = Type::none;

  bool defined() const { return id != no_id; }
};

/// A value, or a C++ number that takes the type of the value beside it. It notes the caller's
/// line, which an operator has no other way to learn.
struct Arg {
  Arg(Value traced, Source at = Source::current()) : value(traced), source(at) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Arg(T number, Source at = Source::current()) : source(at) {
    real = static_cast<double>(number);
    if constexpr (std::is_integral_v<T>) integer = static_cast<int64_t>(number);
  }

  Value value;
  double real = 0;
  std::optional<int64_t> integer;
  Source source;
};

struct Traced {
  Kernel kernel;
  std::vector<uint32_t> params;  ///< What the calls to `param` were given.
  std::vector<int> param_names;  ///< For each of them, its name or -1.
};

/// Records, simplifies and checks a kernel whose groups have `threads` threads.
Traced trace(std::string name, const Features& features, uint32_t threads,
             const std::function<void()>& body);

/// Records a function of scalars, which the CPU runs over strips of elements.
Kernel trace_function(std::string name, const Features& features, std::span<const Type> arguments,
                      const std::function<std::vector<Value>(std::span<const Value>)>& body);

/// Those of the kernel being traced.
const Features& features();
uint32_t group_threads();

/// `number` as a value of `type`; a traced value must have that type already.
Value constant(Type type, const Arg& number);
Value constant_bits(Type type, uint64_t bits, Source source = Source::current());
/// The bits of `value` when they are known at trace time.
std::optional<uint64_t> known_bits(Value value);
/// A u32 that is passed at run time, so that its value is no part of the kernel.
Value param(uint32_t value, Source source = Source::current());
/// The same, but all calls with one `name` share a word, which the caller can find and change.
Value named_param(int name, uint32_t value, Source source = Source::current());

Value local_index(Source source = Source::current());
Value group_index(int axis = 0, Source source = Source::current());

// See Op for the exact meaning of each.
Value operator+(const Arg& a, const Arg& b);
Value operator-(const Arg& a, const Arg& b);
Value operator*(const Arg& a, const Arg& b);
Value operator/(const Arg& a, const Arg& b);
Value operator%(const Arg& a, const Arg& b);
Value operator&(const Arg& a, const Arg& b);
Value operator|(const Arg& a, const Arg& b);
Value operator^(const Arg& a, const Arg& b);
Value operator<<(const Arg& a, const Arg& b);
Value operator>>(const Arg& a, const Arg& b);
Value operator==(const Arg& a, const Arg& b);
Value operator!=(const Arg& a, const Arg& b);
Value operator<(const Arg& a, const Arg& b);
Value operator<=(const Arg& a, const Arg& b);
Value operator>(const Arg& a, const Arg& b);
Value operator>=(const Arg& a, const Arg& b);
Value operator-(const Arg& a);
Value operator~(const Arg& a);
Value operator!(const Arg& a);

Value fma(const Arg& a, const Arg& b, const Arg& c);
Value mul_high(const Arg& a, const Arg& b);
Value min(const Arg& a, const Arg& b);
Value max(const Arg& a, const Arg& b);
Value abs(const Arg& a);
Value floor(const Arg& a);
Value round_even(const Arg& a);
Value sqrt(const Arg& a);
Value exp2(const Arg& a);
/// At least one of `a` and `b` must be a traced value.
Value select(const Arg& condition, const Arg& a, const Arg& b);
/// Also to and from bool.
Value convert(const Arg& a, Type type);
Value bitcast(const Arg& a, Type type);
Value join(Type type, const Arg& low, const Arg& high);
Value word(const Arg& a, int index);

/// A mutable value of one thread, which carries results out of branches and around loops.
class Variable {
 public:
  explicit Variable(const Arg& initial);
  Value get(Source source = Source::current()) const;
  void set(const Arg& value) const;

 private:
  Value slot_;
};

void when(const Arg& condition, const std::function<void()>& then,
          const std::function<void()>& otherwise = {});
void loop_while(const std::function<Value()>& condition, const std::function<void()>& body,
                Source source = Source::current());
/// `for (i = first; i < limit; i += step) body(i)`, over u32.
void loop(const Arg& first, const Arg& limit, const Arg& step,
          const std::function<void(Value)>& body);
void barrier(Source source = Source::current());

Value subgroup_add(const Arg& a);
/// Takes any scalar type.
Value subgroup_shuffle_xor(const Arg& a, uint32_t mask);

/// Appends one instruction, after simplifying it. The functions above are built on this.
Value emit(const Instruction& instruction, Source source);
/// Adds a memory to the kernel, or finds the buffer with the same binding.
int16_t declare(const Memory& memory);
/// Fixes the shape of the kernel's matrix tiles.
void use_tiles(const TileShape& shape);

}  // namespace weft::lang
