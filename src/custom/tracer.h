#pragma once

// What runs behind a user's function: its values, variables and blocks. A kernel records them as
// IR (code_tracer.h), and `map` as nodes of the graph.
//
// A branch is either real or flattened. In a flattened one all threads go on, and a predicate keeps
// the others from having any effect. `map` flattens all; a kernel flattens those around its sums
// and shuffles, which may need barriers.

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/format.h"
#include "custom/ranges.h"
#include "kernels/fault_sites.h"
#include "lang/memory.h"
#include "ops/nodes.h"
#include "weft/kernel.h"

namespace weft::kernel {

/// That `low < high`.
struct Fact {
  Expr low;
  Expr high;
};

/// What an Expr stands for. A tracer uses either `code` or `array`.
struct Held {
  lang::Value code = {};
  Array array = {};
};

/// What a Buffer stands for.
struct Memory {
  enum class Kind : uint8_t { input, output, shared, local };

  std::string name;
  Kind kind = Kind::input;
  DType dtype = f32;
  Shape shape = {};  ///< An argument's is only its rank.
  int parameter = -1;
  std::optional<lang::Span> span = {};
  std::vector<Var> elements = {};  ///< Of a local array.
};

class Tracer {
 public:
  /// Marks a call from the user's code. The language is built from its own functions, and what
  /// those record has the line of the outermost call.
  class Call {
   public:
    explicit Call(Place place);
    ~Call() { --tracer_.depth_; }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    Tracer* operator->() const { return &tracer_; }
    Tracer& operator*() const { return tracer_; }

   private:
    Tracer& tracer_;
  };

  enum class Exit : uint8_t { round, loop, thread };

  /// Becomes this thread's tracer until it is destroyed. `title` begins its messages.
  explicit Tracer(std::string title);
  virtual ~Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// The line of the latest call, for operators that cannot learn their own.
  static Place latest_place();
  /// 0 outside any trace. Blocks that begin later have higher numbers.
  static uint64_t current_block();
  /// Raises if a handle that was made in block `home` may not be assigned here.
  static void check_assignment(uint64_t home);

  /// Runs the user's function.
  void run(const Statements& function);

  /// "kernel saxpy: main.cpp:12"
  std::string position() const;
  template <class E = TypeError, class... Parts>
  [[noreturn]] void reject(fmt::format_string<Parts...> pattern, Parts&&... parts) const {
    fail<E>("{}: {}", position(), weft::vformat(pattern.get(), fmt::make_format_args(parts...)));
  }

  // Values, in tracer.cpp
  Expr add(Held held, DType dtype, std::optional<Range> range = {});
  /// Raises if the value is from another trace, or its block has ended.
  const Held& held(const Expr& value) const { return entry(value).held; }
  Range range(const Expr& value) const { return entry(value).range; }
  /// Whether anything has looked at the value, whose block may have ended.
  bool is_used(const Expr& value) const { return entries_[value.number_].is_used; }
  bool is_true(const Expr& condition) const { return range(condition).lowest == 1; }
  Expr constant(const Scalar& number, DType dtype,
                ops::Precision precision = ops::Precision::of_elements);
  /// The value, or the number as a bool, i32, i64 or f32.
  Expr typed(const Arg& x);
  Expr convert(const Arg& x, DType dtype, ops::Precision precision = ops::Precision::of_elements);
  /// `convert`, unless that would turn a float into an integer, or either into a bool.
  Expr convert_to_store(const Arg& x, DType dtype, std::string_view target);
  /// The arguments have the types that `op` takes.
  Expr apply(kernels::ScalarOp op, const std::vector<Expr>& arguments, DType dtype);

  Expr new_variable(const Expr& initial) { return add(emit_variable(initial), initial.dtype()); }
  Expr get(const Expr& variable) { return add(emit_get(variable), variable.dtype()); }
  void set(const Expr& variable, const Expr& value);

  Buffer add(Memory memory);
  Memory& memory(const Buffer& buffer);
  /// Records a fault unless `holds`. A condition that an open block has checked is not repeated.
  void check(const Expr& holds, const Expr& index, const Expr& bound, kernels::FaultSite site);

  // Blocks, in blocks.cpp
  void begin_when(const Arg& condition);
  void begin_otherwise();
  Expr begin_loop(const Arg& first, const Arg& limit, const Arg& step);
  void begin_endless_loop();
  void end_block();
  void exit(Exit what);
  /// Runs `work` in all threads, telling it which of them are in the open branches.
  void with_all_threads(const std::function<void(const Expr& active)>& work);
  /// Runs `work` also in those that left the innermost branch or loop early.
  void with_exited_threads(const Statements& work);
  /// Which threads are in the open branches, if those are flattened. It is nothing where only an
  /// exit has set them apart, since `map` gives the values that follow to those that left, too.
  std::optional<Expr> branch_predicate() const;
  bool is_predicated() const { return blocks_.back().predicate.has_value(); }
  /// Runs `work` in the threads that are in the open branches, as one real block.
  void with_active_threads(const Statements& work);
  /// The user's blocks, by their order, that `with_all_threads` found real. The function must then
  /// be traced again, with these flattened.
  const std::vector<int>& blocks_to_flatten() const { return to_flatten_; }

  // What has no ScalarOp.
  virtual Expr fma(const Expr& a, const Expr& b, const Expr& c) = 0;
  virtual Expr bitcast(const Expr& x, DType dtype) = 0;
  virtual void print(const std::vector<std::string>& texts, const std::vector<Expr>& values) = 0;

 protected:
  virtual Held emit_constant(const Scalar& number, DType dtype, ops::Precision precision) = 0;
  virtual Held emit_apply(kernels::ScalarOp op, const std::vector<Expr>& arguments,
                          DType dtype) = 0;
  virtual Held emit_variable(const Expr& initial) = 0;
  virtual Held emit_get(const Expr& variable) = 0;
  virtual void emit_set(const Expr& variable, const Expr& value) = 0;
  /// One of the IR's marks of control flow.
  virtual void emit_mark(lang::Op mark, const Expr* condition) = 0;
  virtual void emit_fault(const Expr& index, const Expr& bound, kernels::FaultSite site) = 0;
  /// `order` is -1 for a block of the language's own.
  virtual bool flattens(int order) const = 0;
  virtual void on_place(Place /*place*/) {}

  Held& slot(const Expr& variable);
  /// Raises unless `trace` is this one.
  void require_own(uint64_t trace) const;
  uint64_t trace() const { return blocks_[0].number; }

 private:
  friend class TileSum;

  struct Entry {
    Held held;
    Range range;
    uint64_t block = 0;
    std::vector<Fact> facts = {};  ///< What holds where this bool does.
    mutable bool is_used = false;
  };

  struct Counter {
    Expr variable;
    Expr index;
    Expr limit;
    Expr step;
    Expr given_limit;  ///< It may be beyond i32, as long as the loop is left before that.
  };

  struct Block {
    /// A guard holds what follows a break, continue or exit, to the end of the block around it.
    enum class Kind : uint8_t { root, branch, otherwise, guard, loop };

    Kind kind = Kind::root;
    uint64_t number = 0;
    int order = -1;
    bool is_real = false;
    std::optional<Expr> predicate = {};
    std::optional<Expr> condition = {};
    std::vector<Fact> facts = {};
    std::vector<Expr> checked = {};
    bool passes_exit = false;  ///< Threads may leave it for a block further out.

    // Of loops; the root has `in_round` too. The last two are variables.
    std::optional<Counter> counter = {};
    bool breaks = false;
    Expr in_loop = {};
    Expr in_round = {};
  };

  const Entry& entry(const Expr& value) const;
  bool is_same(const Expr& a, const Expr& b) const;
  bool is_known_less(const Expr& a, const Expr& b) const;
  std::optional<Expr> simplified(kernels::ScalarOp op, const std::vector<Expr>& arguments);

  static uint64_t next_block_number();
  int next_order() { return depth_ > 1 ? -1 : orders_++; }
  Expr active();
  void run_flattened(size_t first_block, const Statements& work);
  Expr loop_bound(const Arg& bound);
  void require_countable(const Expr& bound, std::string what, const Expr& unless);
  void open_branch(Block::Kind kind, const Expr& condition);
  void open_loop(const Expr& enters, const std::optional<Expr>& first);
  void open_guard();
  Expr advance(const Counter& counter);
  Block close();
  void close_guards();

  std::string title_;
  Tracer* outer_;
  Place place_ = std::source_location::current();
  int depth_ = 0;
  // Deques, so that references outlive additions.
  std::deque<Entry> entries_;
  std::deque<Memory> memories_;
  std::deque<Block> blocks_;
  int orders_ = 0;
  std::vector<int> to_flatten_;
};

/// 0 for bool, 1 for integers and 2 for floats.
constexpr int kind_of(DType dtype) { return dtype == boolean ? 0 : is_floating(dtype) ? 2 : 1; }
/// bool, i32, i64 or f32.
DType default_type(const Scalar& number);

}  // namespace weft::kernel
