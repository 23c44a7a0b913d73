// Any bytes as a GSYM index.

#include <cstdlib>
#include <vector>

#include "gsym/index.hpp"

using namespace unspool;

namespace {

void read_name(const gsym::Index& index, uint32_t offset) {
  const gsym::Name name = index.name(offset);
  for (const std::string_view text : {name.text(), name.symbol()}) {
    if (std::string_view(text.data(), text.size() + 1).back() != '\0') std::abort();
  }
}

void read_record(const gsym::Index& index, const gsym::Record& record) {
  constexpr uint64_t most_places = 16;
  std::vector<gsym::Place> places;
  for (uint64_t number = 0; number < std::min(record.range.size(), most_places); ++number)
    places.push_back({record.range.start + number * (record.range.size() / most_places + 1)});
  index.for_each_sharer(record, [](std::string_view name) { return !name.empty(); });
  gsym::Calls calls;
  if (!record.locate(places, calls)) return;
  for (const gsym::Place& place : places) {
    read_name(index, index.file(place.line.file).name);
    if (place.call >= calls.size()) std::abort();
  }
  for (size_t number = 0; number < calls.size(); ++number) {
    const gsym::Call& call = calls.span()[number];
    read_name(index, call.name);
    read_name(index, index.file(call.site.file).folder);
    if (number != 0 && call.caller >= number) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Result<gsym::Index> index = gsym::Index::parse({data, size});
  constexpr size_t most_records = 64;
  for (size_t number = 0; index && number < std::min(index->record_count(), most_records);
       ++number) {
    const Result<gsym::Record> listed = index->record(number);
    const Result<gsym::Record> found = listed ? index->record_at(listed->range.start) : listed;
    if (found) read_record(*index, *found);
  }
  return 0;
}
