#include "process/interpreters/scattered_memory.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace unspool::process {
namespace {

constexpr AddressRange nothing{UINT64_MAX, 0};

}  // namespace

std::optional<size_t> ScatteredMemory::find_page(Address start) {
  if (last_ < pages_.size() && pages_[last_].start == start) return last_;
  constexpr size_t slot_count = 2 * max_pages;
  if (pages_.size() == max_pages) clear();
  if (!slots_.reserve(slot_count)) return std::nullopt;
  size_t slot = (mix(start) >> 32) % slot_count;
  for (; slots_[slot] != 0; slot = (slot + 1) % slot_count) {
    if (pages_[slots_[slot] - 1U].start == start) return last_ = slots_[slot] - 1U;
  }
  if (!contents_.reserve(pages_.size() + 1) || !pages_.push_back({start, 0, nothing, nothing}))
    return std::nullopt;
  slots_[slot] = static_cast<uint16_t>(pages_.size());
  return last_ = pages_.size() - 1;
}

bool ScatteredMemory::read(Address address, std::span<uint8_t> out) {
  while (!out.empty()) {
    const Address start = align_down(address, page_size);
    const std::optional<size_t> index = find_page(start);
    if (!index) return source_.fetch(address, out) == out.size();
    Page& page = pages_[*index];
    const std::span<uint8_t> bytes = contents_[*index].bytes;
    const size_t count = std::min(out.size(), page_size - (address - start));
    if (page.round != round_ || !page.valid.contains(address, count)) {
      page.round = round_;
      page.valid = {start, start + source_.fetch(start, bytes)};
      if (!page.valid.contains(address, count)) return false;
    }
    page.noted = {std::min(page.noted.start, address), std::max(page.noted.end, address + count)};
    std::memcpy(out.data(), &bytes[address - start], count);
    address += count;
    out = out.subspan(count);
  }
  return true;
}

void ScatteredMemory::clear() {
  forget();
  pages_.clear();
  slots_ = {};
}

void ScatteredMemory::clear_notes() {
  for (Page& page : pages_) page.noted = nothing;
}

void ScatteredMemory::fetch_noted() {
  pieces_.clear();
  for (size_t index = 0; index < pages_.size(); ++index) {
    const Page& page = pages_[index];
    if (page.noted.empty()) continue;
    const std::span<uint8_t> bytes = contents_[index].bytes;
    if (!pieces_.push_back(
            {page.noted.start, bytes.subspan(page.noted.start - page.start, page.noted.size())}))
      break;
  }
  // Those after one that fails are fetched when they are read.
  size_t left = source_.fetch_pieces(pieces_.span());
  for (Page& page : pages_) {
    if (page.noted.empty() || left == 0) continue;
    --left;
    page.round = round_;
    page.valid = page.noted;
  }
}

}  // namespace unspool::process
