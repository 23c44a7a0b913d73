#pragma once

#include "base/concurrent_map.hpp"
#include "base/page_vector.hpp"
#include "base/run_guarded.hpp"
#include "resolve/resolver.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::resolve {

inline constexpr Error in_no_module{ErrorKind::not_found, "not in any module"};

/// Resolves traces of any process, given its modules. It names each address once and keeps a copy
/// of the text, so a file that is truncated meanwhile can fault only under the guard. Signal-safe;
/// for one thread at a time. It needs `Symbolizer::stack_size` of stack.
class ModuleResolver final : public Resolver {
 public:
  /// `modules` are in order of address. `proc_id` is as in `Process`: a live one may have a JIT's
  /// map file, which names addresses outside them. Everything is borrowed.
  ModuleResolver(std::span<const process::Module> modules, int proc_id,
                 symbolize::Symbolizer& symbolizer, RunGuarded run_guarded = run_unguarded)
      : modules_(modules), proc_id_(proc_id), symbolizer_(symbolizer), run_guarded_(run_guarded) {}

  void name(Address address, NameVisitor visit) override;

 private:
  using Calls = std::span<const symbolize::Call>;

  Result<Calls> look_up(const process::Module* module, Address address);
  bool keep(symbolize::Call call);

  std::span<const process::Module> modules_;
  int proc_id_;
  symbolize::Symbolizer& symbolizer_;
  RunGuarded run_guarded_;
  ScopedArena arena_;
  ConcurrentMap<Calls> known_;
  /// Of the address being looked up.
  PageVector<symbolize::Call> found_;
};

}  // namespace unspool::resolve
