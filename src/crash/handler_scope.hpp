#pragma once

#include "arch/signal_frame.hpp"
#include "base/address.hpp"
#include "crash/signals.hpp"

namespace unspool::crash {

/// Makes the calling thread fit to run our code while it lives, whatever the crash has done to it:
/// every signal is blocked, alignment is not checked, and thread-local storage can be used and has
/// nothing in it that a walk would trust. Signal-safe; scopes may nest.
class HandlerScope {
 public:
  HandlerScope();
  HandlerScope(const HandlerScope&) = delete;
  HandlerScope& operator=(const HandlerScope&) = delete;
  ~HandlerScope();

  /// Offers the calling thread's storage, to be borrowed by a thread whose own is unmapped.
  static void lend_storage();

 private:
  [[maybe_unused]] arch::AlignmentChecksOff unchecked_;
  ScopedSignalMask blocked_{every_signal};
  /// The thread's own thread pointer, and the one that is in use.
  Address own_pointer_ = 0;
  Address pointer_ = 0;
  Address first_word_ = 0;
  Address stack_words_[3] = {};
};

}  // namespace unspool::crash
