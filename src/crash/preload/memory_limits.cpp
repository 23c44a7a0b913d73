#include "crash/preload/memory_limits.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>

#include "crash/own_pages.hpp"
#include "crash/preload/thread_state.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/reserve.hpp"
#include "process/maps.hpp"
#include "process/module.hpp"

namespace unspool::preload {

// The linker defines these.
[[gnu::visibility("hidden")]] extern const char library_start[] asm("__ehdr_start");
[[gnu::visibility("hidden")]] extern const char library_end[] asm("_end");

namespace {

void for_each_of_ours(FunctionRef<void(AddressRange)> visit) {
  crash::for_each_own_range(visit);
  visit({to_address(library_start), align_up(to_address(library_end), sys::page_size())});
}

/// The kernel may have merged one of our mappings with a neighbour.
void for_each_part_of_program(AddressRange range, FunctionRef<void(AddressRange)> visit) {
  while (!range.empty()) {
    AddressRange next{range.end, range.end};
    for_each_of_ours([&](AddressRange ours) {
      if (ours.overlaps(range) && ours.start < next.start) next = ours;
    });
    if (next.start > range.start) visit({range.start, next.start});
    range.start = next.end;
  }
}

Status for_each_range_of_program(FunctionRef<void(AddressRange)> visit) {
  return process::for_each_mapping(process::Module::this_process,
                                   [&](const process::Mapping& mapping) {
                                     if (mapping.path != "[vsyscall]")
                                       for_each_part_of_program(mapping.range, visit);
                                     return true;
                                   });
}

/// The kernel compares the limit with all that is mapped. False if the program's share exceeds it.
bool lock_ranges_of_program(int flags) {
  constexpr int lock_on_fault = 4;
  uint64_t size = 0;
  if (!for_each_range_of_program([&](AddressRange range) { size += range.size(); }) ||
      size > crash::soft_limit(RLIMIT_MEMLOCK)) {
    return false;
  }
  // As in `mlockall`, a mapping that cannot be filled is no error.
  return static_cast<bool>(for_each_range_of_program([&](AddressRange range) {
    sys::direct_call((flags & lock_on_fault) != 0 ? SYS_mlock2 : SYS_mlock, range.start,
                     range.size(), 1);
  }));
}

void before_limit(int process, int resource, const rlimit* limit) {
  if (process == 0 && resource == RLIMIT_AS && limit != nullptr && !is_state_borrowed()) {
    crash::reserve_address_space(limit->rlim_cur);
  }
}

}  // namespace

UNSPOOL_WRAPPER(int, mlockall, (int flags)) {
  const int error_before = errno;
  crash::release_address_space();
  int result = next_mlockall.get()(flags);
  if (result != 0 && errno == ENOMEM && lock_ranges_of_program(flags)) {
    errno = error_before;
    result = (flags & MCL_FUTURE) != 0 ? next_mlockall.get()(flags & ~MCL_CURRENT) : 0;
  }
  if (result == 0 && crash::soft_limit(RLIMIT_MEMLOCK) != RLIM_INFINITY) {
    for_each_of_ours(
        [](AddressRange ours) { sys::direct_call(SYS_munlock, ours.start, ours.size()); });
  }
  return result;
}

int lock_memory(int flags) { return wrap_mlockall(flags); }

UNSPOOL_WRAPPER(int, setrlimit, (int resource, const rlimit* limit)) {
  before_limit(0, resource, limit);
  return next_setrlimit.get()(resource, limit);
}
UNSPOOL_ALIAS(setrlimit, setrlimit64);

UNSPOOL_WRAPPER(int, prlimit, (pid_t process, int resource, const rlimit* limit, rlimit* former)) {
  before_limit(process, resource, limit);
  return next_prlimit.get()(process, resource, limit, former);
}
UNSPOOL_ALIAS(prlimit, prlimit64);

}  // namespace unspool::preload
