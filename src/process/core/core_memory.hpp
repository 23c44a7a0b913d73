#pragma once

#include "base/page_vector.hpp"
#include "elf/image.hpp"
#include "process/buffered_memory.hpp"
#include "process/core/core_stream.hpp"

namespace unspool::process {

/// The memory that a core file holds, and no more. For one thread at a time.
class CoreMemory final : public BufferedMemory {
 public:
  explicit CoreMemory(CoreStream& stream) : stream_(stream) {}

  /// Takes the PT_LOAD segments, in any order.
  void assign(PageVector<elf::Segment> segments);

  /// In order of address.
  std::span<const elf::Segment> segments() const { return segments_.span(); }

  /// The segment that holds `address`; null if the core does not mention it. The core may still
  /// lack the contents.
  const elf::Segment* segment_at(Address address) const;

  /// Announces a read of up to `size` bytes within one segment; see `CoreStream::expect`.
  void expect(Address address, uint64_t size);

  /// Whether a read needs nothing to be expanded; it may still fail.
  bool is_at_hand(Address address, size_t size) const;

  /// Whether the core has only zeros there, as it has for a guard region. False beyond 16 MiB.
  bool is_blank(AddressRange range);

  size_t fetch(Address address, std::span<uint8_t> out) override;

 private:
  size_t prefetchable(Address address, size_t size) const override;

  /// Where the file has the first of these bytes that are in one segment.
  AddressRange locate(Address address, uint64_t size) const;

  CoreStream& stream_;
  PageVector<elf::Segment> segments_;
};

}  // namespace unspool::process
