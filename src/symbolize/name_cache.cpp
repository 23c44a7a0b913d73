#include "symbolize/name_cache.hpp"

#include <algorithm>

#include "base/scratch_vector.hpp"
#include "process/module_identity.hpp"

namespace unspool::symbolize::this_process {
namespace {

using process::LoaderState;
using process::LocalModule;

/// Returns `value`, or the one that another caller has stored first.
template <class T>
T settle(Lazy<T>& slot, Arena& arena, T value) {
  const Result<T*> stored = slot.get(arena, [&](T& fresh) {
    fresh = value;
    return Status();
  });
  return stored ? **stored : value;
}

}  // namespace

Place place_of(const LocalModule& module) {
  return {module.path, module.range.start, module.bias, module.is_program, &module};
}

Result<NameCache::Answer*> NameCache::answer_for(const LocalModule& module, LoaderState state,
                                                 Address address) {
  const uint64_t key =
      mix(module.permanent ? module.range.start : identity_of(module) ^ module.bias);
  UNSPOOL_TRY(kept, modules_.get(arena(), key, [&](KeptModule& fresh) -> Status {
    UNSPOOL_TRY(path, arena().copy(module.path));
    fresh.module = module;
    fresh.place = place_of(module);
    fresh.place.module_path = fresh.module.path = path;
    fresh.place.module = &fresh.module;

    ++module_count_;
    return {};
  }));
  kept->seen_in = state;
  UNSPOOL_TRY(found, answers_.get(arena(), mix(key ^ address), [&](Answer& fresh) {
    fresh.kept = kept;
    return Status();
  }));
  if (std::atomic<const Answer*>* latest = latest_.at(arena(), address)) *latest = found;
  return found;
}

Symbol NameCache::symbol_at(const LocalModule& module, LoaderState state, Address address) {
  Symbol symbol;
  const Result<Answer*> answer = answer_for(module, state, address);
  if (!answer) return symbol;
  if (const Symbol* known = (*answer)->symbol.peek()) return *known;
  static_cast<void>(on_symbolizer_stack([&] {
    if (const Result<Symbol> found = find_symbol(module, address))
      symbol = settle((*answer)->symbol, arena(), *found);
  }));
  return symbol;
}

std::span<const Call> NameCache::calls_at(const LocalModule& module, LoaderState state,
                                          Address address) {
  std::span<const Call> calls;
  const Result<Answer*> answer = answer_for(module, state, address);
  if (!answer) return calls;
  if (const std::span<const Call>* known = (*answer)->calls.peek()) return *known;
  static_cast<void>(
      on_symbolizer_stack([&] { calls = find_calls(module, address, **answer).value_or({}); }));
  return calls;
}

/// Fails only if a later try may do better.
Result<Symbol> NameCache::find_symbol(const LocalModule& module, Address address) {
  Result<Symbol> found = symbolizer.symbol_at(module, address);
  if (!found) return is_transient(found.error()) ? found : Symbol();
  UNSPOOL_CHECK(keep(found->name));
  return found;
}

Result<std::span<const Call>> NameCache::find_calls(const LocalModule& module, Address address,
                                                    Answer& answer) {
  ScratchVector<Call, 16> found;
  bool has_memory = true;
  const bool is_final = symbolizer.calls_at(module, address, [&](Call call) {
    has_memory = has_memory && keep(call.function) && keep(call.linkage_name) && keep(call.file) &&
                 found.push_back(call);
  });
  if (!has_memory) return out_of_memory;
  const std::span<const Call>* last = answer.last_calls.load(std::memory_order_acquire);
  if (!is_final && last != nullptr && std::ranges::equal(*last, found.span())) return *last;

  UNSPOOL_TRY(copy, arena().copy(found.span()));
  const std::span<const Call> calls = copy;
  if (is_final) return settle(answer.calls, arena(), calls);
  answer.last_calls = arena().create<std::span<const Call>>(calls);
  return calls;
}

Status NameCache::keep(std::string_view& text) {
  UNSPOOL_TRY(copy, texts_.get(arena(), to_address(text.data()), [&](std::string_view& fresh) {
    const Result<std::string_view> copied = arena().copy(text);
    fresh = copied.value_or({});
    return copied ? Status() : copied.error();
  }));
  text = *copy;
  return {};
}

}  // namespace unspool::symbolize::this_process
