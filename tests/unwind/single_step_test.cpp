// Takes a signal at every instruction of real code, through x86-64's trap flag, and compares the
// fast walk, the plain interpreter and libgcc's unwinder there.

#include <gtest/gtest.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unwind.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "unwind/fast/capture.hpp"
#include "unwind/local_walk.hpp"

extern "C" {
#include "programs/frame_kinds.h"
}

namespace unspool::unwind {
namespace {

struct Walk {
  void add(Address address) { addresses[count++] = address; }
  bool is_full() const { return count == addresses.size(); }
  std::span<const Address> from(size_t first) const {
    return std::span(addresses).first(count).subspan(std::min(first, count));
  }

  std::array<Address, 128> addresses;
  size_t count = 0;
  StopReason stop = StopReason::end_of_stack;
};

Step step_by_interpreter(LocalWalk& process, Frame& frame) {
  FoundRow found;
  return process.tables.find_row(frame.address().for_lookup(), found)
             ? process.walker().step_by_row(frame, found.row)
             : StopReason::no_unwind_info;
}

Walk interpret(const void* context) {
  Walk trace;
  LocalWalk process;
  Frame frame = Frame::interrupted(arch::host, arch::registers_from_context(context));
  for (Step outcome = Step::taken(); outcome.is_taken() && !trace.is_full();) {
    trace.add(frame.pc);
    outcome = step_by_interpreter(process, frame);
    trace.stop = outcome.ended() ? outcome.reason() : StopReason::buffer_full;
  }
  return trace;
}

[[gnu::noinline]] void capture_fast(Walk& trace) {
  CaptureResult result;
  trace.count = capture(arch::call_site(), trace.addresses, 0, result);
  trace.stop = result.stop;
}

_Unwind_Reason_Code add_libgcc_frame(_Unwind_Context* frame, void* into) {
  auto& trace = *static_cast<Walk*>(into);
  if (trace.is_full() || _Unwind_GetIP(frame) == 0) return _URC_END_OF_STACK;
  trace.add(_Unwind_GetIP(frame));
  return _URC_NO_REASON;
}

struct Tally {
  size_t steps = 0;
  /// Where the plain interpreter did not reach the end of the stack, and libgcc might crash.
  size_t without_exact_cfi = 0;
  size_t plain_steps = 0;
  size_t mismatches = 0;
  Address first_mismatch = 0;
};

Tally tally;

/// Whether stepping as `unw_step` does gives each frame the interpreter's registers.
bool registers_agree(const void* context) {
  LocalWalk process;
  Frame expected = Frame::interrupted(arch::host, arch::registers_from_context(context));
  const auto value = [&](const Frame& frame, size_t slot) {
    return process.walker().read(frame.registers[slot]).value_or(0);
  };
  for (Frame frame = expected; step_by_interpreter(process, expected).is_taken();) {
    if (process.step_plainly(frame)) {
      ++tally.plain_steps;
    } else if (process.step(frame).ended()) {
      return false;
    }
    if (frame.pc != expected.pc || frame.sp != expected.sp) return false;
    for (size_t slot = 0; slot < arch::host.register_count; ++slot) {
      if ((arch::host.tracked_slots >> slot & 1) != 0 &&
          value(frame, slot) != value(expected, slot))
        return false;
    }
  }
  return true;
}

void compare(int /*signal*/, siginfo_t* /*info*/, void* context) {
  ++tally.steps;
  Walk fast;
  capture_fast(fast);
  Walk from_context;
  CaptureResult result;
  from_context.count = capture_context(context, from_context.addresses, result);
  const Walk plain = interpret(context);
  // The handler and the trampoline come first.
  bool same = std::ranges::equal(fast.from(2), from_context.from(0));
  if (plain.stop == StopReason::end_of_stack) {
    Walk libgcc;
    _Unwind_Backtrace(add_libgcc_frame, &libgcc);
    same = same && std::ranges::equal(fast.from(2), plain.from(0)) &&
           std::ranges::equal(fast.from(2), libgcc.from(2)) && registers_agree(context);
  } else {
    ++tally.without_exact_cfi;
  }
  if (!same && tally.mismatches++ == 0) tally.first_mismatch = plain.addresses[0];
}

// Calls, so that pushing the flags tramples no red zone.
[[gnu::naked]] void start_stepping() {
  asm("pushf; .cfi_adjust_cfa_offset 8; orl $0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8; ret");
}
[[gnu::naked]] void stop_stepping() {
  asm("pushf; .cfi_adjust_cfa_offset 8; andl $~0x100, (%rsp); popf; .cfi_adjust_cfa_offset -8; "
      "ret");
}

void step_through(size_t least_steps, size_t most_inexact, FunctionRef<void()> work) {
  // libgcc sets itself up on first use, which it cannot do in a handler that interrupts that.
  Walk first_use;
  _Unwind_Backtrace(add_libgcc_frame, &first_use);
  static char alternate[1 << 18];
  const stack_t stack{.ss_sp = alternate, .ss_size = sizeof alternate};
  sigaltstack(&stack, nullptr);
  for (const int flags : {SA_ONSTACK, 0}) {
    struct sigaction action{};
    action.sa_sigaction = compare;
    action.sa_flags = SA_SIGINFO | flags;
    sigaction(SIGTRAP, &action, nullptr);
    tally = {};
    start_stepping();
    work();
    stop_stepping();
    EXPECT_EQ(tally.mismatches, 0U) << "first at " << std::hex << tally.first_mismatch;
    EXPECT_GE(tally.steps, least_steps);
    EXPECT_GE(tally.plain_steps, least_steps);
    EXPECT_LE(tally.without_exact_cfi, most_inexact);
  }
}

TEST(SingleStep, EveryKindOfFrame) {
  step_through(100, 0, [] { kinds_run([](const shadow_stack*) {}); });
}

TEST(SingleStep, CLibraryCallsAndLazyBinding) {
  step_through(2000, 0, [] {
    char text[64];
    snprintf(text, sizeof text, "%s %ld %p", "stepping", strtol("12345", nullptr, 10), text);
    qsort(text, 8, 1, [](const void* left, const void* right) { return memcmp(left, right, 1); });
    void* volatile block = calloc(1, 5000);
    free(block);
  });
}

TEST(SingleStep, TheVdso) {
  step_through(50, 0, [] {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    timeval day{};
    gettimeofday(&day, nullptr);
  });
}

TEST(SingleStep, AnException) {
  // libgcc's last instructions, which install the handler's registers, have no exact CFI.
  step_through(2000, 60, [] {
    try {
      throw std::runtime_error("stepping");
    } catch (const std::exception&) {
      asm volatile("");
    }
  });
}

TEST(SingleStep, AWalkThatIsInterruptedByWalksIsRightToo) {
  std::array<Walk, 10> traces;
  step_through(2000, 0, [&] {
    for (Walk& trace : traces) capture_fast(trace);
  });
  EXPECT_GT(traces[0].count, 5U);
  for (const Walk& trace : traces)
    EXPECT_TRUE(std::ranges::equal(trace.from(0), traces[0].from(0)));
}

TEST(SingleStep, AFiberSwitchNeverFaults) {
  static ucontext_t scheduler;
  static ucontext_t fiber;
  static char stack[1 << 17];
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(
      &fiber,
      [] {
        while (true) swapcontext(&fiber, &scheduler);
      },
      0);

  struct sigaction action{};
  action.sa_handler = [](int) {
    Walk trace;
    capture_fast(trace);
    tally.mismatches += trace.count < 3 ? 1 : 0;
    ++tally.steps;
  };
  sigaction(SIGTRAP, &action, nullptr);
  tally = {};
  start_stepping();
  for (int round = 0; round < 10; ++round) swapcontext(&scheduler, &fiber);
  stop_stepping();
  EXPECT_GT(tally.steps, 500U);
  EXPECT_EQ(tally.mismatches, 0U);
}

}  // namespace
}  // namespace unspool::unwind
