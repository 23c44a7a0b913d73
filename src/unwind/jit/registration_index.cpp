#include "unwind/jit/registration_index.hpp"

#include <algorithm>

namespace unspool::unwind {
namespace {

constexpr auto start_of = [](const auto& entry) { return entry.code.start; };

}  // namespace

void RegistrationIndex::read_list(process::Memory& memory, Address list) {
  entries_.clear();
  // Of a damaged list, the entries before the damage still serve.
  static_cast<void>(
      for_each_registration(memory, list, [this](Address place, AddressRange code) -> Status {
        return entries_.push_back({code, place, 0}) ? dwarf::no_fde : out_of_memory;
      }));
  std::ranges::sort(entries_, {}, start_of);
  Address reach = 0;
  for (Entry& entry : entries_) entry.reach = reach = std::max(reach, entry.code.end);
}

Status RegistrationIndex::find(process::Memory& memory, Address list, Address address,
                               RegistrationVisitor visit) {
  const Result<RegistrationList> head = read_value<RegistrationList>(memory, list);
  if (!head) return dwarf::no_fde;
  if (head->generation != head_.generation || head->first != head_.first) {
    head_ = *head;
    read_list(memory, list);
  }
  // Real code is registered once or twice. This bounds what a hostile list can cost.
  constexpr int max_overlaps = 16;
  const Entry* entry = std::ranges::upper_bound(entries_, address, {}, start_of);
  for (int tried = 0;
       tried < max_overlaps && entry != entries_.begin() && entry[-1].reach > address;) {
    --entry;
    if (!entry->code.contains(address)) continue;
    const Status status = visit_registration(memory, entry->place, address, visit);
    if (!is_not_found(status)) return status;
    ++tried;
  }
  return dwarf::no_fde;
}

}  // namespace unspool::unwind
