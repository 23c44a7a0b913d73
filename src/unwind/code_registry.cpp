#include "unwind/code_registry.hpp"

#include <algorithm>

#include "arch/host.hpp"

namespace unspool::unwind {

/// Null unless the program was loaded with a libunwind, ours or the original.
[[gnu::weak, gnu::visibility("default")]] Address registration_list() asm("_U_dyn_info_list_addr");

namespace {

void publish(Address& link, Address place) { __atomic_store_n(&link, place, __ATOMIC_RELEASE); }

}  // namespace

bool CodeRegistry::is_indexed(const Registration& registration) const {
  return registration.index_slot < used_slots_ &&
         index_.existing()->slots[registration.index_slot].place == to_address(&registration);
}

void CodeRegistry::add_to_index(Registration& registration) {
  Index* index = index_.get();
  if (index == nullptr || (first_free_ == 0 && used_slots_ == capacity)) {
    overflowed_ = true;
    return;
  }
  registration.index_slot = first_free_ != 0 ? first_free_ - 1 : used_slots_++;
  Slot& slot = index->slots[registration.index_slot];
  first_free_ = static_cast<uint32_t>(slot.place.exchange(to_address(&registration)));
  slot.start = registration.range.start;
  slot.end = registration.range.end;
}

void CodeRegistry::add(Registration& registration) {
  if (is_indexed(registration)) return;
  registration.next = list_.first;
  registration.previous = 0;
  add_to_index(registration);
  lowest_ = std::min(lowest_.load(), registration.range.start);
  highest_ = std::max(highest_.load(), registration.range.end);
  if (list_.first != 0) to_pointer<Registration>(list_.first)->previous = to_address(&registration);
  publish(list_.first, to_address(&registration));
  ++list_.generation;
}

void CodeRegistry::remove(Registration& registration) {
  if (is_indexed(registration)) {
    Slot& slot = index_.existing()->slots[registration.index_slot];
    slot.end = 0;
    slot.place = std::exchange(first_free_, registration.index_slot + 1);
  } else if (!overflowed_ ||
             (registration.previous == 0 && list_.first != to_address(&registration))) {
    return;
  }
  auto* previous = to_pointer<Registration>(std::exchange(registration.previous, 0));
  // Its own link is left for a search that is just passing through.
  publish(previous != nullptr ? previous->next : list_.first, registration.next);
  if (registration.next != 0) {
    to_pointer<Registration>(registration.next)->previous = to_address(previous);
  }
  ++list_.generation;
}

Status CodeRegistry::search_index(target::Memory& memory, Address address,
                                  RegistrationVisitor visit) const {
  Index* index = index_.existing();
  if (index == nullptr) return dwarf::no_fde;
  const auto try_slot = [&](uint32_t number) -> Status {
    const Slot& slot = index->slots[number];
    if (address >= slot.end || address < slot.start) return dwarf::no_fde;
    const Address place = slot.place;
    return place > capacity ? visit_registration(memory, place, address, visit) : dwarf::no_fde;
  };
  std::atomic<uint32_t>& hint = index->hints[(address ^ address >> 12) % std::size(index->hints)];
  const uint32_t hinted = hint.load(std::memory_order_relaxed);
  Status status = try_slot(hinted);
  for (uint32_t number = used_slots_; is_not_found(status) && number-- != 0;) {
    if (number != hinted) status = try_slot(number);
    if (status) hint.store(number, std::memory_order_relaxed);
  }
  return status;
}

Status CodeRegistry::find_local(target::Memory& memory, Address address,
                                RegistrationVisitor visit) {
  if (&registration_list == nullptr) return dwarf::no_fde;
  const Address list = registration_list();
  if (target::peek(list + offsetof(RegistrationList, first)) == 0) return dwarf::no_fde;
  // The original's list is followed by some other variable of its library.
  if (target::peek(list + sizeof(RegistrationList)) == our_layout) {
    const auto& registry = *to_pointer<const CodeRegistry>(list);
    if (address < registry.lowest_ || address >= registry.highest_) return dwarf::no_fde;
    if (!registry.overflowed_) return registry.search_index(memory, address, visit);
  }
  return find_registration(memory, list, address, visit);
}

Status find_registered_row(Address address, FoundRow& found) {
  target::LocalMemory memory;
  LocalRecords records(memory);
  return CodeRegistry::find_local(memory, address, [&](const Registration& registration) {
    return registration.find_row(arch::host, records, address, found);
  });
}

}  // namespace unspool::unwind
