#include "unwind/jit/debugger_list.hpp"

#include <elf.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/loop_check.hpp"

namespace unspool::unwind {
namespace {

struct Descriptor {
  uint32_t version;
  uint32_t last_action;
  Address last_entry;
  Address first_entry;
};

struct Entry {
  Address next;
  Address previous;
  Address object;
  uint64_t size;
};

uint64_t hash_of(process::Memory& memory, std::span<const Address> descriptors) {
  uint64_t hash = 0;
  for (const Address place : descriptors) {
    uint8_t bytes[sizeof(Descriptor)]{};
    hash = mix(hash ^ place, {bytes, memory.fetch(place, bytes)});
  }
  return hash;
}

}  // namespace

void DebuggerList::add_sections(process::Memory& memory, Address entry, AddressRange object) {
  Elf64_Ehdr header{};
  if (!memory.read_into(object.start, header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shnum > sections_left_) {
    return;
  }
  sections_left_ -= header.e_shnum;
  Elf64_Shdr buffer[32];
  for (size_t done = 0; done < header.e_shnum; done += std::size(buffer)) {
    const std::span sections(buffer, std::min(header.e_shnum - done, std::size(buffer)));
    const Address start = object.start + header.e_shoff + done * sizeof(Elf64_Shdr);
    if (!object.contains(start, sections.size_bytes()) ||
        !memory.read(start, {reinterpret_cast<uint8_t*>(buffer), sections.size_bytes()})) {
      return;
    }
    for (const Elf64_Shdr& section : sections) {
      const AddressRange code{section.sh_addr, section.sh_addr + section.sh_size};
      if ((section.sh_flags & SHF_EXECINSTR) != 0 && code.start != 0 && !code.empty())
        static_cast<void>(items_.push_back({code, object, entry}));
    }
  }
}

void DebuggerList::read_list(process::Memory& memory, Address descriptor) {
  Descriptor head{};
  if (!memory.read_into(descriptor, head) || head.version != 1) return;
  Entry entry{.next = head.first_entry};
  for (LoopCheck entries; entry.next != 0 && entries.pass(entry.next) && objects_left_ != 0;) {
    const Address place = entry.next;
    if (!memory.read_into(place, entry)) return;
    --objects_left_;
    add_sections(memory, place, {entry.object, entry.object + entry.size});
  }
}

void DebuggerList::read(process::Memory& memory, std::span<const Address> descriptors) {
  items_.clear();
  objects_left_ = max_objects;
  sections_left_ = max_sections;
  descriptors_hash_ = hash_of(memory, descriptors);
  for (const Address descriptor : descriptors) read_list(memory, descriptor);
  std::ranges::sort(items_, {}, [](const Item& item) { return item.code.start; });
}

bool DebuggerList::seems_current(process::Memory& memory,
                                 std::span<const Address> descriptors) const {
  return hash_of(memory, descriptors) == descriptors_hash_;
}

std::optional<DebuggerList::Item> DebuggerList::find(process::Memory& memory,
                                                     Address address) const {
  const Item* after = std::ranges::upper_bound(items_, address, {},
                                               [](const Item& item) { return item.code.start; });
  if (after == items_.begin() || !after[-1].code.contains(address)) return std::nullopt;
  Item found = after[-1];
  Entry entry{};
  if (!memory.read_into(found.entry, entry) || entry.object != found.object.start ||
      entry.size != found.object.size()) {
    return std::nullopt;
  }
  // No module fits in a smaller gap.
  constexpr uint64_t largest_gap = 4096;
  const auto adjoin = [](const Item& lower, const Item& upper) {
    return lower.entry == upper.entry && upper.code.start - lower.code.end < largest_gap;
  };
  for (const Item* item = after - 1; item != items_.begin() && adjoin(item[-1], *item); --item)
    found.code.start = item[-1].code.start;
  for (const Item* item = after; item != items_.end() && adjoin(item[-1], *item); ++item)
    found.code.end = item->code.end;
  return found;
}

}  // namespace unspool::unwind
