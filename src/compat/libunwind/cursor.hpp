#pragma once

#include <new>

#include "compat/libunwind/register_numbers.hpp"
#include "compat/libunwind/remote.hpp"
#include "unwind/local_walk.hpp"

namespace unspool::libunwind {

/// What an `unw_cursor_t` holds. It points to no part of itself, so it may be copied as bytes.
struct Cursor {
  bool is_local() const { return remote.space == nullptr; }
  unw_addr_space& space() const { return is_local() ? shared().local_space : *remote.space; }
  Address lookup_address() const { return frame.address().for_lookup(); }

  unwind::Frame frame;
  unwind::LocalWalk local;
  Connection remote;
  /// Whether no step has been taken.
  bool is_first = true;
  /// Whether unw_get_proc_info has been asked about this frame.
  bool is_described = false;
  /// The `ucontext_t` that has all of this frame's registers, or 0.
  Address context = 0;
  /// Where the frame was before its IP was set, or 0.
  Address left_call = 0;
  /// The last signal's trampoline that the walk has passed, or zeros.
  Address trampoline_pc = 0;
  Address trampoline_sp = 0;
};

static_assert(sizeof(Cursor) <= sizeof(unw_cursor_t) && alignof(Cursor) <= alignof(unw_cursor_t));

inline Cursor& cursor_of(unw_cursor_t* cursor) {
  return *std::launder(reinterpret_cast<Cursor*>(cursor));
}

/// Calls `work`, which returns one of libunwind's codes, with the walker for the cursor's process.
template <class Work>
int with_walker(Cursor& cursor, const Work& work) {
  if (cursor.is_local()) [[likely]]
    return work(cursor.local.walker());
  return [&]() __attribute__((noinline)) {
    RemoteProcess process(cursor.remote);
    return process.explain(work(process.walker()));
  }();
}

/// The generic unw_init_remote.
int init_remote(unw_cursor_t* cursor, unw_addr_space_t space, void* arg);

/// Continues in a frame of the calling thread. Signal-safe.
int resume_here(Cursor& cursor);

}  // namespace unspool::libunwind
