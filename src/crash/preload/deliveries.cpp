#include "crash/preload/deliveries.hpp"

#include <ucontext.h>

#include "arch/signal_frame.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/preload/threads.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reserve.hpp"
#include "unwind/fast/capture.hpp"
#include "unwind/local_walk.hpp"

namespace unspool::preload {
namespace {

UNSPOOL_NEXT(void(), abort)

/// Where handlers return to in `deliver`, and how far above that frame's sp the record is.
std::atomic<Address> return_address;
std::atomic<uint64_t> record_offset;

[[gnu::noinline]] void call_handler(int signal, siginfo_t* info, void* context,
                                    crash::Handler handler, const Delivery& delivery) {
  const arch::CallSite site = arch::call_site();
  record_offset.store(to_address(&delivery) - site.sp, std::memory_order_relaxed);
  return_address.store(site.pc, std::memory_order_release);
  handler(signal, info, context);
}

/// Returns whether it has met any delivery, even one of the parent's.
bool search(const arch::Registers& registers, const Delivery*& outermost) {
  bool has_met_any = false;
  unwind::Frame frame = unwind::Frame::interrupted(arch::host, registers);
  unwind::LocalWalk process;
  for (const unwind::Walker walker = process.walker(); walker.step(frame).is_taken();) {
    const Address record = frame.sp + record_offset;
    Address seal = 0;
    if (frame.pc != return_address ||
        !process.memory.read_word(record + offsetof(Delivery, seal), seal) || seal != ~record) {
      continue;
    }
    has_met_any = true;
    const auto* delivery = to_pointer<const Delivery>(record);
    if (delivery->thread == 0 || delivery->thread == crash::this_thread_id()) outermost = delivery;
  }
  return has_met_any;
}

}  // namespace

[[gnu::noinline]] void deliver(crash::Handler handler, int signal, siginfo_t* info, void* context) {
  ThreadState* state = own_state();
  // SIGSYS comes in a sandbox, where the call might raise it again.
  const int thread = state == nullptr   ? 0
                     : signal == SIGSYS ? crash::noted_thread_id()
                                        : crash::this_thread_id();
  Delivery delivery{info, context, thread};
  delivery.seal = ~to_address(&delivery);
  const unsigned outer = state != nullptr ? state->open_deliveries++ : 0;
  call_handler(signal, info, context, handler, delivery);
  if (state == nullptr) return;
  state->open_deliveries = outer;
  state->nested_faults.note_return();
}

HandlerRoom note_nesting(const siginfo_t& info, const void* context) {
  ThreadState* state = own_state();
  if (state == nullptr || crash::was_sent(info)) return HandlerRoom::has_room;
  return state->nested_faults.note(
      {.interrupted_sp = arch::interrupted_sp(context),
       .frame = to_address(context),
       .alternate = range_of(static_cast<const ucontext_t*>(context)->uc_stack)},
      to_address(info.si_addr));
}

const Delivery* outermost_delivery(const void* context) {
  if (return_address == 0) return nullptr;
  ThreadState* state = own_state();
  if (state != nullptr && state->open_deliveries == 0) return nullptr;
  const Delivery* outermost = nullptr;
  crash::run_walk([&] {
    arch::Registers registers{};
    arch::save_registers(registers);
    if (context != nullptr) registers = arch::registers_from_context(context);
    if (!search(registers, outermost) && state != nullptr) state->open_deliveries = 0;
  });
  return outermost;
}

bool is_raised_by_abort(int signal, const void* context) {
  // More than any C library's `abort` has before its call of `raise`.
  constexpr uint64_t reach = 512;
  constexpr int most_frames = 6;
  if (signal != SIGABRT) return false;
  const auto start = reinterpret_cast<Address>(next_abort.get());
  bool is_found = false;
  int depth = 0;
  crash::run_walk([&] {
    unwind::walk_from(arch::registers_from_context(context), [&](const unwind::TraceEntry& entry) {
      is_found = entry.address.value - start < reach;
      return !is_found && ++depth < most_frames;
    });
  });
  return is_found;
}

}  // namespace unspool::preload
