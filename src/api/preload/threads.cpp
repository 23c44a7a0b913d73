// Starts each thread with an alternate signal stack.

#include <pthread.h>
#include <threads.h>
#include <unspool/crash.h>

#include "api/next_function.hpp"
#include "base/system.hpp"

namespace unspool::preload {
namespace {

/// Has a page to itself, because a thread that calls `free` is given a heap of its own.
template <class Value>
struct Start {
  Value (*function)(void*);
  void* argument;

  static Value run(void* page) {
    const Start start = *static_cast<Start*>(page);
    sys::unmap_pages(page, sizeof start);
    unspool_prepare_thread();
    return start.function(start.argument);
  }

  /// `create` takes a function and its argument, and returns 0 on success.
  int launch(auto create) const {
    auto* page = static_cast<Start*>(sys::map_pages(sizeof *this));
    if (page == nullptr) return create(function, argument);
    *page = *this;
    const int error = create(run, page);
    if (error != 0) sys::unmap_pages(page, sizeof *this);
    return error;
  }
};

constinit api::NextFunction<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)>
    next_pthread_create("pthread_create");
constinit api::NextFunction<int(thrd_t*, thrd_start_t, void*)> next_thrd_create("thrd_create");
static_assert(thrd_success == 0);

}  // namespace
}  // namespace unspool::preload

using namespace unspool::preload;

UNSPOOL_API int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                               void* (*function)(void*), void* argument) {
  return Start<void*>{function, argument}.launch([&](auto start, void* data) {
    return next_pthread_create.get()(thread, attributes, start, data);
  });
}

UNSPOOL_API int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return Start<int>{function, argument}.launch(
      [&](auto start, void* data) { return next_thrd_create.get()(thread, start, data); });
}
