#include "unwind/fast/capture.hpp"

#include <unspool/unspool.h>
#include "api/walks.hpp"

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

}  // namespace

[[gnu::noinline]] size_t unspool_capture(uintptr_t* addresses, size_t capacity, size_t skip,
                                         unspool_walk* walk) {
  CaptureResult result;
  const size_t count =
      unspool::unwind::capture(unspool::arch::call_site(), {addresses, capacity}, skip, result);
  return unspool::api::conclude(count, result, walk);
}

size_t unspool_capture_context(const void* context, uintptr_t* addresses, size_t capacity,
                               unspool_walk* walk) {
  CaptureResult result;
  const size_t count = unspool::unwind::capture_context(context, {addresses, capacity}, result);
  return unspool::api::conclude(count, result, walk);
}

const char* unspool_stop_text(unspool_stop stop) { return describe(static_cast<StopReason>(stop)); }

unspool_address_kind unspool_kind_at(const uintptr_t* addresses, size_t index,
                                     const unspool_walk* walk) {
  using namespace unspool;
  return api::to_public(
      unwind::last_address({addresses, index + 1}, api::first_kind_of(walk)).kind);
}
