#include "unwind/jit/code_registry.hpp"

#include <algorithm>

#include "arch/host.hpp"

namespace unspool::unwind {

namespace {

void publish(Address& link, Address place) { __atomic_store_n(&link, place, __ATOMIC_RELEASE); }

__attribute__((no_sanitize("address", "thread"))) uint32_t generation_of(Address list) {
  return __atomic_load_n(&to_pointer<const RegistrationList>(list)->generation, __ATOMIC_SEQ_CST);
}

}  // namespace

CodeRegistry* CodeRegistry::owner_of(Address list) {
  // The original's list is followed by some other variable of its library.
  const bool is_ours = process::peek(list + sizeof(RegistrationList)) == our_layout;
  return is_ours ? to_pointer<CodeRegistry>(list) : nullptr;
}

uint64_t CodeRegistry::read_version() {
  const Address list = registration_list();
  const CodeRegistry* registry = owner_of(list);
  return uint64_t{registry != nullptr ? registry->unknown_changes_.load() : 0} << 32 |
         generation_of(list);
}

bool CodeRegistry::for_each_change(uint64_t from, uint64_t to,
                                   FunctionRef<void(AddressRange)> visit) {
  const Address list = registration_list();
  const CodeRegistry* registry = owner_of(list);
  const Index* index = registry != nullptr ? registry->index_.existing() : nullptr;
  if (index == nullptr || to - from >= kept_changes) return false;
  for (uint64_t version = from; version != to; ++version) {
    const Change& change = index->changes[version % kept_changes];
    visit({change.start, change.end});
  }
  // Later changes may have taken their places meanwhile.
  return generation_of(list) - static_cast<uint32_t>(from) < kept_changes;
}

void CodeRegistry::note_unknown_change() {
  if (&registration_list == nullptr) return;
  if (CodeRegistry* registry = owner_of(registration_list())) ++registry->unknown_changes_;
}

void CodeRegistry::note_change(AddressRange range) {
  if (Index* index = index_.existing()) {
    Change& change = index->changes[list_.generation % kept_changes];
    change.start = range.start;
    change.end = range.end;
  } else {
    ++unknown_changes_;
  }
  __atomic_add_fetch(&list_.generation, 1, __ATOMIC_SEQ_CST);
}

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
  note_change(registration.range);
}

void CodeRegistry::remove(Registration& registration) {
  AddressRange range = registration.range;
  if (is_indexed(registration)) {
    Slot& slot = index_.existing()->slots[registration.index_slot];
    range = {slot.start, slot.end.exchange(0)};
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
  note_change(range);
}

Status CodeRegistry::search_index(process::Memory& memory, Address address,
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

Status CodeRegistry::find_local(process::Memory& memory, Address address,
                                RegistrationVisitor visit) {
  if (&registration_list == nullptr) return dwarf::no_fde;
  const Address list = registration_list();
  if (process::peek(list + offsetof(RegistrationList, first)) == 0) return dwarf::no_fde;
  if (const CodeRegistry* registry = owner_of(list)) {
    if (address < registry->lowest_ || address >= registry->highest_) return dwarf::no_fde;
    if (!registry->overflowed_) return registry->search_index(memory, address, visit);
  }
  return find_registration(memory, list, address, visit);
}

Status find_registered_row(Address address, FoundRow& found) {
  process::LocalMemory memory;
  LocalRecords records(memory);
  return CodeRegistry::find_local(memory, address, [&](const Registration& registration) {
    return registration.find_row(arch::host, records, address, found);
  });
}

}  // namespace unspool::unwind
