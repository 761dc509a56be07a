// The tracer's branches and loops.

#include <algorithm>

#include "custom/front_end.h"
#include "custom/tracer.h"

namespace weft::kernel {

void Tracer::run(const Statements& function) {
  {
    const Call own(place_);
    blocks_[0].in_round = new_variable(constant(true, boolean));
  }
  function();
  const Call own(place_);
  close_guards();
  if (blocks_.size() > 1) reject("a branch or loop was begun and not ended. Call end_block.");
}

Expr Tracer::active() {
  const std::optional<Expr>& predicate = blocks_.back().predicate;
  return predicate ? *predicate : constant(true, boolean);
}

std::optional<Expr> Tracer::branch_predicate() const {
  const bool is_in_branch = std::ranges::any_of(blocks_, [](const Block& block) {
    return block.kind == Block::Kind::branch || block.kind == Block::Kind::otherwise;
  });
  return is_in_branch ? blocks_.back().predicate : std::nullopt;
}

void Tracer::open_branch(Block::Kind kind, const Expr& condition) {
  const Expr taken = active() & condition;
  Block block{.kind = kind, .order = next_order(), .condition = condition};
  block.is_real = !is_true(taken) && !flattens(block.order);
  if (block.is_real) {
    emit_mark(lang::Op::if_begin, &taken);
    block.facts = entry(condition).facts;
  } else if (!is_true(taken)) {
    block.predicate = taken;
  }
  block.number = next_block_number();
  blocks_.push_back(std::move(block));
}

void Tracer::begin_when(const Arg& condition) {
  const Expr test = typed(condition);
  if (test.dtype() != boolean) {
    reject("a condition must be a bool, not {}. Compare it, as in x != 0.", test.dtype());
  }
  open_branch(Block::Kind::branch, test);
}

void Tracer::begin_otherwise() {
  close_guards();
  if (blocks_.back().kind != Block::Kind::branch) {
    reject("there is no branch for this otherwise. Begin one first.");
  }
  const Block taken = close();
  open_branch(Block::Kind::otherwise, !taken.condition.value_or(Expr()));
  blocks_.back().passes_exit = taken.passes_exit;
}

Expr Tracer::loop_bound(const Arg& bound) {
  const Expr value = typed(bound);
  if (!is_integer(value.dtype())) {
    reject("a loop counts in integers, not {}. Convert its bounds with cast.", value.dtype());
  }
  if (value.dtype() == i64) return cast(clip(value, INT32_MIN, INT32_MAX), i32);
  return cast(value.dtype() == u32 ? minimum(value, INT32_MAX) : value, i32);
}

void Tracer::require_countable(const Expr& bound, std::string what, const Expr& unless) {
  if (range(bound).lowest >= INT32_MIN && range(bound).highest <= INT32_MAX) return;
  const Expr fits = cast(loop_bound(bound), bound.dtype()) == bound;
  check(unless | fits, bound, constant(0, i32),
        {position(), std::move(what), kernels::FaultSite::Rule::countable});
}

// The test is at the bottom, as in lang::loop. All threads run a flattened loop, active or not.
void Tracer::open_loop(const Expr& enters, const std::optional<Expr>& first) {
  Block block{.kind = Block::Kind::loop, .order = next_order()};
  block.is_real = !flattens(block.order);
  if (!block.is_real) block.predicate = blocks_.back().predicate;
  const Expr runs = block.is_real ? active() & enters : enters;
  block.in_loop = new_variable(block.predicate.value_or(constant(true, boolean)));
  if (first) block.counter = Counter{.variable = new_variable(*first)};
  emit_mark(lang::Op::if_begin, &runs);
  emit_mark(lang::Op::loop_begin, nullptr);
  block.number = next_block_number();
  blocks_.push_back(std::move(block));
  blocks_.back().in_round = new_variable(constant(true, boolean));
}

Expr Tracer::begin_loop(const Arg& first, const Arg& limit, const Arg& step) {
  const Expr start = loop_bound(first);
  const Expr end = loop_bound(limit);
  const Expr stride = loop_bound(step);
  if (range(stride).known() == 0) reject<ValueError>("a loop's step is 0. Use another.");
  require_countable(typed(first), "start", constant(false, boolean));
  require_countable(typed(step), "step", constant(false, boolean));
  require_countable(typed(limit), "limit", start != end);
  const Expr rises = stride > 0;
  const Expr enters_rising = start < end;
  const Expr falls = stride < 0;
  open_loop(where(rises, enters_rising, falls & (start > end)), start);

  const Range from = range(start);
  const Range to = range(end);
  Range bounds{is_true(rises) ? from.lowest : std::min(from.lowest, to.lowest + 1),
               is_true(rises) ? to.highest - 1 : std::max(from.highest, to.highest - 1),
               std::min(from.multiple, range(stride).multiple)};
  bounds.highest = std::max(bounds.lowest, bounds.highest & -bounds.multiple);

  Block& block = blocks_.back();
  const Expr variable = block.counter.value_or(Counter()).variable;
  const Expr index = add(emit_get(variable), i32, bounds);
  block.counter = Counter{variable, index, end, stride, typed(limit)};
  if (is_true(rises)) block.facts.push_back({index, end});
  return index;
}

void Tracer::begin_endless_loop() { open_loop(constant(true, boolean), std::nullopt); }

/// Steps the counter, and gives whether it is still short of its limit.
Expr Tracer::advance(const Counter& counter) {
  const auto& [variable, index, limit, step, given_limit] = counter;
  const Expr next = index + step;
  emit_set(variable, next);
  if (range(step).lowest > 0 && range(index).highest + range(step).highest <= INT32_MAX) {
    return next < limit;
  }
  // By distances, which cannot overflow as `next` can.
  const Expr rises = step > 0;
  const Expr ahead = limit - index;
  const Expr distance = cast(where(rises, ahead, -ahead), u32);
  return distance > cast(where(rises, step, -step), u32);
}

Tracer::Block Tracer::close() {
  const Block& block = blocks_.back();
  if (block.kind == Block::Kind::loop) {
    if (!block.counter && !block.breaks) reject("this loop never ends. Break out of it.");
    const Expr has_more = block.counter ? advance(*block.counter) : constant(true, boolean);
    const Expr stays = block.breaks ? get(block.in_loop) : constant(true, boolean);
    const Expr goes_on = has_more & stays;
    if (block.counter) require_countable(block.counter->given_limit, "limit", has_more | !stays);
    emit_mark(lang::Op::break_unless, &goes_on);
    emit_mark(lang::Op::loop_end, nullptr);
  }
  if (block.is_real || block.kind == Block::Kind::loop) emit_mark(lang::Op::if_end, nullptr);
  Block closed = std::move(blocks_.back());
  blocks_.pop_back();
  return closed;
}

void Tracer::close_guards() {
  while (blocks_.back().kind == Block::Kind::guard) close();
}

void Tracer::open_guard() {
  const auto owner = std::find_if(blocks_.rbegin(), blocks_.rend(), [](const Block& block) {
    return block.kind == Block::Kind::loop || block.kind == Block::Kind::root;
  });
  open_branch(Block::Kind::guard, get(owner->in_round));
}

void Tracer::end_block() {
  close_guards();
  if (blocks_.size() == 1) reject("there is no branch or loop to end. Begin one first.");
  if (close().passes_exit) open_guard();
}

void Tracer::exit(Exit what) {
  const Expr no = constant(false, boolean);
  for (size_t depth = blocks_.size(); depth-- > 0;) {
    Block& block = blocks_[depth];
    const bool is_loop = block.kind == Block::Kind::loop;
    if (depth == 0 && what != Exit::thread) {
      reject("there is no run-time loop to break or continue. Use it in the body of one.");
    }
    if (is_loop || depth == 0) set(block.in_round, no);
    if (is_loop && what != Exit::round) {
      set(block.in_loop, no);
      block.breaks = true;
    }
    if (is_loop && what != Exit::thread) break;
    block.passes_exit = true;
  }
  open_guard();
}

/// Runs `work` as if the blocks from `first_block` on had no conditions.
void Tracer::run_flattened(size_t first_block, const Statements& work) {
  // A branch that is always taken is not real, but would become so in one that is flattened.
  const auto first = blocks_.begin() + static_cast<std::ptrdiff_t>(first_block);
  if (std::any_of(first, blocks_.end(), [](const Block& block) { return block.is_real; })) {
    for (auto block = first; block != blocks_.end(); ++block) to_flatten_.push_back(block->order);
  }
  const std::optional<Expr> outer = blocks_[first_block - 1].predicate;
  const std::optional<Expr> own = std::exchange(blocks_.back().predicate, outer);
  work();
  blocks_.back().predicate = own;
}

void Tracer::with_all_threads(const std::function<void(const Expr& active)>& work) {
  const Expr here = active();
  run_flattened(1, [&] { work(here); });
}

void Tracer::with_exited_threads(const Statements& work) {
  size_t first_guard = blocks_.size();
  while (blocks_[first_guard - 1].kind == Block::Kind::guard) --first_guard;
  run_flattened(first_guard, work);
}

void Tracer::with_active_threads(const Statements& work) {
  if (blocks_.back().predicate) return when(true, work);
  work();
}

void begin_when(const Arg& condition) { Tracer::Call(condition.place())->begin_when(condition); }
void begin_otherwise(Place at) { Tracer::Call(at)->begin_otherwise(); }
Expr begin_loop(const Arg& first, const Arg& limit, const Arg& step) {
  return Tracer::Call(first.place())->begin_loop(first, limit, step);
}
void begin_endless_loop(Place at) { Tracer::Call(at)->begin_endless_loop(); }
void end_block(Place at) { Tracer::Call(at)->end_block(); }

void break_loop(Place at) { Tracer::Call(at)->exit(Tracer::Exit::loop); }
void continue_loop(Place at) { Tracer::Call(at)->exit(Tracer::Exit::round); }
void exit_thread(Place at) { Tracer::Call(at)->exit(Tracer::Exit::thread); }

void when(const Arg& condition, const Statements& then, const Statements& otherwise) {
  begin_when(condition);
  if (then) then();
  if (otherwise) {
    begin_otherwise(condition.place());
    otherwise();
  }
  end_block(condition.place());
}

void loop(const Arg& first, const Arg& limit, const Arg& step,
          const std::function<void(Expr)>& body) {
  body(begin_loop(first, limit, step));
  end_block(first.place());
}

void loop_while(const std::function<Expr()>& condition, const Statements& body, Place at) {
  begin_endless_loop(at);
  when({condition(), at}, body, [&] { break_loop(at); });
  end_block(at);
}

}  // namespace weft::kernel
