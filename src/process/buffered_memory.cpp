#include "process/buffered_memory.hpp"

#include <algorithm>

namespace unspool::process {

bool BufferedMemory::read(Address address, std::span<uint8_t> out) {
  if (out.empty()) return true;
  if (out.size() > first_step) return fetch(address, out) == out.size();
  if (!window().contains(address, out.size())) {
    const bool continues = address - window().start < 2 * window().size();
    const size_t step =
        continues ? std::clamp(2 * window().size(), first_step, buffer_.size()) : first_step;
    const std::span part(buffer_.data(), std::max(out.size(), prefetchable(address, step)));
    set_window(address, part.first(fetch(address, part)));
    if (!window().contains(address, out.size())) return false;
  }
  std::memcpy(out.data(), &buffer_[address - window().start], out.size());
  return true;
}

}  // namespace unspool::process
