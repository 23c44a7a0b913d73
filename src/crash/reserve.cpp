#include "crash/reserve.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <charconv>

#include "arch/private_stack.hpp"
#include "base/spare_pages.hpp"
#include "base/system.hpp"
#include "crash/own_pages.hpp"

namespace unspool::crash {
namespace {

constexpr size_t stack_size = size_t{256} << 10;
/// Enough for the raw frames of some dozens of threads.
constexpr size_t spare_size = size_t{512} << 10;
constexpr size_t megabyte = size_t{1} << 20;

std::atomic<Address> stack_top;
/// A vfork child shares the stack with its parent's threads, but does not take turns with them.
std::atomic<bool> is_stack_taken;
/// An address, plus the size there in megabytes.
std::atomic<Address> held_space;

/// Of the whole process; without /proc, as good as endless.
uint64_t mapped_size() {
  char text[32];
  const Result<sys::File> file = sys::File::open("/proc/self/statm");
  uint64_t pages = UINT32_MAX;
  std::from_chars(text, text + (file ? file->read(text).value_or(0) : 0), pages);
  return pages * sys::page_size();
}

void hold(Address space) {
  const Address former = held_space.exchange(space);
  const Address start = align_down(former, sys::min_page_size);
  if (former != 0) sys::direct_call(SYS_munmap, start, (former - start) * megabyte);
}

}  // namespace

void reserve_memory() {
  const AddressRange pages = map_own_pages(stack_size + spare_size, Placement::anywhere);
  if (pages.empty()) return;
  stack_top = pages.start + stack_size;
  sys::set_spare_pages({pages.start + stack_size, pages.end});
}

void reserve_address_space(rlim_t limit) {
  release_address_space();
  if (limit == RLIM_INFINITY) return;
  const uint64_t unused = limit - std::min<uint64_t>(limit, mapped_size());
  const size_t megabytes = std::min<size_t>(unused / 64 / megabyte, 8);
  if (megabytes == 0) return;
  const long start = sys::direct_call(SYS_mmap, 0, megabytes * megabyte, PROT_NONE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start > 0) hold(static_cast<Address>(start) + megabytes);
}

void release_address_space() { hold(0); }

Status run_on_report_stack(FunctionRef<void()> work) {
  if (stack_top == 0 || is_stack_taken.exchange(true)) {
    return arch::run_on_private_stack(stack_size, work);
  }
  arch::run_on_stack(stack_top, work);
  is_stack_taken = false;
  return {};
}

void run_walk(FunctionRef<void()> walk) {
  if (!arch::run_on_private_stack(size_t{32} << 10, walk)) walk();
}

RaisedLimit::RaisedLimit(int resource, bool is_wanted) : resource_(resource) {
  if (!is_wanted) return;
  sys::call(SYS_prlimit64, 0, resource, nullptr, &limit_);
  const rlimit raised{limit_.rlim_max, limit_.rlim_max};
  is_raised_ = limit_.rlim_cur < limit_.rlim_max &&
               sys::call(SYS_prlimit64, 0, resource, &raised, nullptr) == 0;
}

RaisedLimit::~RaisedLimit() {
  if (is_raised_) sys::call(SYS_prlimit64, 0, resource_, &limit_, nullptr);
}

rlim_t soft_limit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  sys::direct_call(SYS_prlimit64, 0, resource, nullptr, &limit);
  return limit.rlim_cur;
}

}  // namespace unspool::crash
