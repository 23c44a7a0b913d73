#include "tools/logs/load_biases.hpp"

#include <algorithm>

#include "base/system.hpp"
#include "tools/logs/log_layout.hpp"

namespace unspool::tools {
namespace {

constexpr size_t most_searches = 32;
/// Bounds the work for a file whose headers claim more.
constexpr size_t most_pages = size_t{1} << 19;
/// Even dense code has no more than one call in so many bytes.
constexpr size_t bytes_per_call = 16;

}  // namespace

LoadBiases::Answer LoadBiases::locate(symbolize::Binary& binary, Address address,
                                      const Clue& clue) {
  Search& search = search_for(binary, address);
  std::erase_if(search.biases, [&](uint64_t bias) { return !clue.fits(address - bias); });
  if (search.biases.empty()) {
    std::erase_if(searches_, [](const Search& other) { return other.biases.empty(); });
    return {};
  }
  if (clue.checks_name) search.left_by_chance = 1;
  // This frame's own call is not counted: it has to show the build, as in the other forms.
  search.is_settled = search.biases.size() == 1 && search.left_by_chance == 1;
  if (clue.checks_call && search.left_by_chance > 1 &&
      std::ranges::count(search.counted, address) == 0) {
    search.counted.push_back(address);
    search.left_by_chance = (search.left_by_chance + bytes_per_call - 1) / bytes_per_call;
  }
  if (!search.is_settled) return {.is_possible = true};
  return {.is_possible = true, .address = address - search.biases.front()};
}

std::optional<FileAddress> LoadBiases::settled_place(const symbolize::Binary& binary,
                                                     Address address) const {
  const auto search = std::ranges::find_if(
      searches_, [&](const Search& one) { return one.covers(binary, address); });
  if (search == searches_.end() || !search->is_settled) return std::nullopt;
  return address - search->biases.front();
}

LoadBiases::Search& LoadBiases::search_for(symbolize::Binary& binary, Address address) {
  for (Search& search : searches_) {
    if (search.covers(binary, address)) return search;
  }
  const uint64_t size = code_size(binary);
  Search search{.binary = &binary, .reach = {address - size, address + size}};
  for (const elf::Segment& segment : code_segments(binary)) {
    for (uint64_t offset = (address - segment.address) % sys::min_page_size;
         offset <= segment.memory_size && search.biases.size() < most_pages;
         offset += sys::min_page_size)
      search.biases.push_back(address - segment.address - offset);
  }
  if (search.biases.size() == most_pages) search.biases.clear();
  search.left_by_chance = search.biases.size();
  if (searches_.size() == most_searches) searches_.pop_front();
  return searches_.emplace_back(std::move(search));
}

}  // namespace unspool::tools
