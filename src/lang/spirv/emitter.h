#pragma once

// Translates one kernel. The parts of this class lie in the files that the comments name.

#include <map>
#include <utility>
#include <vector>

#include "lang/ir.h"
#include "lang/spirv/module.h"
#include "lang/spirv/spirv.h"

namespace weft::lang::spirv {

class Emitter {
 public:
  Emitter(const Kernel& kernel, const Target& target) : kernel_(kernel), target_(target) {}
  std::vector<uint32_t> run();

 private:
  struct SharedArray {
    Ref variable = 0;
    bool wide = false;  ///< Of words4, not of words.
  };
  /// An `if` or a loop that has begun and not ended.
  struct Construct {
    Ref header = 0;
    Ref pending = 0;  ///< The else block until it begins, or the loop's continue block.
    Ref merge = 0;
  };

  // emitter.cpp
  void request_float_controls();
  Ref translate(const Instruction& instruction);
  /// All integers are unsigned here: in SPIR-V the instruction carries the sign.
  Ref type_of(Type type);
  Ref constant(Type type, uint64_t bits);
  Ref built_in(spv::BuiltIn name, Ref type);
  Ref local_index();
  Ref subgroup_operation(const Instruction& instruction);
  Ref argument(const Instruction& instruction, int index) const;
  Type argument_type(const Instruction& instruction, int index) const;
  Words arguments(const Instruction& instruction) const;
  /// Matrix instructions need Vulkan's memory model. Other kernels do without it.
  bool has_tiles() const { return kernel_.tile.m != 0; }

  // arithmetic.cpp
  Ref arithmetic(const Instruction& instruction);
  Ref exact(Ref result);
  Ref divide_integers(const Instruction& instruction);
  Ref round_f64(Ref value);
  Ref with_sign_of(Ref size, Ref value);
  Ref multiply_high(const Instruction& instruction);
  Ref convert(const Instruction& instruction);
  Ref join(const Instruction& instruction);
  Ref word(const Instruction& instruction);
  Ref half_pair_type();
  Ref pack_halves(const Instruction& instruction);
  Ref unpack_half(const Instruction& instruction);

  // memory.cpp
  void load_dispatch_words();
  void declare_shared_arrays();
  Ref buffer_element_type(uint32_t bytes);
  Ref buffer_view(uint32_t bytes, bool read_only);
  Ref buffer_pointer(Ref address, Ref index, uint32_t bytes, bool read_only);
  Ref buffer_pointer(const Instruction& access, uint32_t bytes);
  Ref shared_element(const SharedArray& array, Ref index);
  Ref shared_word(const SharedArray& array, Ref index);
  std::vector<Ref> shared_pointers(const Instruction& access);
  Words shared_access(Words operands, spv::MemoryAccessMask coherence);
  Ref load(const Instruction& instruction);
  void store(const Instruction& instruction);
  Ref atomic(const Instruction& instruction);

  // control_flow.cpp
  void control_flow(const Instruction& instruction);
  void continue_at(Ref target, Ref next_block);
  void begin_else();

  // tiles.cpp
  Ref tile_type(Type type);
  Ref tile_input_type();
  Ref tile_sum_type();
  Ref tile_operation(const Instruction& instruction);
  Ref tile_element(const Instruction& instruction);
  Ref join_tile(const Instruction& instruction);

  const Kernel& kernel_;
  const Target& target_;
  Module module_;
  std::vector<Ref> results_;  ///< By instruction.
  std::vector<Ref> dispatch_words_;
  std::vector<SharedArray> shared_;  ///< By memory.
  std::map<spv::BuiltIn, Ref> built_ins_;
  std::map<std::pair<uint32_t, bool>, Ref> buffer_views_;
  std::vector<Construct> open_;
};

}  // namespace weft::lang::spirv
