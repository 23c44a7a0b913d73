#pragma once

#include "base/concurrent_map.hpp"
#include "base/page_vector.hpp"
#include "base/run_guarded.hpp"
#include "resolve/resolver.hpp"
#include "resolve/tail_calls.hpp"
#include "resolve/values/value_reader.hpp"
#include "symbolize/symbolizer.hpp"

namespace unspool::resolve {

inline constexpr Error in_no_module{ErrorKind::not_found, "not in any module"};

/// Resolves traces of any process, given its modules. It names each address once and keeps a copy
/// of the text, so a file that is truncated meanwhile can fault only under the guard. Signal-safe;
/// for one thread at a time. It needs `Symbolizer::stack_size` of stack.
class ModuleResolver final : public Resolver {
 public:
  /// How many of the functions that share a frame's code are named.
  static constexpr size_t max_named_sharers = 64;
  /// Through how many frames in a row, all of shared code, a caller's choice is followed.
  static constexpr size_t max_shared_callers = 256;

  /// `modules` are in order of address. `proc_id` is as in `Process`: a live one may have a JIT's
  /// map file, which names addresses outside them. `interpreted` is as in `Report`. Values are read
  /// under a guard of their own, which may give up sooner. Everything is borrowed.
  ModuleResolver(std::span<const process::Module> modules, int proc_id,
                 symbolize::Symbolizer& symbolizer, RunGuarded run_guarded = run_unguarded,
                 const process::InterpretedCalls* interpreted = nullptr,
                 const ValueSource& values = {}, RunGuarded guard_values = run_unguarded)
      : modules_(modules),
        proc_id_(proc_id),
        symbolizer_(symbolizer),
        run_guarded_(run_guarded),
        interpreted_(interpreted),
        tail_calls_(modules, symbolizer),
        values_(*this, symbolizer, tail_calls_, values, guard_values) {}

  void name(Address address, NameVisitor visit) override;
  std::string_view index_warning(const process::Module& module) override;
  ValueReader* values() override { return &values_; }

  const process::Module* module_at(Address address) const;
  /// A frame with its function and what its caller tells, but without its calls. It lasts as long
  /// as the resolver.
  ResolvedFrame frame_at(unwind::Trace trace, size_t index);

 private:
  using Calls = std::span<const symbolize::Call>;

  /// What a frame's caller tells about it.
  struct Link {
    /// Its code, with only the function that it is if that can be told.
    TailCalls::Code code;
    /// Empty unless the code is shared.
    Calls calls;
    Additions additions;
  };

  void complete(ResolvedFrame& frame, size_t index, size_t count, EntryAt entry_at) override;

  Result<Calls> look_up(const process::Module* module, Address address);
  /// Adds a call, with copies of its text.
  bool keep(symbolize::Call call, PageVector<symbolize::Call>& calls);
  Result<Calls> calls_in(const LoadedFunction& loaded, FileAddress address);

  /// These are empty or null if the guard refuses or memory runs out.
  TailCalls::Code code_at(Address address);
  const Link* link_at(size_t index, size_t count, EntryAt entry_at);
  const Link* link_of(const unwind::TraceEntry& callee, const TailCalls::Code& caller,
                      Address return_address);
  Status make_link(Link& link, Address address, const TailCalls::Code& caller,
                   Address return_address);
  Status name_sharers(Link& link);
  Result<ResolvedFrame> frame_of(const TailCalls::Hop& hop);

  std::span<const process::Module> modules_;
  int proc_id_;
  symbolize::Symbolizer& symbolizer_;
  RunGuarded run_guarded_;
  const process::InterpretedCalls* interpreted_;
  TailCalls tail_calls_;
  ValueReader values_;
  ScopedArena arena_;
  ConcurrentMap<Calls> known_;
  ConcurrentMap<TailCalls::Code, 7> code_;
  /// By a hash of both addresses and the caller's function.
  ConcurrentMap<Link, 7> links_;
  /// These are of the frame being visited: its own calls, those of a frame that is being added to
  /// it, and all that has been added.
  PageVector<symbolize::Call> found_;
  PageVector<symbolize::Call> added_;
  Additions additions_;
};

}  // namespace unspool::resolve
