#include "crash/preload/ignored.hpp"

#include <bit>

#include "crash/preload/actions.hpp"

namespace unspool::preload {
namespace {

using crash::Action;

std::atomic<crash::SignalSet> ever_ignored;

crash::Handler ignoring() { return reinterpret_cast<crash::Handler>(Address{1}); }

/// Our handlers that have been taken out for the real action.
class Replaced {
 public:
  void replace() {
    for (crash::SignalSet left = ever_ignored; left != 0 && count_ < std::size(signals_);
         left &= left - 1) {
      const int signal = std::countr_zero(left) + 1;
      const Action current = crash::action_of(signal);
      if (!stands_for_ignoring(current.handler)) continue;
      action_ = current;
      handlers_[count_] = current.handler;
      signals_[count_++] = signal;
      crash::set_action(signal, {ignoring()});
    }
  }

  void restore() {
    for (; count_ > 0; --count_) {
      const int signal = signals_[count_ - 1];
      action_.handler = handlers_[count_ - 1];
      // Another thread may have set a handler meanwhile.
      if (crash::action_of(signal).handler == ignoring()) crash::set_action(signal, action_);
    }
  }

 private:
  /// The fatal signals, and the dump signal.
  int signals_[std::size(crash::fatal_signals) + 1] = {};
  crash::Handler handlers_[std::size(crash::fatal_signals) + 1] = {};
  size_t count_ = 0;
  /// They differ only in the handler.
  Action action_;
};

/// Threads that start children at the same time share these.
constinit Replaced shared;
int starter_count;
std::atomic<int> holder;

void add_starters(int change) {
  const crash::ScopedSignalMask blocked(crash::every_signal);
  while (!crash::try_to_claim(holder)) crash::sleep_until(crash::now() + 1);
  starter_count += change;
  starter_count > 0 ? shared.replace() : shared.restore();
  holder = 0;
}

}  // namespace

void note_ignored(int signal) { ever_ignored |= crash::set_of(signal); }

void discard_if_pending(int signal) {
  const Action posing = crash::action_of(signal);
  if (crash::set_action(signal, {ignoring()})) crash::set_action(signal, posing);
}

int with_real_ignores(Start start, FunctionRef<int()> start_program) {
  if (ever_ignored == 0) return start_program();
  // A vfork child has our memory, but actions of its own, and does not come back.
  Replaced own;
  start == Start::child ? add_starters(1) : own.replace();
  const int result = start_program();
  start == Start::child ? add_starters(-1) : own.restore();
  return result;
}

}  // namespace unspool::preload
