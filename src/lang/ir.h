#pragma once

// The one IR of the kernel language: a flat list of typed instructions in SSA form, with
// structured control flow. Arithmetic is scalar and memory is untyped words, so a back end needs
// no 8-bit or 16-bit arithmetic, and no vector arithmetic.

#include <array>
#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "weft/dtype.h"

namespace weft::lang {

enum class Type : uint8_t {
  none,
  boolean,
  u32,
  i32,
  i64,
  f32,
  f64,
  words2,  ///< Two u32, as one memory access moves them.
  words4,
  tile_a,   ///< An m×k matrix tile, held jointly by a subgroup.
  tile_b,   ///< k×n.
  tile_sum  ///< m×n, of f32 (i32 for i8 inputs).
};

/// The index of an instruction, which names its result.
using Id = int32_t;
inline constexpr Id no_id = -1;

/// `a`, `b` and `c` stand for an instruction's arguments. Arithmetic needs them of one type.
enum class Op : uint8_t {
  constant,     ///< `literal` holds the bits.
  param,        ///< u32: word `literal` of the dispatch's parameters.
  argument,     ///< Argument `literal` of a function; see Kernel::results.
  local_index,  ///< u32: the thread's index in its group. Subgroups are runs of these.
  group_index,  ///< u32: the group's index along grid axis `literal`.

  add,  ///< Integers wrap. Floats round once, and are never contracted or reassociated.
  sub,
  mul,  ///< Also of two tile_sum, element by element.
  div,  ///< Integers truncate. By 0, or of the lowest by -1, gives any value but never traps.
  rem,  ///< Integers only, with the sign of `a`.
  neg,
  fma,       ///< a * b + c, rounded once or twice.
  mul_high,  ///< The upper 32 bits of a u32 product.
  min,       ///< With a NaN, either argument.
  max,
  abs,  ///< Floats only, as are the next four.
  floor,
  round_even,
  sqrt,
  exp2,     ///< f32 only; 0 for -inf.
  bit_and,  ///< These four take bool too.
  bit_or,
  bit_xor,
  bit_not,
  shl,  ///< `b` is a u32 less than the width of `a`.
  shr,  ///< Arithmetic for signed types.
  eq,
  ne,  ///< True with a NaN; the other comparisons are false.
  lt,
  le,
  select,   ///< a ? b : c
  convert,  ///< Between number types. Float to integer truncates; out of range gives any value.
  bitcast,  ///< Between u32, i32 and f32, or between i64 and f64.

  join,         ///< Two u32 (low, high) as an i64, f64 or words2; two words2 as a words4.
  word,         ///< u32: word `literal` of an i64, f64, words2 or words4.
  pack_halves,  ///< u32: the f32s `a` (low) and `b` as f16, rounded to nearest even.
  unpack_half,  ///< f32: half `literal` of the u32 `a`, exactly.

  /// `literal` bytes (1, 2, 4, 8 or 16) from `memory` at byte `a * literal`: a zero-extended u32, a
  /// words2 or a words4. Shared memory takes 4 bytes or more; buffers take fewer only with
  /// Features::narrow_storage.
  load,
  store,   ///< The reverse, of the value `b`.
  atomic,  ///< u32: applies Atomic `literal` to word `a` with `b` (and `c`); gives the old word.

  variable,  ///< A thread's own mutable value, set to `a` each time this runs. May be a tile.
  get,       ///< The value of variable `a`.
  set,       ///< Sets variable `a` to `b`.

  // A result is visible until the block that made it ends; variables carry values out.
  if_begin,  ///< On `a`.
  if_else,
  if_end,
  loop_begin,
  break_unless,  ///< Leaves the loop unless `a`. It stands directly in the loop's block.
  loop_end,
  print,  ///< Adds Kernel::phrases[`literal`], with `a` if any, to the thread's line.
  /// The group's threads meet, and their writes to shared memory become visible. `literal` is 1 if
  /// it is part of a sum or shuffle.
  barrier,

  // All threads of the subgroup must be active for the rest.
  subgroup_add,          ///< Of f32, u32 or i32.
  subgroup_shuffle_xor,  ///< The 32-bit `a` of the lane whose index is ours xor `literal`.

  tile_zero,  ///< A tile_sum.
  /// A tile from shared `memory`, starting at byte `16 * a`, with `16 * b` bytes from one row to
  /// the next. With `literal` 1 it is stored by columns, and `b` separates those.
  tile_load,
  tile_store,    ///< The reverse, of the tile_sum `c`, by rows.
  tile_mul_add,  ///< a × b + c

  // With Features::quad_tiles. A thread holds eight elements of a tile; lang/quads.h says which.
  tile_element,  ///< f32: the thread's element `literal` of the tile_sum `a`.
  tile_join,     ///< A tile of the elements in the words4 `a`, and for a tile_sum also in `b`.
};

enum class Atomic : uint8_t {
  add,
  bit_and,
  bit_or,
  bit_xor,
  min,
  max,
  exchange,
  compare_exchange,  ///< Writes `b` if the word equals `c`.
};

struct Instruction {
  Op op = Op::constant;
  Type type = Type::none;  ///< Of the result.
  int16_t memory = -1;     ///< Index into Kernel::memories.
  std::array<Id, 3> args{no_id, no_id, no_id};
  uint64_t literal = 0;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// A buffer that the dispatch binds, or an array that the group shares.
struct Memory {
  int binding = -1;           ///< Position among the dispatch's buffers; -1 for shared memory.
  uint32_t shared_bytes = 0;  ///< A multiple of 16.
  // Found from the instructions. Atomics count apart, because they do not race with each other.
  bool read = false;
  bool written = false;
  bool atomic = false;
  // For the messages of a checked kernel.
  std::string name = {};
  uint32_t element_bytes = 0;

  bool is_shared() const { return binding < 0; }
};

/// A matrix instruction that a device offers. `input` is f16, bf16 or i8.
struct TileShape {
  DType input = f16;
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;

  friend bool operator==(const TileShape&, const TileShape&) = default;
};

/// What kernels for a device may use. The defaults are the least that any GPU offers.
struct Features {
  uint32_t max_threads = 128;
  uint32_t max_shared_bytes = 16384;
  uint32_t max_groups = 65535;  ///< Along each grid axis.
  uint32_t max_buffers = 8;
  /// The width that the back end guarantees, with sums and shuffles; 0 if it cannot.
  uint32_t subgroup_size = 0;
  bool narrow_storage = false;  ///< Loads and stores of 1 and 2 bytes.
  bool half_packing = false;    ///< pack_halves and unpack_half, exact on subnormals too.
  bool half_unpacking = false;  ///< unpack_half, where half_packing is not to be had.
  bool int64 = false;           ///< Without it, kernels compute an i64 as two u32.
  bool float64 = false;
  std::vector<TileShape> tiles;
  bool quad_tiles = false;  ///< Its 16×16×16 tiles of floats are laid out as lang/quads.h says.
  bool debugging = false;   ///< Checked kernels, and printing.
};

/// A piece of a printed line: its text, then the instruction's value if it has one.
struct Phrase {
  std::string text;
  bool ends_line = false;
};

struct RawShader;

/// A line of source in any language. The file's name lives as long as the process.
class SourceLine {
 public:
  SourceLine() = default;
  SourceLine(std::source_location at) : file_(at.file_name()), line_(at.line()) {}
  SourceLine(const char* file, uint32_t line) : file_(file), line_(line) {}

  const char* file_name() const { return file_; }
  uint32_t line() const { return line_; }

 private:
  const char* file_ = "";
  uint32_t line_ = 0;
};

struct Kernel {
  std::string name;
  uint32_t threads = 1;        ///< In a group, which is one-dimensional.
  uint32_t subgroup_size = 0;  ///< The width it was traced for; 0 if it uses no subgroups.
  /// Its subgroup sums and shuffles must stand where a barrier could.
  bool uniform_subgroups = false;
  TileShape tile;  ///< Of all its tiles; `m` is 0 if it has none.
  uint32_t buffer_count = 0;
  uint32_t param_count = 0;
  std::vector<Memory> memories;
  std::vector<Instruction> code;
  std::vector<SourceLine> sources;  ///< One for each instruction.
  /// Set for a function: a kernel without memory that maps `argument`s to these values.
  std::vector<Id> results;
  bool single_use = false;  ///< It will not be compiled again, so no disk cache keeps it.
  /// The CPU looks for its races and endless loops; see lang/debug.h.
  bool checked = false;
  std::vector<Phrase> phrases;
  /// A user's own WGSL or SPIR-V, in place of `code`. `memories` still say what it touches.
  std::shared_ptr<const RawShader> raw;
};

std::string_view to_string(Type type);
std::string_view to_string(Op op);

/// A readable listing.
std::string to_string(const Kernel& kernel);

/// Bytes that are equal exactly when two kernels are the same program.
std::string identity(const Kernel& kernel);

}  // namespace weft::lang
