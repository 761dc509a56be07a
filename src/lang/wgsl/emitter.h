#pragma once

// Translates one kernel. The parts of this class lie in the files that the comments name. Each
// instruction becomes a `let`, which is never a constant expression, so no arithmetic can fail
// when the module is created.

#include <string>
#include <string_view>
#include <vector>

#include "lang/ir.h"
#include "lang/wgsl/wgsl.h"

namespace weft::lang::wgsl {

class Emitter {
 public:
  Emitter(const Kernel& kernel, const Dialect& dialect) : kernel_(kernel), dialect_(dialect) {}
  std::string run();

 private:
  /// How a memory is declared: as an array of rows, each a vector or an array of vectors. Writing
  /// part of a vector may rewrite all of it, so a vector is no wider than the narrowest store. A
  /// row is as wide as the widest access, which then has one bounds check and can be one move.
  struct Layout {
    uint32_t vector_words = 4;
    uint32_t row_words = 0;  ///< 0 if the memory is never used.
  };

  // emitter.cpp
  std::string directives() const;
  std::string entry_point() const;
  void translate(Id id);
  void line(std::string_view text);
  void open_block(std::string_view text);
  void close_block();
  [[noreturn]] void unsupported(const Instruction& instruction) const;

  // expressions.cpp
  std::string functions() const;
  std::string expression(const Instruction& instruction) const;
  std::string constant(const Instruction& instruction) const;
  std::string integer_operation(const Instruction& instruction) const;
  std::string real_operation(const Instruction& instruction) const;
  std::string real_operand(Id id) const;
  bool is_running_sum(Id id) const;

  // memory.cpp
  void choose_layouts();
  std::string declarations() const;
  std::string place(const Instruction& access, uint32_t words, uint32_t offset) const;
  std::string load(const Instruction& instruction) const;
  void store(const Instruction& instruction);
  void atomic(Id id);

  const Kernel& kernel_;
  const Dialect& dialect_;
  std::vector<Layout> layouts_;  ///< By memory.
  std::string body_;
  size_t depth_ = 1;
};

/// What the module calls an instruction's result.
std::string name(Id id);

}  // namespace weft::lang::wgsl
