// Matrix tiles as SPV_KHR_cooperative_matrix. A load or store may point at any element type, and
// counts its stride in that type, which here is always words4.

#include "lang/quads.h"
#include "lang/spirv/emitter.h"

namespace weft::lang::spirv {

using enum spv::Op;
using spv::Capability;

Ref Emitter::tile_input_type() {
  switch (kernel_.tile.input) {
    case i8: module_.require(Capability::Int8); return module_.type(OpTypeInt, {8, 1});
    case bf16:
      module_.require_extension("SPV_KHR_bfloat16");
      module_.require(Capability::BFloat16TypeKHR);
      module_.require(Capability::BFloat16CooperativeMatrixKHR);
      return module_.type(OpTypeFloat, {16, spv::FPEncoding::BFloat16KHR});
    default: module_.require(Capability::Float16); return module_.float_type(16);
  }
}

Ref Emitter::tile_sum_type() {
  return kernel_.tile.input == i8 ? module_.type(OpTypeInt, {32, 1}) : module_.float_type(32);
}

Ref Emitter::tile_type(Type type) {
  module_.require_extension("SPV_KHR_cooperative_matrix");
  module_.require(Capability::CooperativeMatrixKHR);
  using Use = spv::CooperativeMatrixUse;
  const auto matrix = [&](Ref element, uint32_t rows, uint32_t columns, Use use) {
    return module_.type(OpTypeCooperativeMatrixKHR,
                        {element, module_.uint(spv::Scope::Subgroup), module_.uint(rows),
                         module_.uint(columns), module_.uint(use)});
  };
  const TileShape& shape = kernel_.tile;
  if (type == Type::tile_a) return matrix(tile_input_type(), shape.m, shape.k, Use::MatrixAKHR);
  if (type == Type::tile_b) return matrix(tile_input_type(), shape.k, shape.n, Use::MatrixBKHR);
  return matrix(tile_sum_type(), shape.m, shape.n, Use::MatrixAccumulatorKHR);
}

Ref Emitter::tile_operation(const Instruction& instruction) {
  using Access = spv::MemoryAccessMask;
  using Layout = spv::CooperativeMatrixLayout;
  using Flags = spv::CooperativeMatrixOperandsMask;
  const Ref type = type_of(instruction.type);
  if (instruction.op == Op::tile_zero) {
    const Ref zero = module_.constant(OpConstant, tile_sum_type(), {0});
    return module_.constant(OpConstantComposite, type, {zero});
  }

  if (instruction.op == Op::tile_mul_add) {
    Words operands = arguments(instruction);
    if (kernel_.tile.input == i8) {
      operands.emplace_back(Flags::MatrixASignedComponentsKHR | Flags::MatrixBSignedComponentsKHR |
                            Flags::MatrixCSignedComponentsKHR |
                            Flags::MatrixResultSignedComponentsKHR);
    }
    return module_.compute(OpCooperativeMatrixMulAddKHR, type, operands);
  }

  const Ref start = shared_element(shared_.at(instruction.memory), argument(instruction, 0));
  const Ref stride = argument(instruction, 1);
  const Ref layout =
      module_.uint(instruction.literal == 1 ? Layout::ColumnMajorKHR : Layout::RowMajorKHR);
  if (instruction.op == Op::tile_load) {
    return module_.compute(OpCooperativeMatrixLoadKHR, type,
                           shared_access({start, layout, stride}, Access::MakePointerVisible));
  }
  module_.execute(OpCooperativeMatrixStoreKHR,
                  shared_access({start, argument(instruction, 2), layout, stride},
                                Access::MakePointerAvailable));
  return 0;
}

Ref Emitter::tile_element(const Instruction& instruction) {
  return module_.compute(OpCompositeExtract, tile_sum_type(),
                         {argument(instruction, 0), instruction.literal});
}

Ref Emitter::join_tile(const Instruction& instruction) {
  const bool is_sum = instruction.type == Type::tile_sum;
  const Ref type = type_of(instruction.type);
  const Ref element_type = is_sum ? tile_sum_type() : tile_input_type();
  const auto word = [&](uint32_t index) {
    return module_.compute(OpCompositeExtract, module_.uint_type(),
                           {argument(instruction, index < 4 ? 0 : 1), index % 4});
  };
  const auto element = [&](uint32_t index) {
    if (is_sum) return module_.compute(OpBitcast, element_type, {word(index)});
    const Ref pair =
        module_.compute(OpBitcast, module_.vector_type(element_type, 2), {word(index / 2)});
    return module_.compute(OpCompositeExtract, element_type, {pair, index % 2});
  };
  Ref tile = module_.compute(OpCompositeConstruct, type, {element(0)});
  for (uint32_t index = 1; index < quads::elements; ++index) {
    tile = module_.compute(OpCompositeInsert, type, {element(index), tile, index});
  }
  return tile;
}

}  // namespace weft::lang::spirv
