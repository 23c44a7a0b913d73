#pragma once

#include <array>

#include "process/memory.hpp"

namespace unspool::process {

/// Memory that is costly to reach, and so is fetched in bulk: in growing steps while the reads
/// move up a stack. For one thread at a time.
class BufferedMemory : public Memory {
 public:
  BufferedMemory(const BufferedMemory&) = delete;
  BufferedMemory& operator=(const BufferedMemory&) = delete;

  [[nodiscard]] bool read(Address address, std::span<uint8_t> out) override;

  size_t fetch(Address address, std::span<uint8_t> out) override = 0;

  /// Drops what has been fetched. Must be called once the process has run.
  void forget() { set_window(0, {}); }

 protected:
  BufferedMemory() = default;
  ~BufferedMemory() = default;

 private:
  /// How many of these bytes are worth fetching before they are asked for.
  virtual size_t prefetchable(Address /*address*/, size_t size) const { return size; }

  static constexpr size_t first_step = size_t{4} << 10;

  std::array<uint8_t, size_t{64} << 10> buffer_;
};

}  // namespace unspool::process
