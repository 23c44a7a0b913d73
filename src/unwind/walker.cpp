#include "unwind/walker.hpp"

#include "arch/aarch64/vector_length.hpp"
#include "unwind/cached_rule.hpp"
#include "unwind/guess/code_patterns.hpp"
#include "unwind/local_walk.hpp"

namespace unspool::unwind {
namespace {

/// A context of this process may be from getcontext, which leaves the vector length out.
[[gnu::noinline]] uint64_t vector_granules_in(process::Memory& memory, Address context,
                                              bool is_of_this_process) {
  const uint64_t granules = arch::aarch64::vector_granules_in_context(
      context, [&](Address address, uint64_t& word) { return memory.read_word(address, word); });
  return granules == 0 && is_of_this_process ? arch::aarch64::own_vector_granules() : granules;
}

}  // namespace

Result<uint64_t> Walker::read(Location location) const {
  uint64_t value = location.word;
  switch (location.kind) {
    case Location::Kind::value:
      return value;
    case Location::Kind::memory:
      if (memory.read_word(location.word, value)) return value;
      return Error{ErrorKind::unreadable, "the stack cannot be read"};
    case Location::Kind::thread_register:
      if (thread != nullptr && thread->read(location.word, value)) return value;
      return Error{ErrorKind::unreadable, "a register cannot be read"};
    case Location::Kind::signal_context:
      value = vector_granules_in(memory, location.word, stack != nullptr);
      if (value != 0) return value;
      break;
    case Location::Kind::unknown:
      break;
  }
  return Error{ErrorKind::not_found, "the register's value is lost"};
}

Status Walker::plan(FrameAddress address, Plan& plan) const {
  const Address pc = address.value;
  FoundRow& found = plan.found;
  const Status status = tables.find_row(address.for_lookup(), found);
  if (!status && status.error().kind != ErrorKind::not_found) return status;

  // The kernel and fiber libraries plant the start of a function as a return address. The byte
  // before it is then padding, or the end of a function that has nothing to do with this frame.
  const bool is_planted = address.is_return_address() && (!status || found.function.end == pc) &&
                          follows_call(architecture, memory, pc) == false;
  const bool may_be_trampoline = !status || is_planted || found.row.is_signal_frame;
  if (may_be_trampoline && is_at_sigreturn(architecture, memory, address)) {
    if (!status) found.lifetime = tables.lifetime_without_row(address.for_lookup());
    plan.rule = WideRule{WideRule::Kind::signal_return};
    return {};
  }
  if (is_planted) {
    if (tables.find_row(pc, found) && found.function.start == pc) {
      const bool is_end =
          found.row.kinds[found.row.return_address_slot] == dwarf::RuleKind::undefined ||
          is_fiber_exit(architecture, memory, pc, found.function.end);
      plan.rule = WideRule{is_end ? WideRule::Kind::outermost : WideRule::Kind::planted};
      return {};
    }
    // Boost.Context's has no tables, and is no function of its own.
    if (!status && tables.is_module_code(pc) && is_fiber_exit(architecture, memory, pc, 0)) {
      found.lifetime = tables.lifetime_without_row(pc - 1);
      plan.rule = WideRule{WideRule::Kind::outermost};
      return {};
    }
    UNSPOOL_CHECK(tables.find_row(pc - 1, found));
  }
  UNSPOOL_CHECK(status);
  // The resolver's tables tell of the PLT's push one instruction late, after its landing pad.
  if (architecture.has_link_register() && found.function.start == address.for_lookup() &&
      found.row.range.end == pc + 4 &&
      !(tables.find_row(pc + 4, found) && is_of_lazy_resolver(architecture, found.row))) {
    UNSPOOL_CHECK(tables.find_row(pc, found));
  }
  plan.rule = WideRule::from_row(architecture, found.row);
  return {};
}

const WideRule* Walker::cached_rule(RuleCache::Key key) const {
  if (cache == nullptr) return nullptr;
  uint32_t value = cache->view().find(key);
  if ((value & RuleCache::needs_confirming_bit) != 0) {
    // Look again afterwards: the old code's rules may have been erased meanwhile.
    value = tables.confirm(key.for_lookup()) ? cache->view().find(key) : 0;
  }
  return value == 0 ? nullptr : &CachedRule(value).rule();
}

void Walker::remember(RuleCache::Key key, const WideRule& rule, Lifetime lifetime) const {
  if (cache == nullptr || lifetime == Lifetime::this_step) return;
  const bool unloadable = lifetime == Lifetime::while_confirmed;
  if (const auto cached = CachedRule::from(architecture, rule, unloadable)) {
    tables.cache(*cache, key, cached->bits());
  }
}

bool Walker::read_slot(const Frame& frame, Address slot, uint8_t base_slot, uint64_t& word) const {
  const StackStep::Base base = base_slot == architecture.sp ? StackStep::Base::stack_pointer
                                                            : StackStep::Base::other_register;
  if (stack == nullptr) return memory.read_word(slot, word);
  if (!stack->reach_slot({frame.pc, frame.sp, slot, base}))
    return stack->read_distant_slot(slot, word);
  word = process::peek(slot);
  return true;
}

bool Walker::is_return_address(Address pc) const {
  return stack != nullptr ? stack->is_return_address(pc)
                          : unwind::is_return_address(architecture, memory, pc);
}

Step Walker::step(Frame& frame) const {
  const WideRule* rule = cached_rule(frame.address());
  if (rule != nullptr) ++counts.rule_hits;
  const Step outcome =
      rule != nullptr ? step_by_rule(frame, *rule) : Walker(*this).step_uncached(frame);
  if (outcome.ended() && stack != nullptr) stack->note_end(frame.sp);
  return outcome;
}

// The rare cases are given a copy of the walker, so that here it dissolves into constants.
[[gnu::flatten]] Step LocalWalk::step(Frame& frame) { return walker().step(frame); }

[[gnu::noinline]] Step Walker::step_uncached(Frame& frame) const {
  // Two calls, so that a plan and a guess never take up the stack at once.
  bool has_tables = true;
  const Step outcome = step_by_tables(frame, has_tables);
  return has_tables ? outcome : step_without_tables(frame, nullptr);
}

[[gnu::noinline]] Step Walker::step_by_tables(Frame& frame, bool& has_tables) const {
  Plan next;
  if (const Status status = plan(frame.address(), next); !status) {
    has_tables = status.error().kind != ErrorKind::not_found;
    return reason_for(status.error());
  }
  if (next.rule) remember(frame.address(), *next.rule, next.found.lifetime);
  return next.rule ? step_by_rule(frame, *next.rule) : step_by_row(frame, next.found.row);
}

bool Walker::is_signal_frame(const Frame& frame) const {
  if (const WideRule* rule = cached_rule(frame.address()))
    return rule->kind == WideRule::Kind::signal_return;
  Plan next;
  if (!plan(frame.address(), next)) return false;
  if (next.rule) remember(frame.address(), *next.rule, next.found.lifetime);
  return next.rule ? next.rule->kind == WideRule::Kind::signal_return
                   : next.found.row.is_signal_frame;
}

StopReason Walker::walk(Frame& frame, TraceVisitor visit) const {
  while (true) {
    TraceEntry entry{frame.address(), frame.guessed};
    const Step outcome = step(frame);
    const Address pc = entry.address.value;
    const bool is_trampoline = outcome.is_taken() && frame.is_interrupted();
    const bool may_be_planted =
        outcome.ended() ? outcome.ended_with(StopReason::end_of_stack) : frame.guessed;
    if (entry.address.is_return_address() &&
        (is_trampoline || (may_be_planted && !is_return_address(pc) &&
                           follows_call(architecture, memory, pc) == false))) {
      entry.address.kind = AddressKind::uncalled;
    }
    if (!visit(entry)) return StopReason::buffer_full;
    if (outcome.ended()) return outcome.reason();
  }
}

Step Walker::advance(Frame& frame, Caller caller) const {
  if (caller.address == FrameAddress::after_call(0)) return StopReason::end_of_stack;
  if (caller.sp <= frame.sp || !caller.is_read_from_stack) [[unlikely]] {
    if (!frame.detours.take(frame.pc_kind, frame.sp, caller.sp)) return StopReason::corrupt_stack;
  }
  frame.pc = caller.address.value;
  frame.sp = caller.sp;
  frame.pc_kind = caller.address.kind;
  frame.guessed = caller.is_guess;
  frame.sp_is_estimate = false;
  return Step::taken();
}

Step Walker::step_by_rule(Frame& frame, const WideRule& rule) const {
  if (rule.kind != WideRule::Kind::offsets) [[unlikely]] {
    if (rule.kind == WideRule::Kind::outermost) return StopReason::end_of_stack;
    return Walker(*this).step_by_odd_rule(frame, rule);
  }

  uint8_t base_slot = rule.cfa_slot;
  int64_t cfa_offset = rule.cfa_offset;
  if (frame.sp_is_estimate && base_slot == architecture.sp) [[unlikely]] {
    // The guess came along the chain of frame records, so fp points to this function's.
    const std::optional<int64_t> record = rule.offset_of(architecture.fp);
    if (!record) return StopReason::no_unwind_info;
    base_slot = architecture.fp;
    cfa_offset = -*record;
  }
  Address cfa = frame.sp;
  if (base_slot != architecture.sp) [[unlikely]] {
    const Result<uint64_t> base = read(frame.registers[base_slot]);
    if (!base) return reason_for(base.error());
    cfa = *base;
  }
  cfa += static_cast<uint64_t>(cfa_offset);

  Location source{Location::Kind::memory, cfa + static_cast<uint64_t>(rule.return_address_offset)};
  uint64_t return_address = 0;
  if (rule.saves_return_address) [[likely]] {
    if (!read_slot(frame, source.word, base_slot, return_address))
      return StopReason::unreadable_memory;
  } else {
    // Only an interrupted function can still have its return address in the link register.
    if (!frame.is_interrupted() || !architecture.has_link_register())
      return StopReason::bad_unwind_info;
    source = frame.registers[architecture.return_address];
    const Result<uint64_t> link = read(source);
    if (!link) return reason_for(link.error());
    return_address = *link;
  }
  if (rule.needs_call_check && return_address != 0 &&
      !is_return_address(return_address & code_mask)) [[unlikely]] {
    return StopReason::no_unwind_info;
  }
  const Step outcome =
      advance(frame, {.address = FrameAddress::after_call(return_address & code_mask),
                      .sp = cfa,
                      .is_read_from_stack = rule.saves_return_address});
  if (outcome.ended()) {
    const bool may_have_pushed_null =
        return_address == 0 && !frame.is_interrupted() && cfa == frame.sp + sizeof(Address);
    return may_have_pushed_null ? Walker(*this).step_past_pushed_word(frame, PushedWord::null)
                                : outcome;
  }

  rule.locate_registers(architecture, cfa, cfa, source, frame.registers);
  return Step::taken();
}

[[gnu::noinline]] Step Walker::step_by_odd_rule(Frame& frame, const WideRule& rule) const {
  if (rule.kind == WideRule::Kind::signal_return) return step_over_signal(frame);
  if (rule.kind == WideRule::Kind::realigned) return step_realigned(frame, rule);
  return step_without_tables(frame, &rule);
}

Step Walker::step_realigned(Frame& frame, const WideRule& rule) const {
  const Result<uint64_t> fp = read(frame.registers[architecture.fp]);
  if (!fp) return reason_for(fp.error());
  if (stack != nullptr)
    stack->reach_slot({frame.pc, frame.sp, *fp + sizeof(Address), StackStep::Base::other_register});
  uint64_t cfa = 0;
  uint64_t caller = 0;
  if (!memory.read_word(*fp + static_cast<uint64_t>(rule.cfa_offset), cfa))
    return StopReason::unreadable_memory;
  const Address slot = cfa + static_cast<uint64_t>(rule.return_address_offset);
  if (!read_slot(frame, slot, architecture.fp, caller)) return StopReason::unreadable_memory;
  const Step outcome =
      advance(frame, {.address = FrameAddress::after_call(caller & code_mask), .sp = cfa});
  if (outcome.ended()) return outcome;
  rule.locate_registers(architecture, *fp, cfa, {Location::Kind::memory, slot}, frame.registers);
  return Step::taken();
}

Step Walker::step_over_signal(Frame& frame) const {
  const Address context = frame.sp + architecture.signal_context_offset;
  if (stack != nullptr) stack->reach_signal_context(frame.pc, frame.sp);
  uint64_t pc = 0;
  uint64_t sp = 0;
  if (!memory.read_word(context + architecture.context_offsets[architecture.pc], pc) ||
      !memory.read_word(context + architecture.context_offsets[architecture.sp], sp)) {
    return StopReason::unreadable_memory;
  }
  const Step outcome = advance(
      frame, {.address = FrameAddress::interrupted_at(pc), .sp = sp, .is_read_from_stack = false});
  if (outcome.ended()) return outcome;
  frame.locate_in_context(architecture, context);
  if (stack != nullptr) stack->pass_signal(context, sp);
  return Step::taken();
}

}  // namespace unspool::unwind
