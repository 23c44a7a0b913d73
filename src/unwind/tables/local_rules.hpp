#pragma once

#include <atomic>

#include "process/local/local_modules.hpp"
#include "unwind/rule_cache.hpp"

// This process's caches of rules, and what keeps them right while code comes and goes.
//
// A rule that may stop holding is marked as unloadable. The caches are *settled* when they hold no
// such rule that is out of date. That stays so until the loader's state or the version of the
// registered code changes, so a walk need only compare those. After a library has been closed,
// walks check the build ID of each library that they pass, until that has cost about as much as
// settling again. Everything here is lock-free, thread-safe and signal-safe.

namespace unspool::unwind {

/// Rules for the fast walk, and interned wide rules for the walker.
extern constinit RuleCache local_compact_rules [[gnu::visibility("hidden")]];
extern constinit RuleCache local_wide_rules [[gnu::visibility("hidden")]];

/// Changes whenever rules are erased, before any is confirmed again.
extern constinit std::atomic<uint32_t> rule_generation [[gnu::visibility("hidden")]];

/// Whether every cached rule is known to hold, so that none needs confirming.
bool are_rules_settled();

/// A range around `address` in which the cached rules hold; empty if they may not. The code there
/// must be in use by the calling thread.
AddressRange confirm_rules(Address address);

/// Where the rules for some code come from.
enum class RuleSource : uint8_t { module_tables, registration, guess };

/// Makes sure that the caches hold no old rules for the code at `address`, so that new ones may be
/// added. False if they may not. `module` is null for code outside the modules.
bool admit_rules(Address address, const process::LocalModule* module, RuleSource source);

void forget_unloadable_rules();

}  // namespace unspool::unwind
