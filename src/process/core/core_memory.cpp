#include "process/core/core_memory.hpp"

#include <algorithm>

namespace unspool::process {

void CoreMemory::assign(PageVector<elf::Segment> segments) {
  segments_ = std::move(segments);
  std::ranges::sort(segments_, {}, &elf::Segment::address);
}

const elf::Segment* CoreMemory::segment_at(Address address) const {
  const elf::Segment* above =
      std::ranges::upper_bound(segments_, address, {}, &elf::Segment::address);
  if (above == segments_.begin()) return nullptr;
  const elf::Segment* segment = above - 1;
  return address - segment->address < segment->memory_size ? segment : nullptr;
}

AddressRange CoreMemory::locate(Address address, uint64_t size) const {
  const elf::Segment* segment = segment_at(address);
  if (segment == nullptr || address - segment->address >= segment->file_size) return {};
  const uint64_t skipped = address - segment->address;
  const uint64_t start = segment->offset + skipped;
  return {start, start + std::min(size, segment->file_size - skipped)};
}

size_t CoreMemory::prefetchable(Address address, size_t size) const {
  // Any more might cost a compressed core another pass.
  const AddressRange part = locate(address, size);
  return stream_.at_hand(part.start, part.size());
}

bool CoreMemory::is_at_hand(Address address, size_t size) const {
  return window().contains(address, size) ||
         prefetchable(address, size) == locate(address, size).size();
}

bool CoreMemory::is_blank(AddressRange range) {
  constexpr uint64_t largest_range = uint64_t{16} << 20;
  if (range.empty() || range.size() > largest_range) return false;
  for (uint8_t buffer[512]; !range.empty();) {
    // In aligned steps, so that none reaches into a page that need not be looked at.
    const size_t size = std::min(range.size(), sizeof buffer - range.start % sizeof buffer);
    if (!read(range.start, {buffer, size}) || !is_all_zero({buffer, size})) return false;
    range.start += size;
  }
  return true;
}

void CoreMemory::expect(Address address, uint64_t size) {
  const AddressRange part = locate(address, size);
  stream_.expect(part.start, part.size());
}

size_t CoreMemory::fetch(Address address, std::span<uint8_t> out) {
  size_t done = 0;
  while (done < out.size()) {
    const AddressRange part = locate(address + done, out.size() - done);
    const size_t count = stream_.read(part.start, out.subspan(done, part.size()));
    done += count;
    if (count == 0 || count < part.size()) break;
  }
  return done;
}

}  // namespace unspool::process
