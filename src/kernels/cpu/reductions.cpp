#include "kernels/cpu/reductions.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/simd.h"
#include "kernels/job_queries.h"

namespace weft::kernels::cpu {
namespace {

/// For each term, the passes that must be over before it is known.
std::vector<size_t> passes_needed(const Job& job) {
  std::vector<size_t> passes;
  for (const Term& term : job.terms) {
    size_t before = 0;
    for (const int input : {term.args[0], term.args[1], term.args[2], term.access.index}) {
      if (input >= 0) before = std::max(before, passes[input]);
    }
    passes.push_back(before + (term.kind == Term::Kind::reduce ? 1 : 0));
  }
  return passes;
}

Axes strip_axes(const Job& job, RowWalk walk) {
  const Axes inner(job, job.inner);
  if (walk == RowWalk::along) return inner;
  Shape order = Axes(job, outer_axes(job)).order();
  if (walk == RowWalk::stacked) {
    for (const int64_t axis : inner.order()) order.push_back(axis);
  }
  return {job, order};
}

}  // namespace

std::vector<int> reduced_terms(const Job& job) {
  std::vector<int> terms;
  for (const Term& term : job.terms) {
    if (term.kind == Term::Kind::reduce) terms.push_back(term.args[0]);
  }
  return terms;
}

Reductions::Reductions(const Job& job, RowWalk walk)
    : inner_(job, job.inner), walk_(walk), along_(strip_axes(job, walk)) {
  const std::vector<size_t> passes = passes_needed(job);
  for (size_t pass = 1; pass <= std::ranges::max(passes); ++pass) {
    std::vector<Reduction> reductions;
    std::vector<int> arguments;
    for (int id = 0; id < std::ssize(job.terms); ++id) {
      const Term& term = job.terms[id];
      if (term.kind != Term::Kind::reduce || passes[id] != pass) continue;
      arguments.push_back(term.args[0]);
      reductions.push_back(
          {id, term.args[0], term.dtype,
           make_reducer(term.reduction, job.terms[term.args[0]].dtype, term.dtype)});
    }
    passes_.push_back(
        {std::move(reductions),
         Evaluator(job, arguments, along_, walk == RowWalk::across ? inner_ : Axes())});
  }
}

void Reductions::fold(const Pass& pass, Frame& frame, Point point, Range rows, Range inner,
                      Totals* totals, const Kept& kept) const {
  const auto for_each_reduction = [&](const auto& body) {
    for (size_t i = 0; i < pass.reductions.size(); ++i) {
      body(*pass.reductions[i].reducer, totals[i], frame.strip(pass.reductions[i].argument));
    }
  };
  for_each_reduction(
      [&](const Reducer& reducer, Totals& own, const void*) { reducer.start(own, rows.count); });
  const auto keep = [&](Range positions) {
    if (std::ranges::count(pass.reductions, kept.term, &Reduction::argument) == 0) return;
    std::memcpy(kept.at(positions.first), frame.strip(kept.term),
                positions.count * kept.position_bytes);
  };

  if (walk_ == RowWalk::along) {
    return inner.for_each_piece(strip_length, [&](Range strip) {
      pass.evaluator.run(frame, point, strip);
      keep(strip);
      for_each_reduction([&](const Reducer& reducer, Totals& own, const void* values) {
        reducer.fold_strip(own, values, strip);
      });
    });
  }
  for (int64_t position = inner.first; position < inner.end(); ++position) {
    inner_.place(position, point);
    pass.evaluator.run(frame, point, rows);
    keep({position, 1});
    for_each_reduction([&](const Reducer& reducer, Totals& own, const void* values) {
      reducer.fold_each(own, values, rows.count, position);
    });
  }
}

void Reductions::reduce_stack(const Pass& pass, Frame& frame, Range rows) const {
  const int64_t length = inner_.extent();
  const auto fill = strip_routines().fill;
  pass.evaluator.run(frame, Point{}, {rows.first * length, rows.count * length});
  for (const Reduction& reduction : pass.reductions) {
    const int64_t size = lane_size(reduction.dtype);
    std::array<std::byte, strip_length * 8> results;
    reduction.reducer->reduce_rows(frame.strip(reduction.argument), rows.count, length,
                                   results.data());
    auto* lanes = static_cast<std::byte*>(frame.claim(reduction.term));
    for (int64_t row = 0; row < rows.count; ++row)
      fill(&results[row * size], size, length, lanes + row * length * size);
  }
}

void Reductions::unstack(Frame& frame, int64_t rows) const {
  for (const Pass& pass : passes_) {
    for (const Reduction& reduction : pass.reductions) {
      const int64_t size = lane_size(reduction.dtype);
      auto* lanes = static_cast<std::byte*>(frame.claim(reduction.term));
      for (int64_t row = 1; row < rows; ++row)
        std::memcpy(lanes + row * size, lanes + row * inner_.extent() * size, size);
    }
  }
}

void Reductions::publish(const Reduction& reduction, const Totals& totals, int64_t rows,
                         Frame& frame) const {
  void* lanes = frame.claim(reduction.term);
  reduction.reducer->finish(totals, rows, lanes);
  if (walk_ == RowWalk::along)
    strip_routines().fill(lanes, lane_size(reduction.dtype), strip_length, lanes);
}

void Reductions::run(Frame& frame, const Point& point, Range rows, int64_t parts,
                     const Kept& kept) const {
  if (walk_ == RowWalk::stacked) {
    for (const Pass& pass : passes_) reduce_stack(pass, frame, rows);
    return;
  }
  const int64_t part_size = divide_up(inner_.extent(), parts);
  parts = divide_up(inner_.extent(), part_size);
  for (const Pass& pass : passes_) {
    const int64_t count = std::ssize(pass.reductions);
    Scratch scratch;
    Totals* totals = scratch.take<Totals>(parts * count);
    if (parts == 1) {
      fold(pass, frame, point, rows, inner_.all(), totals, kept);
    } else {
      backend::cpu::parallel_for(parts, [&](int64_t part, size_t /*worker*/) {
        Scratch own_scratch;
        Frame own = frame.fork(own_scratch);
        fold(pass, own, point, rows, inner_.all().piece(part, part_size), totals + part * count,
             kept);
      });
    }
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t part = 1; part < parts; ++part) {
        pass.reductions[i].reducer->merge(totals[i], totals[part * count + i], rows.count);
      }
      publish(pass.reductions[i], totals[i], rows.count, frame);
    }
  }
}

}  // namespace weft::kernels::cpu
