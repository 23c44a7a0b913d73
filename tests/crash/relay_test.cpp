#include <gtest/gtest.h>

#include <csignal>

#include "crash/relay/handler_stacks.hpp"
#include "crash/relay/mask_notes.hpp"
#include "crash/relay/program_action.hpp"

namespace unspool::crash {
namespace {

constexpr SignalSet segv = set_of(SIGSEGV);
constexpr SignalSet bus = set_of(SIGBUS);
constexpr SignalSet usr1 = set_of(SIGUSR1);

TEST(SignalFate, IsTheKernels) {
  using enum SignalFate;
  const ProgramAction by_default{};
  const ProgramAction ignored{reinterpret_cast<Handler>(1)};
  const ProgramAction handled{[](int, siginfo_t*, void*) {}};
  const struct {
    bool was_sent;
    SignalSet mask;
    SignalFate by_default, ignored, handled;
  } cases[] = {// A fault that is blocked or ignored gets the default action.
               {false, bus, die, die, run_handler},
               {false, segv, die, die, die},
               {true, bus, die, ignore, run_handler},
               // Even an ignored signal waits, since its action may change before it is unblocked.
               {true, segv, stay_pending, stay_pending, stay_pending}};
  for (const auto& each : cases) {
    SCOPED_TRACE(&each - cases);
    const FatalSignal signal{SIGSEGV, each.was_sent, each.mask};
    EXPECT_EQ(fate_of(signal, by_default), each.by_default);
    EXPECT_EQ(fate_of(signal, ignored), each.ignored);
    EXPECT_EQ(fate_of(signal, handled), each.handled);
  }
}

TEST(ProgramAction, BlocksItsOwnSignalUnlessToldNotTo) {
  EXPECT_EQ((ProgramAction{nullptr, usr1, 0}.blocks(SIGBUS)), usr1 | bus);
  EXPECT_EQ((ProgramAction{nullptr, usr1, SA_NODEFER}.blocks(SIGBUS)), usr1);
  EXPECT_EQ((ProgramAction{nullptr, bus, SA_NODEFER}.blocks(SIGBUS)), bus);
}

constexpr AddressRange alternate{0x10000, 0x20000};
constexpr Address ordinary_sp = 0x800000;
/// Where the kernel puts a frame when it switches to `alternate`.
constexpr Address top_frame = 0x1f000;

TEST(SignalStacks, TheTopOfAStackIsOnItAndItsBottomIsNot) {
  EXPECT_TRUE((SignalStacks{ordinary_sp, top_frame, alternate}.has_switched()));
  EXPECT_TRUE((SignalStacks{alternate.start, top_frame, alternate}.has_switched()));
  EXPECT_FALSE((SignalStacks{alternate.end, top_frame, alternate}.has_switched()));
  EXPECT_FALSE((SignalStacks{ordinary_sp, ordinary_sp - 0x1000, alternate}.has_switched()));
}

TEST(SignalStacks, AFrameGoesWhereTheProgramsOwnStackWouldHaveIt) {
  const SignalStacks stacks{ordinary_sp, top_frame, alternate};
  const Address below_sp = ordinary_sp - arch::red_zone_size;
  EXPECT_EQ(stacks.top_on_own_alternate({}), below_sp);
  EXPECT_EQ(stacks.top_on_own_alternate({0x40000, 0x42000}), 0x42000U);
  EXPECT_EQ(stacks.top_on_own_alternate({0x40000, 0x41000}), 0U);
  EXPECT_EQ(stacks.top_on_own_alternate({ordinary_sp - 0x4000, ordinary_sp + 0x4000}), below_sp);
  EXPECT_EQ(stacks.top_on_own_alternate({ordinary_sp - 0x800, ordinary_sp + 0x4000}), 0U);
}

/// A fault at `address`, for which the kernel makes a frame of 0x1000 bytes.
HandlerRoom fault(NestedFaults& faults, Address sp, Address address = 0) {
  return faults.note({sp, alternate.contains(sp - 1) ? sp - 0x1000 : top_frame, alternate},
                     address);
}

TEST(NestedFaults, AHandlerThatKeepsFaultingRunsOut) {
  NestedFaults faults{};
  EXPECT_EQ(fault(faults, ordinary_sp), HandlerRoom::has_room);
  for (Address sp = 0x1e000; sp > 0x12000; sp -= 0x2000)
    EXPECT_EQ(fault(faults, sp), HandlerRoom::has_room) << sp;
  EXPECT_EQ(fault(faults, 0x12000), HandlerRoom::is_last);

  NestedFaults returned = faults;
  returned.note_return();
  EXPECT_EQ(fault(returned, 0xff00, 0xff00), HandlerRoom::has_room);
  NestedFaults jumped_out = faults;
  EXPECT_EQ(fault(jumped_out, ordinary_sp), HandlerRoom::has_room);
  EXPECT_EQ(fault(faults, 0xff00, 0xff00), HandlerRoom::has_overflowed);
}

TEST(NestedFaults, OneProbeFromALargeHandlerIsNoRecursion) {
  NestedFaults faults{};
  EXPECT_EQ(fault(faults, ordinary_sp), HandlerRoom::has_room);
  EXPECT_EQ(fault(faults, 0x15000), HandlerRoom::is_tight);
  EXPECT_EQ(fault(faults, 0xa000, 0xa000), HandlerRoom::has_overflowed_unexpectedly);
}

TEST(MaskNotes, FaultsStayUnblockedAndTheProgramReadsWhatItSet) {
  MaskNotes notes{};
  EXPECT_EQ(notes.choose_kernel_mask(usr1, 0, MaskLife::open_ended, 0), usr1);
  EXPECT_TRUE(notes.empty());
  const SignalSet some = notes.choose_kernel_mask(usr1 | segv, 0, MaskLife::open_ended, 0);
  const SignalSet all = notes.choose_kernel_mask(every_signal, 0, MaskLife::open_ended, 0);
  EXPECT_EQ((some | all) & fault_set, 0U);
  // The kernel never blocks these two.
  const SignalSet kept = all & ~set_of(SIGKILL) & ~set_of(SIGSTOP);
  EXPECT_EQ(notes.program_mask(kept, 0) & pretended(), pretended());
  // siglongjmp brings back an earlier mask unseen.
  EXPECT_EQ(notes.program_mask(some, 0), usr1 | segv);
  EXPECT_EQ(notes.program_mask(usr1, 0), usr1);

  const SignalSet pending = notes.choose_kernel_mask(segv | bus, bus, MaskLife::open_ended, 0);
  EXPECT_EQ(pending & fault_set, bus);
  EXPECT_EQ(notes.program_mask(pending, 0), segv | bus);
}

TEST(MaskNotes, AJumpBackNeverFindsAHandledFaultBlocked) {
  for (const MaskLife life : {MaskLife::open_ended, MaskLife::one_handler}) {
    MaskNotes notes{};
    const SignalSet before = notes.choose_kernel_mask(bus, 0, MaskLife::open_ended, segv);
    const SignalSet during = notes.choose_kernel_mask(bus | segv, 0, life, segv);
    EXPECT_EQ(during & fault_set, life == MaskLife::one_handler ? 0 : segv);
    EXPECT_EQ(notes.program_mask(during, segv), bus | segv);
    EXPECT_EQ(notes.program_mask(before, segv), bus);
  }
  // Here the handler comes only once the two masks have become one.
  MaskNotes notes{};
  const SignalSet before = notes.choose_kernel_mask(bus, 0, MaskLife::open_ended, 0);
  notes.choose_kernel_mask(bus | segv, 0, MaskLife::open_ended, 0);
  EXPECT_EQ(notes.program_mask(before, segv), bus);
}

}  // namespace
}  // namespace unspool::crash
