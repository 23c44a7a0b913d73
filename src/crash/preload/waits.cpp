// The calls that set a mask while they wait, which the handler that ends the wait inherits.

#include "crash/preload/masks.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/preload/wrapper.hpp"

namespace unspool::preload {
namespace {

int wait_with(const sigset_t& mask, FunctionRef<int(const sigset_t*)> wait) {
  ThreadState* state = own_state();
  if (state == nullptr) return wait(&mask);
  const auto wanted = load<SignalSet>(&mask);
  sigset_t hiding = mask;
  // A mask that does not have the marker already names its signals one by one.
  if ((wanted & marker) != 0) {
    const SignalSet kernel = wanted & ~(crash::needed_set() & ~crash::pending_signals());
    std::memcpy(&hiding, &kernel, sizeof kernel);
  }
  Wait record{wanted};
  record.seal = ~to_address(&record);
  state->wait = &record;
  const int result = wait(&hiding);
  state->wait = nullptr;
  return result;
}

template <class... Args>
[[gnu::noinline]] int wait_with_last(const sigset_t& mask, auto* next, Args... args) {
  return wait_with(mask, [&](const sigset_t* hiding) { return next(args..., hiding); });
}

/// For a function whose last argument is the mask. With none, this is a tail call.
template <class... Args>
[[gnu::always_inline]] inline int wait(const sigset_t* mask, auto* next, Args... args) {
  return mask == nullptr ? next(args..., mask) : wait_with_last(*mask, next, args...);
}

}  // namespace

UNSPOOL_WRAPPER(int, sigsuspend, (const sigset_t* mask)) {
  return wait(mask, next_sigsuspend.get());
}

UNSPOOL_WRAPPER(int, ppoll,
                (void* files, size_t count, const timespec* limit, const sigset_t* mask)) {
  return wait(mask, next_ppoll.get(), files, count, limit);
}

UNSPOOL_WRAPPER(int, __ppoll_chk,
                (void* files, size_t count, const timespec* limit, const sigset_t* mask,
                 size_t size)) {
  UNSPOOL_REQUIRE(__ppoll_chk);
  const auto call = [=](const sigset_t* hiding) {
    return next___ppoll_chk.get()(files, count, limit, hiding, size);
  };
  return mask == nullptr ? call(mask) : wait_with(*mask, call);
}

UNSPOOL_WRAPPER(int, pselect,
                (int count, void* reads, void* writes, void* errors, const timespec* limit,
                 const sigset_t* mask)) {
  return wait(mask, next_pselect.get(), count, reads, writes, errors, limit);
}

UNSPOOL_WRAPPER(int, epoll_pwait,
                (int set, void* events, int count, int limit, const sigset_t* mask)) {
  return wait(mask, next_epoll_pwait.get(), set, events, count, limit);
}

UNSPOOL_WRAPPER(int, epoll_pwait2,
                (int set, void* events, int count, const timespec* limit, const sigset_t* mask)) {
  UNSPOOL_REQUIRE(epoll_pwait2);
  return wait(mask, next_epoll_pwait2.get(), set, events, count, limit);
}

}  // namespace unspool::preload
