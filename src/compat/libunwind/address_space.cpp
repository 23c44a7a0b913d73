#include "compat/libunwind/address_space.hpp"

#include <endian.h>

#include <new>

#include "base/system.hpp"
#include "compat/libunwind/cursor.hpp"
#include "compat/libunwind/local.hpp"

namespace unspool::libunwind {
namespace {

unw_addr_space_t create_space(unw_accessors_t* accessors, int byte_order) {
  if (accessors == nullptr || (byte_order != 0 && byte_order != __LITTLE_ENDIAN)) return nullptr;
  void* pages = sys::map_pages(sizeof(unw_addr_space));
  if (pages == nullptr) return nullptr;
  auto* space = new (pages) unw_addr_space;
  space->generation = ++shared().generations;
  auto* slots = reinterpret_cast<uint8_t*>(&space->accessors);
  std::memcpy(slots, accessors, sizeof(OldAccessors));
  // An older table is followed by junk or by nothing. Only unw_get_elf_filename calls this slot,
  // and a program that knows that function has the longer table.
  process::LocalMemory memory;
  static_cast<void>(memory.read(to_address(accessors) + sizeof(OldAccessors),
                                {slots + sizeof(OldAccessors), sizeof(void*)}));
  return space;
}

constinit Shared instance{
    .local_space = {.accessors = local::accessors, .is_local = true, .policy = UNW_CACHE_GLOBAL},
    .create_space = create_space,
    .init_remote = init_remote,
};

}  // namespace
}  // namespace unspool::libunwind

using namespace unspool;
using namespace unspool::libunwind;

constinit unw_addr_space_t unw_local_addr_space = &instance.local_space;

unw_addr_space_t unw_create_addr_space(unw_accessors_t* /*accessors*/, int /*byte_order*/) {
  return nullptr;
}

void unw_destroy_addr_space(unw_addr_space_t space) {
  if (space == nullptr || space->is_local) return;
  space->rules.release();
  sys::unmap_pages(space, sizeof *space);
}

int unw_set_caching_policy(unw_addr_space_t space, unw_caching_policy_t policy) {
  if (resolve(space).policy.exchange(policy) != policy) unw_flush_cache(space, 0, 0);
  return 0;
}

int unw_set_cache_size(unw_addr_space_t space, size_t /*size*/, int flags) {
  if (flags != 0) return -UNW_EUNSPEC;
  unw_flush_cache(space, 0, 0);
  return 0;
}
