#pragma once

#include "process/local/loader_state.hpp"
#include "process/local/local_modules.hpp"
#include "symbolize/symbolizer.hpp"
#include "symbolize/this_process.hpp"

namespace unspool::symbolize::this_process {

Place place_of(const process::LocalModule& module);

/// The cache of names behind this_process.hpp, in front of a `Symbolizer`. It remembers each
/// answer, with text of its own: a warm look-up reads no file, which may have been cut short since.
/// Thread-safe and signal-safe.
class NameCache {
 public:
  /// A module at one place, described by memory of our own.
  struct KeptModule {
    process::Module module;
    Place place;

    /// The last state in which it was seen there.
    std::atomic<process::LoaderState> seen_in{process::LoaderState::unknown};
  };

  /// What is known of one address: its symbol and its calls, each found on first need.
  struct Answer {
    const KeptModule* kept = nullptr;
    Lazy<Symbol> symbol;
    Lazy<std::span<const Call>> calls;
    /// The last calls that were not final. Another try that finds the same takes no memory.
    std::atomic<const std::span<const Call>*> last_calls{nullptr};
  };

  explicit NameCache(const SearchOptions& options) : symbolizer(options) {}

  /// What is known of an address, if its module is sure to be the same as last time; or null.
  const Answer* recall(Address address) const {
    const std::atomic<const Answer*>* latest = latest_.find(address);
    const Answer* answer = latest ? latest->load(std::memory_order_acquire) : nullptr;
    if (answer == nullptr || answer->kept->module.permanent) return answer;
    const process::LoaderState now = process::loader_state();
    return now != process::LoaderState::unknown && now == answer->kept->seen_in ? answer : nullptr;
  }

  /// These look an address up, and remember the answer. `state` is from before the module was
  /// found. Both are empty when out of memory.
  Symbol symbol_at(const process::LocalModule& module, process::LoaderState state, Address address);
  std::span<const Call> calls_at(const process::LocalModule& module, process::LoaderState state,
                                 Address address);

  /// How many modules it knows of. One that has been loaded at several places counts for each.
  size_t module_count() const { return module_count_.load(std::memory_order_relaxed); }

  Symbolizer symbolizer;
  /// For its owner, who frees it once it has been replaced and all its users have left.
  NameCache* next_retired = nullptr;
  uint64_t drained_counts = 0;

 private:
  Result<Answer*> answer_for(const process::LocalModule& module, process::LoaderState state,
                             Address address);
  Result<Symbol> find_symbol(const process::LocalModule& module, Address address);
  Result<std::span<const Call>> find_calls(const process::LocalModule& module, Address address,
                                           Answer& answer);
  Status keep(std::string_view& text);
  Arena& arena() { return symbolizer.arena(); }

  std::atomic<size_t> module_count_{0};
  LazyMap<KeptModule, 6> modules_;
  LazyMap<Answer, 9> answers_;
  ConcurrentMap<std::atomic<const Answer*>, 12> latest_;
  LazyMap<std::string_view, 9> texts_;
};

}  // namespace unspool::symbolize::this_process
