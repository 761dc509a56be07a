#include "kernels/cpu/evaluator.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/simd.h"
#include "lang/element.h"

namespace weft::kernels::cpu {
namespace {

bool is_apply(const Term& term) { return term.kind == Term::Kind::apply; }

bool is_source(const Term& term) {
  return !is_apply(term) && term.kind != Term::Kind::reduce && term.kind != Term::Kind::dot;
}

/// The earliest phase in which each term can be had.
std::vector<size_t> assign_phases(const Job& job) {
  std::vector<size_t> phases;
  for (const Term& term : job.terms) {
    size_t phase = 0;
    if (is_apply(term)) {
      for (const int argument : term.args) {
        if (argument >= 0) phase = std::max(phase, phases[argument]);
      }
    } else if (const int index = term.access.index; index >= 0) {
      phase = phases[index] + (is_apply(job.terms[index]) ? 1 : 0);
    }
    phases.push_back(phase);
  }
  return phases;
}

/// Marks the terms that are used by more than the function of their own phase.
std::vector<bool> escaping_terms(const Job& job, std::span<const int> roots,
                                 const std::vector<bool>& needed,
                                 const std::vector<size_t>& phases) {
  std::vector<bool> escapes(job.terms.size());
  for (const int root : roots) escapes[root] = true;
  for (size_t number = 0; number < job.terms.size(); ++number) {
    if (!needed[number]) continue;
    const Term& term = job.terms[number];
    if (term.access.index >= 0) escapes[term.access.index] = true;
    if (!is_apply(term)) continue;
    for (const int argument : term.args) {
      if (argument >= 0 && phases[argument] != phases[number]) escapes[argument] = true;
    }
  }
  return escapes;
}

/// The terms that `applied` use, apart from each other.
std::vector<int> arguments_of(const Job& job, const std::vector<int>& applied) {
  std::vector<bool> known(job.terms.size());
  std::vector<int> arguments;
  for (const int number : applied) {
    for (const int argument : job.terms[number].args) {
      if (argument < 0 || known[argument]) continue;
      known[argument] = true;
      arguments.push_back(argument);
    }
    known[number] = true;
  }
  return arguments;
}

/// The strip machine needs none of the guards that these have for GPUs.
std::optional<lang::Value> trace_unguarded(ScalarOp op, std::span<const lang::Value> x) {
  switch (op) {
    case ScalarOp::maximum: return lang::max(x[0], x[1]);
    case ScalarOp::minimum: return lang::min(x[0], x[1]);
    case ScalarOp::divide: return x[0] / x[1];
    case ScalarOp::reciprocal: return 1 / x[0];
    case ScalarOp::sqrt: return lang::sqrt(x[0]);
    case ScalarOp::rsqrt: return 1 / lang::sqrt(x[0]);
    default: return std::nullopt;
  }
}

lang::Value trace_term(const Job& job, const Term& term, const std::vector<lang::Value>& values) {
  std::vector<lang::Value> arguments;
  DType input = term.dtype;
  for (const int argument : term.args) {
    if (argument < 0) continue;
    arguments.push_back(values[argument]);
    input = job.terms[argument].dtype;
  }
  if (is_floating(input)) {
    if (const auto value = trace_unguarded(term.op, arguments)) return *value;
  }
  return apply(term.op, arguments, input, term.dtype);
}

lang::Kernel trace_terms(const Job& job, const std::vector<int>& arguments,
                         const std::vector<int>& applied, const std::vector<int>& results) {
  std::vector<lang::Type> types(arguments.size());
  std::ranges::transform(arguments, types.begin(),
                         [&](int term) { return lang::compute_type(job.terms[term].dtype); });
  const lang::Features features{.half_packing = true, .int64 = true, .float64 = true};
  return lang::trace_function("strip", features, types, [&](std::span<const lang::Value> given) {
    std::vector<lang::Value> values(job.terms.size());
    for (size_t i = 0; i < given.size(); ++i) values[arguments[i]] = given[i];
    for (const int term : applied) values[term] = trace_term(job, job.terms[term], values);
    std::vector<lang::Value> outputs(results.size());
    std::ranges::transform(results, outputs.begin(), [&](int term) { return values[term]; });
    return outputs;
  });
}

void fill_scalar(DType dtype, std::span<const uint32_t, 2> words, int64_t count, void* lanes) {
  const uint64_t wide = uint64_t{words[1]} << 32 | words[0];
  const uint32_t word = dtype == boolean && words[0] != 0 ? ~0U : words[0];
  if (lane_size(dtype) == 8) return strip_routines().fill(&wide, 8, count, lanes);
  strip_routines().fill(&word, 4, count, lanes);
}

}  // namespace

std::vector<int> store_roots(const Job& job) {
  std::vector<int> roots;
  for (const Store& store : job.stores) {
    for (const int term : {store.value, store.mask, store.access.index}) {
      if (term >= 0) roots.push_back(term);
    }
  }
  return roots;
}

Evaluator::Evaluator(const Job& job, std::span<const int> roots, const Axes& along,
                     const Axes& sideways) {
  const std::vector<bool> needed = needed_terms(job, roots);
  const std::vector<size_t> phases = assign_phases(job);
  const std::vector<bool> escapes = escaping_terms(job, roots, needed, phases);
  const auto is_uniform = [&](int term) { return (job.terms[term].varies & along.set()) == 0; };

  for (size_t number = 0; number <= std::ranges::max(phases); ++number) {
    Phase phase;
    std::vector<int> applied;
    for (int id = 0; id < std::ssize(job.terms); ++id) {
      if (!needed[id] || phases[id] != number) continue;
      const Term& term = job.terms[id];
      if (is_apply(term)) {
        applied.push_back(id);
        if (escapes[id]) phase.results.push_back(id);
      } else if (is_source(term)) {
        Source& source = phase.sources.emplace_back(Source{id, term.kind, term.dtype, term.scalar});
        if (is_uniform(id) && !escapes[id]) source.most_lanes = backend::cpu::lane_multiple;
        if (term.kind != Term::Kind::scalar) {
          source.accessor.emplace(job, term.access, term.dtype, along, sideways);
        }
      }
    }
    if (!applied.empty()) {
      phase.arguments = arguments_of(job, applied);
      std::vector<bool> uniform(phase.arguments.size());
      std::transform(phase.arguments.begin(), phase.arguments.end(), uniform.begin(), is_uniform);
      phase.function.emplace(trace_terms(job, phase.arguments, applied, phase.results), uniform);
    }
    phases_.push_back(std::move(phase));
  }
}

void Evaluator::Source::read(Frame& frame, const Point& point, Range range) const {
  void* room = frame.claim(term);
  range.count = std::min(range.count, most_lanes);
  if (kind == Term::Kind::load) {
    frame.set(term, accessor->load(frame, point, range, room));
  } else if (kind == Term::Kind::position) {
    accessor->positions(point, range, static_cast<int32_t*>(room));
  } else {
    fill_scalar(dtype, frame.call().params.subspan(2 * scalar).first<2>(), range.count, room);
  }
}

void Evaluator::Phase::compute(Frame& frame, int64_t count) const {
  const std::span inputs(frame.argument_table(), arguments.size());
  const std::span outputs(frame.result_table(), results.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = frame.strip(arguments[i]);
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = frame.claim(results[i]);
  function->run(count, inputs, outputs);
}

void Evaluator::run(Frame& frame, const Point& point, Range range) const {
  for (const Phase& phase : phases_) {
    for (const Source& source : phase.sources) source.read(frame, point, range);
    if (phase.function) phase.compute(frame, range.count);
  }
}

Writer::Writer(const Job& job, const Axes& along) : evaluator_(job, store_roots(job), along) {
  for (const Store& store : job.stores) {
    outputs_.push_back({store.value, store.mask,
                        Accessor(job, store.access, job.terms[store.value].dtype, along)});
  }
}

void Writer::run(Frame& frame, const Point& point, Range range) const {
  evaluator_.run(frame, point, range);
  for (const Output& output : outputs_) {
    output.accessor.store(frame, point, range, frame.strip(output.value),
                          output.mask < 0 ? nullptr : frame.strip(output.mask));
  }
}

}  // namespace weft::kernels::cpu
