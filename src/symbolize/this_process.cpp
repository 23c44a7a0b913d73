#include "symbolize/this_process.hpp"

#include "base/in_pages.hpp"
#include "process/local/unloadable_code.hpp"
#include "symbolize/name_cache.hpp"

namespace unspool::symbolize::this_process {
namespace {

using process::LoaderState;
using process::LocalModule;

/// Counts the look-ups under way. Threads are spread over several, so as not to share one. New
/// look-ups take the count of the present phase, so the other drains however busy the threads are.
struct alignas(64) UserCount {
  std::atomic<size_t> in_phase[2]{};
};

constexpr unsigned user_count_bits = 5;
constinit UserCount user_counts[1U << user_count_bits];
constinit std::atomic<unsigned> phase{0};
static_assert(2 * std::size(user_counts) == 64, "each has a bit in `NameCache::drained_counts`");
/// Plugins have a cache of their own, so that it can be dropped when most of it is about plugins
/// that have been closed.
constinit std::atomic<NameCache*> lasting_names{nullptr};
constinit std::atomic<NameCache*> plugin_names{nullptr};
/// Instances that have been replaced but could not be freed yet.
constinit std::atomic<NameCache*> retired{nullptr};

constinit std::atomic<bool> demangles{true};

/// Null when out of memory.
NameCache* get_or_create(std::atomic<NameCache*>& slot) {
  NameCache* first = slot.load();
  if (first != nullptr) return first;
  auto* fresh = create_in_pages<NameCache>(SearchOptions{.demangle = demangles});
  if (fresh == nullptr) return nullptr;
  if (slot.compare_exchange_strong(first, fresh)) return fresh;
  destroy_in_pages(fresh);
  return first;
}

/// Adds a bit for each count that is seen at zero, and so has lost all its earlier users.
uint64_t add_drained_counts(uint64_t drained) {
  constexpr int tries = 1000;
  for (unsigned bit = 0; bit < 64; ++bit) {
    for (int left = tries; left > 0 && (drained >> bit & 1) == 0; --left) {
      if (user_counts[bit / 2].in_phase[bit % 2].load() == 0) drained |= uint64_t{1} << bit;
    }
  }
  return drained;
}

void retire(NameCache* cache) {
  cache->next_retired = retired.load();
  while (!retired.compare_exchange_weak(cache->next_retired, cache)) {
  }
}

[[gnu::noinline]] bool free_retired() {
  NameCache* next = retired.exchange(nullptr);
  if (next == nullptr) return true;
  const uint64_t drained_before = add_drained_counts(0);
  ++phase;
  const uint64_t drained = add_drained_counts(drained_before);
  bool has_freed_all = true;
  while (next != nullptr) {
    next->drained_counts |= drained;
    const bool is_unused = next->drained_counts == UINT64_MAX;
    has_freed_all = has_freed_all && is_unused;
    (is_unused ? destroy_in_pages<NameCache> : retire)(std::exchange(next, next->next_retired));
  }
  return has_freed_all;
}

/// Whether at least half of the modules that it knows must have been closed, and enough of them to
/// be worth reading the others again.
bool is_mostly_stale(const NameCache& cache) {
  constexpr size_t spare_modules = 32;
  constexpr size_t assumed_count = 2048;
  const size_t loaded = process::count_of_loaded(process::loader_state()).value_or(assumed_count);
  return cache.module_count() > 2 * loaded + spare_modules;
}

/// Keeps the cache alive for the length of a look-up.
class Use {
 public:
  Use()
      : count_(user_counts[mix(to_address(this) >> 16) >> (64 - user_count_bits)]
                   .in_phase[phase.load(std::memory_order_relaxed) % 2]) {
    ++count_;
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() {
    --count_;
    if (has_retired_) [[unlikely]]
      free_retired();
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): safe only during a use.
  const NameCache::Answer* recall(Address address) const {
    for (const std::atomic<NameCache*>* slot : {&lasting_names, &plugin_names}) {
      const NameCache* cache = slot->load();
      if (const NameCache::Answer* answer = cache ? cache->recall(address) : nullptr) return answer;
    }
    return nullptr;
  }

  /// `module` is null for generated code. Null when out of memory.
  NameCache* cache_for(const LocalModule* module) {
    if (module == nullptr || module->permanent) return get_or_create(lasting_names);
    NameCache* cache = plugin_names.load();
    if (cache != nullptr && is_mostly_stale(*cache) &&
        plugin_names.compare_exchange_strong(cache, nullptr)) {
      retire(cache);
      has_retired_ = true;
    }
    return get_or_create(plugin_names);
  }

 private:
  std::atomic<size_t>& count_;
  bool has_retired_ = false;
};

[[gnu::noinline]] void visit_new_calls(
    NameCache* cache, const LocalModule* module, LoaderState state, Address address,
    FunctionRef<void(const Place&, std::span<const Call>)> visit) {
  Call only{.problem = out_of_memory.message};
  std::span<const Call> calls;
  if (cache != nullptr && module) {
    calls = cache->calls_at(*module, state, address);
  } else if (cache != nullptr) {
    static_cast<void>(on_symbolizer_stack([&] {
      cache->symbolizer.jit_calls_at(process::Module::this_process, address,
                                     [&](const Call& call) { only = call; });
    }));
  }
  const Place place = module ? place_of(*module) : Place();
  visit(place, calls.empty() ? std::span<const Call>(&only, 1) : calls);
}

[[gnu::noinline]] void visit_new_symbol(NameCache* cache, const LocalModule* module,
                                        LoaderState state, Address address,
                                        FunctionRef<void(const Place&, const Symbol&)> visit) {
  Symbol symbol;
  if (cache != nullptr && module) {
    symbol = cache->symbol_at(*module, state, address);
  } else if (cache != nullptr) {
    static_cast<void>(on_symbolizer_stack([&] {
      symbol = cache->symbolizer.jit_symbol_at(process::Module::this_process, address).value_or({});
    }));
  }
  visit(module ? place_of(*module) : Place(), symbol);
}

template <auto with_module>
void visit_symbol(Address address, FunctionRef<void(const Place&, const Symbol&)> visit) {
  Use use;
  const NameCache::Answer* answer = use.recall(address);
  const Symbol* symbol = answer != nullptr ? answer->symbol.peek() : nullptr;
  if (symbol == nullptr) {
    const LoaderState state = process::loader_state();
    return with_module(address, [&](const LocalModule* module) {
      visit_new_symbol(use.cache_for(module), module, state, address, visit);
    });
  }
  visit(answer->kept->place, *symbol);
}

}  // namespace

void calls_at(Address address, FunctionRef<void(const Place&, std::span<const Call>)> visit) {
  Use use;
  const NameCache::Answer* answer = use.recall(address);
  const std::span<const Call>* calls = answer != nullptr ? answer->calls.peek() : nullptr;
  if (calls == nullptr) {
    const LoaderState state = process::loader_state();
    return process::with_local_module(address, [&](const LocalModule* module) {
      visit_new_calls(use.cache_for(module), module, state, address, visit);
    });
  }
  visit(answer->kept->place, *calls);
}

void symbol_at(Address address, FunctionRef<void(const Place&, const Symbol&)> visit) {
  visit_symbol<process::with_local_module>(address, visit);
}

void symbol_of_frame(Address address, FunctionRef<void(const Place&, const Symbol&)> visit) {
  visit_symbol<process::with_lasting_module>(address, visit);
}

void leave_names_mangled() { demangles.store(false, std::memory_order_relaxed); }

bool release() {
  for (std::atomic<NameCache*>* slot : {&lasting_names, &plugin_names}) {
    if (NameCache* cache = slot->exchange(nullptr)) retire(cache);
  }
  return free_retired();
}

}  // namespace unspool::symbolize::this_process
