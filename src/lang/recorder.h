#pragma once

// The tracer's state, for the files that implement the language.

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/format.h"
#include "lang/trace.h"

namespace weft::lang {

/// Throws a TypeError that points at a line of the kernel's source.
[[noreturn]] void reject(std::string_view kernel, SourceLine source, std::string_view problem);

/// Where an element came from, so that storing what was just loaded moves the bits as they are.
struct Origin {
  DType dtype = f32;
  Value source;
  int lane = -1;  ///< Its place in the word `source`; -1 if it is `source` narrowed.
};

class Recorder {
 public:
  /// Becomes this thread's recorder until it is destroyed.
  Recorder(std::string name, Features features, uint32_t threads);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  static Recorder& current();

  Value append(const Instruction& instruction, Source source);
  Instruction operator[](Id id) const { return traced_.kernel.code[id]; }
  Value value(Id id) const { return {id, traced_.kernel.code[id].type}; }

  Kernel& kernel() { return traced_.kernel; }
  const Features& features() const { return features_; }
  /// The word that holds the parameter; a negative name always gets a new one.
  size_t add_param(int name, uint32_t value);
  std::unordered_map<Id, Origin>& origins() { return origins_; }

  void require(bool condition, Source source, std::string_view problem) const {
    if (!condition) reject(traced_.kernel.name, source, problem);
  }

  /// Later instructions have this line, in place of that of the C++ that emits them.
  void attribute_to(SourceLine line) { attributed_ = line; }

  Traced finish();

 private:
  struct Hash {
    size_t operator()(const Instruction& instruction) const;
  };

  void leave_block();

  Traced traced_;
  Features features_;
  Recorder* outer_;
  std::optional<SourceLine> attributed_;
  /// Pure instructions of the open blocks, for reuse.
  std::unordered_map<Instruction, Id, Hash> known_;
  std::vector<Id> block_starts_;
  std::vector<bool> visible_;
  std::unordered_map<Id, Origin> origins_;
};

}  // namespace weft::lang
