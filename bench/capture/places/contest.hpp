#pragma once

#include <array>

#include "../chain.hpp"
#include "../tracers.hpp"

// Times our tracers and libunwind's on stacks that the caller supplies, and checks their traces.
// A process holds one contest, and only one of its threads may trace at a time. Programs that use
// musl link this too, so it needs no C++ library.

/// The links in each stack.
inline constexpr size_t chain_depth = 33;

/// The contenders for one API. Both are null if it does not take part.
struct Pairing {
  Tracer ours = nullptr;
  Tracer theirs = nullptr;
};

/// For `unw_backtrace`, a loop of `unw_step`, and `backtrace`.
using Pairings = std::array<Pairing, 3>;

/// Until their turns begin, all of them trace at each call of `trace_here`.
void enter_contenders(const Pairings& pairings);

/// The last link of a stack. Only the tracers are timed, not the way to this call.
void trace_here(const Link* rest);

/// A trace is complete if it has this return address, beyond all the links.
void set_root(const void* return_address);

/// Calls a list of links, with its own caller as the root.
void descend(const Link* stack);

/// The contest begins with a whole period in which all contenders trace. Then they take turns.
void begin_contest(size_t visits_per_period);

/// To be asked before each visit.
bool contest_goes_on();

/// `visit` leads to `trace_here` at least once. It is given the numbers below `period` in turn.
template <class Visit>
[[gnu::always_inline]] inline void hold_contest(size_t period, Visit visit) {
  begin_contest(period);
  for (size_t visits = 0; contest_goes_on(); ++visits) visit(visits % period);
}

/// With tabs between them: the name, the frames found, and for each API our nanoseconds per trace
/// and libunwind's. That is left empty if libunwind did not even get through the links.
void print_result(const char* name);
