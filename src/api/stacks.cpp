#include <unspool/unspool.h>

#include <cerrno>

#include "base/page_set.hpp"

using namespace unspool;

namespace {

constinit PageSet registered;

/// Empty if these cannot be the bytes of a stack.
AddressRange range_of(const void* start, size_t size) {
  const Address first = to_address(start);
  const bool is_valid = first != 0 && AddressRange{0, PageSet::address_limit}.contains(first, size);
  return is_valid ? AddressRange{first, first + size} : AddressRange{};
}

}  // namespace

int unspool_register_stack(const void* start, size_t size) {
  const AddressRange range = range_of(start, size);
  if (range.empty()) return EINVAL;
  if (registered.insert(range)) return 0;
  registered.erase(range);
  return ENOMEM;
}

int unspool_withdraw_stack(const void* start, size_t size) {
  const AddressRange range = range_of(start, size);
  if (range.empty()) return EINVAL;
  registered.erase(range);
  return 0;
}

int unspool_is_stack_registered(const void* start, size_t size) {
  const AddressRange range = range_of(start, size);
  return !range.empty() &&
         registered.contains({align_down(range.start, sys::min_page_size), range.end});
}
