#include "api/preload/deliveries.hpp"

#include "api/preload/thread_state.hpp"
#include "api/preload/wrapper.hpp"
#include "arch/signal_frame.hpp"
#include "crash/reserve.hpp"
#include "unwind/capture.hpp"
#include "unwind/local_process.hpp"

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
  unwind::LocalProcess process;
  for (const unwind::Walker walker = process.walker(); !walker.step(frame);) {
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
  Delivery delivery{info, context, state != nullptr ? crash::noted_thread_id() : 0};
  delivery.seal = ~to_address(&delivery);
  const unsigned outer = state != nullptr ? state->open_deliveries++ : 0;
  call_handler(signal, info, context, handler, delivery);
  if (state == nullptr) return;
  state->open_deliveries = outer;
  state->nesting = 0;
}

bool keeps_faulting(const siginfo_t& info, const void* context) {
  constexpr uint64_t deepest_handler = uint64_t{256} << 10;
  constexpr unsigned most_nested = 2;
  ThreadState* state = own_state();
  if (state == nullptr || crash::was_sent(info)) return false;
  const bool is_nested = state->open_deliveries != 0 &&
                         state->latest_delivery - arch::interrupted_sp(context) < deepest_handler;
  state->latest_delivery = to_address(context);
  state->nesting = is_nested ? state->nesting + 1 : 0;
  return state->nesting == most_nested + 1;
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
      is_found = entry.address - start < reach;
      return !is_found && ++depth < most_frames;
    });
  });
  return is_found;
}

}  // namespace unspool::preload
