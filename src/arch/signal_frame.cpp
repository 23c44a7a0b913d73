#include "arch/signal_frame.hpp"

#include <ucontext.h>

#include <cerrno>

#include "arch/host.hpp"
#include "base/bytes.hpp"

namespace unspool::arch {

[[gnu::visibility("hidden")]] bool copy_words(Address to, const void* from,
                                              size_t count) asm("unspool_arch_copy_words");
/// The instruction after that function's loop, from which it returns false.
[[gnu::visibility("hidden")]] void copy_has_failed() asm("unspool_arch_copy_has_failed");

namespace {

/// The strictest alignment of any state in a frame.
constexpr uint64_t frame_alignment = 64;

Address& saved_register(const void* context, size_t index) {
  return *to_pointer<Address>(to_address(context) + host.context_offsets[index]);
}

#if defined(__x86_64__)

Address kernel_frame_of(const SignalArrival& arrival) { return to_address(arrival.context); }

void* pointer_to_extended_state(ucontext_t& context) { return &context.uc_mcontext.fpregs; }

#else

Address kernel_frame_of(const SignalArrival& arrival) { return to_address(arrival.info); }

/// State that is too large for the context follows it, and one of the records points there.
void* pointer_to_extended_state(ucontext_t& context) {
  constexpr uint32_t extra_magic = 0x45585401;
  for (auto* record = context.uc_mcontext.__reserved; load<uint32_t>(record) != 0;
       record += load<uint32_t>(record + 4)) {
    if (load<uint32_t>(record) == extra_magic) return record + 8;
  }
  return nullptr;
}

#endif

}  // namespace

Address interrupted_sp(const void* context) { return saved_register(context, host.sp); }

bool has_interrupted_call(const void* context) {
  return saved_register(context, 0) == static_cast<Address>(-EINTR);
}

void repeat_call(const void* context, int64_t number, uint64_t first_argument) {
  const bool is_aarch64 = host.has_link_register();
  saved_register(context, 0) = is_aarch64 ? first_argument : static_cast<uint64_t>(number);
  saved_register(context, host.pc) -= is_aarch64 ? 4 : 2;
}

bool is_from_kernel(const SignalArrival& arrival) {
  return kernel_frame_of(arrival) == to_address(&arrival + 1);
}

Address moved_frame_start(const SignalArrival& arrival, Address end, Address top) {
  return to_address(&arrival) + align_down(top - end, frame_alignment);
}

bool copy_signal_frame(const SignalArrival& arrival, Address end, Address start) {
  const AddressRange frame{to_address(&arrival), end};
  if (!copy_words(start, &arrival, frame.size() / sizeof(Address))) return false;
  const auto follow = [&](void* pointer) {
    if (pointer == nullptr || !frame.contains(load<Address>(pointer))) return;
    const Address moved = load<Address>(pointer) - frame.start + start;
    std::memcpy(pointer, &moved, sizeof moved);
  };
  auto& copy = *to_pointer<SignalArrival>(start);
  follow(&copy.info);
  follow(&copy.context);
  follow(&copy.frame_pointer);
  follow(pointer_to_extended_state(*static_cast<ucontext_t*>(copy.context)));
  return true;
}

bool abandon_frame_copy(void* context) {
  const AddressRange loop{reinterpret_cast<Address>(copy_words),
                          reinterpret_cast<Address>(copy_has_failed)};
  Address& pc = saved_register(context, host.pc);
  if (!loop.contains(pc)) return false;
  pc = loop.end;
  return true;
}

}  // namespace unspool::arch
