#pragma once

// Records a user's function as the IR of one kernel.

#include <map>
#include <memory>
#include <tuple>

#include "custom/signature.h"
#include "custom/tracer.h"
#include "lang/recorder.h"

namespace weft::kernel {

struct Program {
  std::shared_ptr<const kernels::OpaqueCode> code;
  std::vector<kernels::BufferPage> buffers;
  std::vector<uint32_t> params;
  std::vector<int> param_names;  ///< As Word gives them; -1 for a param that never changes.
  bool depends_on_rows = false;  ///< On Signature::row_identity.
};

Program trace_program(const std::string& name, const Signature& signature,
                      const Kernel::Body& body);

/// What a trace learns too late to act on. If there is anything, the function is traced again.
struct Hindsight {
  std::vector<int> flattened;    ///< See Tracer::blocks_to_flatten.
  bool uses_old_floats = false;  ///< It looks at what an atomic on f32 gives.
};

class CodeTracer final : public Tracer {
 public:
  /// What a TileSum stands for: a variable of the device's own tile, or each thread's part.
  struct Sum {
    DType input = f16;
    std::optional<Expr> tile = {};
    std::vector<Var> parts = {};
  };

  /// What the functions on groups, atomics and tiles keep from one call to the next.
  struct Cooperation {
    std::map<DType, Buffer> scratch;
    std::deque<Sum> sums;
    std::vector<Expr> old_floats;  ///< What the atomics on f32 gave.
    /// By block, memory, position, type and transposition. A barrier or shared store empties it.
    std::map<std::tuple<uint64_t, const Memory*, lang::Id, lang::Type, bool>, lang::Value> tiles;
  };

  CodeTracer(const std::string& name, const Signature& signature, Hindsight known);
  /// Raises in the function of `map`, which has no `what`.
  static CodeTracer& of(const Call& call, std::string_view what);

  void trace_body(const Kernel::Body& body);
  /// What this trace found, if it did not know that.
  std::optional<Hindsight> news() const;
  Program finish();

  const Signature& signature() const { return signature_; }
  const Hindsight& hindsight() const { return known_; }
  lang::Kernel& kernel() { return recorder_.kernel(); }
  Cooperation& cooperation() { return cooperation_; }

  lang::Value code(const Expr& value) const { return held(value).code; }
  /// An integer of up to 32 bits, as a u32.
  lang::Value word(const Expr& value) const { return lang::bitcast(code(value), lang::Type::u32); }
  /// A u32 that is known to lie in [lowest, highest], as an i32.
  Expr count(lang::Value word, int64_t lowest, int64_t highest, int64_t multiple = 1);
  Expr run_time_word(size_t slot, int word);

  const lang::Span& span(Memory& memory);
  /// What the last axis is known to be a multiple of.
  int64_t row_multiple(const Memory& memory);
  Expr group_id(int axis);
  Expr group_count(int axis);
  /// With `is_collective` it is part of a sum or shuffle.
  void barrier(bool is_collective);

  Expr fma(const Expr& a, const Expr& b, const Expr& c) override;
  Expr bitcast(const Expr& x, DType dtype) override;
  void print(const std::vector<std::string>& texts, const std::vector<Expr>& values) override;

 private:
  Held emit_constant(const Scalar& number, DType dtype, ops::Precision precision) override;
  Held emit_apply(kernels::ScalarOp op, const std::vector<Expr>& arguments, DType dtype) override;
  Held emit_variable(const Expr& initial) override;
  Held emit_get(const Expr& variable) override;
  void emit_set(const Expr& variable, const Expr& value) override;
  void emit_mark(lang::Op mark, const Expr* condition) override;
  void emit_fault(const Expr& index, const Expr& bound, kernels::FaultSite site) override;
  bool flattens(int order) const override;
  void on_place(Place place) override;

  std::optional<lang::Value> as_unsigned(kernels::ScalarOp op, const std::vector<Expr>& arguments);
  lang::Span bind_buffer(int number, DType dtype);
  lang::Value grid_word(int word) const;
  Traced traced_parameter(size_t number);
  void report_fault();

  const Signature& signature_;
  Hindsight known_;
  lang::Recorder recorder_;
  std::vector<kernels::BufferPage> buffers_;
  lang::Value folded_group_;
  Cooperation cooperation_;
  bool depends_on_rows_ = false;

  /// A thread notes its first stray index, and reports it as it ends. `site` counts from 1.
  struct Note {
    lang::Variable site, bound, low, high;
  };
  Note note_;
  std::vector<kernels::FaultSite> sites_;
};

}  // namespace weft::kernel
