#include "inspect/live_walker.hpp"

#include <bitset>

#include "crash/clock.hpp"
#include "process/live/live_modules.hpp"
#include "process/module_identity.hpp"

namespace unspool::inspect {

Status LiveWalker::load(int thread) {
  memory_.set_thread(thread);
  Loaded& loaded = loaded_.emplace(memory_);
  return process::list_live_modules(memory_, loaded.modules, &loaded.code);
}

void LiveWalker::open_all_tables() {
  // Finding a file that was deleted takes a search of all the mappings.
  constexpr crash::Milliseconds longest_time = 100;
  const crash::Milliseconds deadline = crash::now() + longest_time;
  for (size_t index = 0; index < modules().modules().size() && crash::now() < deadline; ++index) {
    loaded_->unwinder.tables.of_module(index);
  }
}

bool LiveWalker::is_outdated_for(std::span<const report::Thread> threads) {
  std::bitset<process::ModuleSet::max_modules> checked;
  for (const report::Thread& thread : threads) {
    for (const unwind::TraceEntry& entry : thread.trace) {
      const Address address = entry.address.for_lookup();
      if (!process::covers(loaded_->code.span(), address)) return true;
      const std::optional<size_t> index = modules().index_at(address);
      if (!index || checked[*index]) continue;
      checked[*index] = true;
      if (!process::is_still_loaded(modules().modules()[*index], memory_)) return true;
    }
  }
  return false;
}

}  // namespace unspool::inspect
