#include "unwind/tables/local_rules.hpp"

#include <algorithm>

#include "base/counts.hpp"
#include "base/page_set.hpp"
#include "process/local/loader.hpp"
#include "unwind/jit/code_registry.hpp"
#include "unwind/tables/cached_modules.hpp"

namespace unspool::unwind {

constinit RuleCache local_compact_rules;
constinit RuleCache local_wide_rules;
constinit std::atomic<uint32_t> rule_generation{0};

namespace {

using process::LoaderState;

constinit std::atomic<LoaderState> settled_state{LoaderState::unknown};
constinit std::atomic<uint64_t> settled_version{0};

/// Each is set before the first such rule is added, and spares most programs some erasing.
constinit std::atomic<bool> has_library_rules{false};
constinit std::atomic<bool> has_rules_without_module_tables{false};
constinit std::atomic<bool> has_guesses_outside_modules{false};
constinit PageSet pages_without_module_tables;

void raise(std::atomic<bool>& flag) {
  if (!flag) flag = true;
}

void erase_range(AddressRange range) {
  local_compact_rules.erase(range);
  local_wide_rules.erase(range);
  ++rule_generation;
}

void erase_outside(std::span<const AddressRange> kept) {
  const auto is_kept = [kept](Address address) {
    return std::ranges::any_of(kept, [=](AddressRange range) { return range.contains(address); });
  };
  local_compact_rules.erase_unloadable(is_kept);
  local_wide_rules.erase_unloadable(is_kept);
  ++rule_generation;
}

bool is_settled_in(LoaderState now) {
  // Where the state is unknown, nothing changes as long as no library that can be closed is seen.
  return now == settled_state && (now != LoaderState::unknown || !has_library_rules);
}

/// Most code that a runtime registers is never walked, and erasing its range would cost far more.
void erase_registered_range(AddressRange range) {
  constexpr uint64_t max_checked_size = uint64_t{1} << 30;
  if (range.size() > max_checked_size ||
      pages_without_module_tables.overlaps(
          {align_down(range.start, sys::min_page_size), range.end})) {
    return erase_range(range);
  }
  // Another thread may be about to put a rule for it in its memo.
  ++rule_generation;
}

void follow_registrations() {
  const uint64_t settled = settled_version;
  const uint64_t now = CodeRegistry::local_version();
  if (now == settled) return;
  const auto erase = [](AddressRange range) { erase_registered_range(range); };
  if (has_rules_without_module_tables && !CodeRegistry::for_each_change(settled, now, erase))
    forget_unloadable_rules();
  settled_version = now;
}

/// Succeeds if no library has been closed.
bool settle_cheaply(LoaderState now) {
  if (is_settled_in(now)) return true;
  if (!process::has_only_loaded(settled_state, now)) return false;
  if (has_guesses_outside_modules) forget_unloadable_rules();
  settled_state = now;
  return true;
}

[[gnu::noinline]] bool settle(LoaderState now) {
  if (now == LoaderState::unknown) return false;
  AddressRange room[32];
  erase_outside(keep_confirmed_modules(now, room));
  settled_state = now;
  return true;
}

/// Counts a check of a build ID, and tells whether it is time to be done with them.
bool is_settling_due() {
  constexpr size_t slots_per_check = 8;
  const size_t slots = local_compact_rules.view().size() + local_wide_rules.view().size();
  return ++counts.module_checks % (slots / slots_per_check + 1) == 0 ||
         !process::loader_can_find_objects();
}

[[gnu::noinline]] AddressRange confirm_unsettled(Address address) {
  follow_registrations();
  const LoaderState now = process::loader_state();
  if (settle_cheaply(now) || (is_settling_due() && settle(now))) return all_addresses;
  return confirm_module(address, now);
}

}  // namespace

bool are_rules_settled() {
  return is_settled_in(process::loader_state()) && CodeRegistry::local_version() == settled_version;
}

AddressRange confirm_rules(Address address) {
  return are_rules_settled() ? all_addresses : confirm_unsettled(address);
}

bool admit_rules(Address address, const process::LocalModule* module, RuleSource source) {
  // Before the flags, so that the first rule is not erased for changes that came before it.
  follow_registrations();
  if (source != RuleSource::module_tables) {
    raise(has_rules_without_module_tables);
    if (!pages_without_module_tables.insert({align_down(address, sys::min_page_size), address + 1}))
      return false;
  }
  const LoaderState now = process::loader_state();
  if (settled_state == LoaderState::unknown) settle(now);
  if (module == nullptr) {
    // A library that is being relocated runs its IFUNC resolvers before it can be found.
    if (source == RuleSource::guess && process::is_loader_busy()) return false;
    const bool is_settled = settle_cheaply(now) || settle(now);
    if (source == RuleSource::guess) raise(has_guesses_outside_modules);
    return is_settled;
  }
  if (module->permanent) return true;
  raise(has_library_rules);
  return add_cached_module(*module, [module] { erase_range(module->range); }) ||
         settle_cheaply(now) || settle(now);
}

void forget_unloadable_rules() { erase_outside({}); }

}  // namespace unspool::unwind
