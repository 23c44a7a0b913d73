#include "base/spare_pages.hpp"

#include <atomic>

#include "base/system.hpp"

namespace unspool::sys {
namespace {

constexpr size_t largest_request = size_t{72} << 10;

std::atomic<Address> start;
std::atomic<Address> end;
std::atomic<size_t> used;
std::atomic<bool> are_allowed;

}  // namespace

void set_spare_pages(AddressRange pages) {
  if (Address none = 0; start.compare_exchange_strong(none, pages.start)) end = pages.end;
}

void allow_spare_pages(bool is_allowed) { are_allowed = is_allowed; }

void* take_spare_pages(size_t size) {
  if (!are_allowed || size > largest_request) return nullptr;
  size = align_up(size, min_page_size);
  size_t offset = used;
  do {
    if (start + offset + size > end) return nullptr;
  } while (!used.compare_exchange_weak(offset, offset + size));
  return to_pointer(start + offset);
}

bool are_spare_pages(const void* pages) {
  return AddressRange{start, end}.contains(to_address(pages));
}

}  // namespace unspool::sys
