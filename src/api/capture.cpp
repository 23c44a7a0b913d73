#include "unwind/fast/capture.hpp"

#include <unspool/unspool.h>

namespace {

using unspool::unwind::CaptureResult;
using unspool::unwind::StopReason;

static_assert(UNSPOOL_STOP_END_OF_STACK == static_cast<int>(StopReason::end_of_stack) &&
              UNSPOOL_STOP_BUFFER_FULL == static_cast<int>(StopReason::buffer_full) &&
              UNSPOOL_STOP_NO_UNWIND_INFO == static_cast<int>(StopReason::no_unwind_info) &&
              UNSPOOL_STOP_BAD_UNWIND_INFO == static_cast<int>(StopReason::bad_unwind_info) &&
              UNSPOOL_STOP_UNREADABLE_MEMORY == static_cast<int>(StopReason::unreadable_memory) &&
              UNSPOOL_STOP_BAD_RETURN_ADDRESS == static_cast<int>(StopReason::bad_return_address) &&
              UNSPOOL_STOP_CORRUPT_STACK == static_cast<int>(StopReason::corrupt_stack));

size_t report(size_t count, const CaptureResult& result, unspool_walk* walk) {
  if (walk != nullptr) {
    *walk = {static_cast<unspool_stop>(result.stop),
             result.starts_exact ? UNSPOOL_EXACT_ADDRESS : UNSPOOL_RETURN_ADDRESS,
             result.first_guess < count ? count - result.first_guess : 0};
  }
  return count;
}

}  // namespace

[[gnu::noinline]] size_t unspool_capture(uintptr_t* addresses, size_t capacity, size_t skip,
                                         unspool_walk* walk) {
  CaptureResult result;
  const size_t count =
      unspool::unwind::capture(unspool::arch::call_site(), {addresses, capacity}, skip, result);
  return report(count, result, walk);
}

size_t unspool_capture_context(const void* context, uintptr_t* addresses, size_t capacity,
                               unspool_walk* walk) {
  CaptureResult result;
  const size_t count = unspool::unwind::capture_context(context, {addresses, capacity}, result);
  return report(count, result, walk);
}

const char* unspool_stop_text(unspool_stop stop) { return describe(static_cast<StopReason>(stop)); }

unspool_address_kind unspool_kind_at(const uintptr_t* addresses, size_t index,
                                     const unspool_walk* walk) {
  const bool starts_exact = walk != nullptr && walk->first_kind == UNSPOOL_EXACT_ADDRESS;
  return unspool::unwind::last_entry({addresses, index + 1}, starts_exact).exact
             ? UNSPOOL_EXACT_ADDRESS
             : UNSPOOL_RETURN_ADDRESS;
}
