#include "unwind/compact_walk.hpp"

namespace unspool::unwind {

CompactRule CompactWalk::find_rule_slowly(LocalProcess& process, Address pc, bool exact,
                                          CompactRule cached) {
  const RuleCache::Key key(arch::host, pc, exact);
  if (cached.is_known() && process.tables.confirm(TraceEntry{pc, exact}.lookup_address())) {
    // Look again: another thread may have replaced the old module's rules meanwhile.
    if (const CompactRule rule(local_compact_rules.view().find(key)); rule.is_known()) return rule;
  }
  if (pc == 0 && !exact) return CompactRule::from(WideRule{WideRule::Kind::outermost}, false);

  Plan plan;
  if (!process.walker().plan(pc, exact, plan) || plan.found.lifetime == Lifetime::this_step) {
    // Keeps what may not be cached out of the memo too.
    return CompactRule::needs_walker();
  }
  const CompactRule rule = CompactRule::from(plan.rule, plan.found.lifetime != Lifetime::permanent);
  local_compact_rules.insert(key, rule.bits());
  return rule;
}

}  // namespace unspool::unwind
