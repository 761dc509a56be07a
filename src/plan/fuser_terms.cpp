// From the requests that the walk has settled to the terms of a job.

#include "core/find_or_add.h"
#include "plan/fuser.h"
#include "plan/tidy_axes.h"

namespace weft::plan {

using kernels::Term;

/// Finds what the term varies along, and reuses an equal term.
int Fuser::add_term(Step& step, Term term) const {
  std::vector<Term>& terms = step.jobs[0].terms;
  const bool is_copy = term.kind == Term::Kind::apply && term.op == kernels::ScalarOp::cast &&
                       terms[term.args[0]].dtype == term.dtype && term.varies == 0;
  if (is_copy) return term.args[0];
  term.varies |= kernels::strided_axes(term.access.strides);
  for (const int arg : {term.args[0], term.args[1], term.args[2], term.access.index}) {
    if (arg >= 0) term.varies |= terms[arg].varies;
  }
  for (const kernels::Guard& guard : term.access.guards)
    term.varies |= terms[guard.position].varies;
  if (term.kind == Term::Kind::reduce || term.kind == Term::Kind::dot) {
    term.varies &= ~domain_.inner();
  }
  return find_or_add(terms, term);
}

/// A matmul's axes get their roles from what its operands vary along. One that varies along less
/// than its layout does, such as a constant, must still claim the axes that the planner counted on.
int Fuser::widen(Step& step, int term, RequestId operand) const {
  const Term& narrow = step.jobs[0].terms[term];
  const kernels::AxisSet axes = domain_.moving(requests_[operand].place.layout);
  if ((axes & ~narrow.varies) == 0) return term;
  return add_term(
      step,
      {.kind = Term::Kind::apply, .dtype = narrow.dtype, .args = {term, -1, -1}, .varies = axes});
}

void Fuser::build_terms(Step& step) {
  terms_.resize(requests_.size());
  for (size_t i = settled_.size(); i-- > 0;) {
    const Request& request = requests_[settled_[i]];
    Term term = request.term;
    for (int& arg : term.args) {
      if (arg >= 0)
        arg = term.kind == Term::Kind::dot ? widen(step, terms_[arg], arg) : terms_[arg];
    }
    if (term.access.index >= 0) term.access.index = terms_[term.access.index];
    for (kernels::Guard& guard : term.access.guards) guard.position = terms_[guard.position];
    if (term.kind == Term::Kind::scalar) term.scalar = step.scalar_for(request.place.node);
    if (request.buffer_node >= 0) term.access.buffer = step.buffer_for(request.buffer_node);
    if (request.access >= 0) {
      term.access.strides = domain_[request.access].strides;
      term.access.offset = domain_[request.access].offset;
    }
    terms_[settled_[i]] = add_term(step, term);
  }
}

Step Fuser::finish(const Target& target) {
  while (!waiting_.empty()) {
    const auto latest = waiting_.extract(std::prev(waiting_.end()));
    settle(latest.key(), latest.mapped());
  }

  Step step;
  step.jobs.push_back({.kind = kind_, .domain = domain_.shape(), .inner = domain_.inner()});
  build_terms(step);

  const auto term_of = [&](RequestId id) { return id < 0 ? -1 : terms_[id]; };
  kernels::Store store{term_of(target.value), term_of(target.mask), target.indexing};
  store.access.buffer = step.buffer_for(target.node);
  store.access.offset = domain_[target_].offset;
  store.access.strides = domain_[target_].strides;
  store.access.index = term_of(target.index);

  kernels::Job& job = step.jobs[0];
  job.stores.push_back(store);
  kernels::for_each_access(job, [&](const kernels::Access& access) {
    if (access.index >= 0) job.fault_buffer = step.buffer_for(fault_record);
  });
  tidy_axes(job);
  return step;
}

}  // namespace weft::plan
