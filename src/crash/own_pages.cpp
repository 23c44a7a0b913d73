#include "crash/own_pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "base/system.hpp"
#include "crash/signals.hpp"

namespace unspool::crash {
namespace {

/// A multiple of every page size, and wide enough that no ordinary frame steps over it.
constexpr size_t guard_size = size_t{64} << 10;

struct {
  std::atomic<Address> start;
  std::atomic<Address> end;
} ranges[512];
std::atomic<size_t> range_count;
std::atomic<uint64_t> far_size;

/// Mappings are handed out downwards from where the first of ours is. With the usual 47 bits this
/// is a terabyte lower. It is only a hint, which the kernel ignores if the place is taken.
Address far_address(size_t size) {
  const Address near = ranges[0].start;
  return align_down(near - near / 128, guard_size) - (far_size += align_up(size, guard_size));
}

}  // namespace

AddressRange map_own_pages(size_t size, Placement placement) {
  size = align_up(size, sys::page_size());
  const size_t whole = guard_size + size;
  const Address hint =
      placement == Placement::anywhere || range_count == 0 ? 0 : far_address(whole);
  // Locking fills a mapping with memory only once it is accessible.
  const long answer =
      sys::direct_call(SYS_mmap, hint, whole, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (answer < 0) return {};
  const AddressRange pages{static_cast<Address>(answer) + guard_size,
                           static_cast<Address>(answer) + whole};
  // After `mlockall` it is locked, which makes this advice fail. A preloaded start comes before
  // that.
  if ((placement == Placement::far_from_stacks || !is_preloaded()) &&
      sys::direct_call(SYS_madvise, answer, whole, MADV_DONTNEED) == -EINVAL) {
    sys::direct_call(SYS_munlock, answer, whole);
  }
  if (sys::direct_call(SYS_mprotect, pages.start, size, PROT_READ | PROT_WRITE) < 0) {
    sys::direct_call(SYS_munmap, answer, whole);
    return {};
  }
  note_own_range({pages.start - guard_size, pages.end});
  return pages;
}

void note_own_range(AddressRange range) {
  if (const size_t index = range_count++; index < std::size(ranges)) {
    ranges[index].start = range.start;
    ranges[index].end = range.end;
  }
}

void for_each_own_range(FunctionRef<void(AddressRange)> visit) {
  for (const auto& range : std::span(ranges, std::min(range_count.load(), std::size(ranges)))) {
    if (range.end != 0) visit({range.start, range.end});
  }
}

}  // namespace unspool::crash
