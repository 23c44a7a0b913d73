#include "process/local/local_memory.hpp"

#include <cerrno>

#include "base/counts.hpp"
#include "base/system.hpp"

namespace unspool::process {

bool is_readable(Address address) {
  // The kernel copies the mask in before it looks at the operation, so a meaningless operation
  // makes this a pure probe. It needs no descriptor, and sandboxes allow it.
  constexpr int no_operation = -1;
  constexpr size_t mask_size = 8;
  if (address < sys::min_page_size) return false;
  ++counts.probes;
  return sys::call(SYS_rt_sigprocmask, no_operation, align_down(address, mask_size), nullptr,
                   mask_size) == -EINVAL;
}

bool LocalMemory::move_window(Address address, size_t size) {
  AddressRange pages{align_down(address, sys::min_page_size),
                     align_up(address + size, sys::min_page_size)};
  if (size > UINT64_MAX - address || pages.empty()) return false;
  const AddressRange sure = stack_.contains(address, size)   ? stack_
                            : other_.contains(address, size) ? other_
                                                             : extend_thread_stack(address);
  if (sure.contains(address, size)) {
    open(sure);
    return true;
  }
  const AddressRange known = window();
  for (Address page = pages.start; page != pages.end; page += sys::min_page_size) {
    if (!known.contains(page) && !stack_.contains(page) && !is_readable(page)) return false;
  }
  if (known.contains(pages.start) || known.end == pages.start) pages.start = known.start;
  open(pages);
  return true;
}

// The volatile keeps the loop from becoming memcpy, which a sanitized program intercepts.
__attribute__((no_sanitize("address", "thread"))) bool LocalMemory::read(Address address,
                                                                         std::span<uint8_t> out) {
  if (out.empty()) return true;
  if (!reach(address, out.size())) return false;
  const auto* source = to_pointer<const volatile uint8_t>(address);
  for (uint8_t& byte : out) byte = *source++;
  return true;
}

}  // namespace unspool::process
