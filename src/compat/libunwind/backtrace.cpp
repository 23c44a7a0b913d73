#include "compat/libunwind/abi.hpp"
#include "unwind/fast/capture.hpp"

using namespace unspool;

namespace {

std::span<Address> room_of(void** addresses, int size) {
  return {reinterpret_cast<Address*>(addresses), static_cast<size_t>(std::max(size, 0))};
}

}  // namespace

int unw_backtrace(void** addresses, int size) {
  unwind::CaptureResult result;
  return static_cast<int>(unwind::capture(arch::call_site(), room_of(addresses, size), 0, result));
}

int unw_backtrace2(void** addresses, int size, unw_context_t* context, int flags) {
  unwind::CaptureResult result;
  const std::span<Address> room = room_of(addresses, size);
  if (context == nullptr)
    return static_cast<int>(unwind::capture(arch::call_site(), room, 0, result));
  if (flags != 0 && flags != UNW_INIT_SIGNAL_FRAME) return 0;
  // unw_getcontext returns, so its context may be taken for an interrupted one too.
  return static_cast<int>(unwind::capture_context(context, room, result));
}

extern "C" [[gnu::weak, gnu::alias("unw_backtrace"), gnu::visibility("default")]] int backtrace(
    void** addresses, int size);
