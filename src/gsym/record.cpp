#include "gsym/record.hpp"

#include <algorithm>

namespace unspool::gsym {
namespace {

constexpr Error corrupt{ErrorKind::malformed, "corrupt record in the index"};
/// LLVM defines four types.
constexpr size_t max_chunks = 64;

Status find_lines(const Record& record, std::span<Place> places) {
  ByteReader in(record.lines);
  const auto least_step = static_cast<uint32_t>(in.sleb128());
  const uint32_t step_count = static_cast<uint32_t>(in.sleb128()) - least_step + 1;
  if (step_count == 0) return corrupt;
  // Dividing for each row would take as long as all the rest.
  const uint32_t reciprocal = step_count < 256 ? (1U << 16) / step_count + 1 : 0;

  Line line{1, static_cast<uint32_t>(in.uleb128())};
  Line last_row;
  FileAddress address = record.range.start;
  auto next = places.begin();
  for (uint8_t opcode = 0; (opcode = in.u8()) != end_of_lines;) {
    if (opcode >= first_special) {
      const uint32_t special = opcode - first_special;
      const uint32_t advance = special * reciprocal >> 16;
      address += advance;
      line.line += least_step + special - advance * step_count;
    } else if (opcode == advance_address) {
      address += in.uleb128();
    } else {
      if (opcode == set_file) line.file = static_cast<uint32_t>(in.uleb128());
      if (opcode == advance_line) line.line += static_cast<uint32_t>(in.sleb128());
      continue;
    }
    for (; next->address < address; ++next) {
      next->line = last_row;
      if (next + 1 == places.end()) return {};
    }
    last_row = line;
  }
  for (; next != places.end(); ++next) next->line = last_row;
  return in.ok() ? Status() : corrupt;
}

/// Reads what follows a call's ranges, and returns whether calls of its own come next.
[[gnu::always_inline]] inline bool read_call(ByteReader& in, Call& call) {
  const bool has_calls = in.u8() != 0;
  call.name = in.u32();
  call.site.file = static_cast<uint32_t>(in.uleb128());
  call.site.line = static_cast<uint32_t>(in.uleb128());
  return has_calls;
}

/// Moves past a list of calls and all that is in them.
void skip_calls(ByteReader& in) {
  for (size_t depth = 1; depth > 0;) {
    uint64_t ranges = in.uleb128();
    if (ranges == 0) {
      --depth;
      continue;
    }
    for (; ranges > 0 && in.ok(); --ranges) {
      in.uleb128();
      in.uleb128();
    }
    Call ignored;
    depth += read_call(in, ignored) ? 1 : 0;
  }
}

/// Reads a call's ranges, and gives it those of its caller's places that lie in them. Returns
/// whether there are any.
bool take_places(ByteReader& in, uint64_t ranges, FileAddress base, uint32_t number, Call& call,
                 std::span<Place> places) {
  bool has_taken = false;
  for (uint64_t index = 0; index < ranges && in.ok(); ++index) {
    const FileAddress start = base + in.uleb128();
    const FileAddress end = start + in.uleb128();
    if (index == 0) call.base = start;
    for (auto place = std::ranges::lower_bound(places, start, {}, &Place::address);
         place != places.end() && place->address < end; ++place) {
      if (place->call != call.caller) continue;
      place->call = number;
      has_taken = true;
    }
  }
  return has_taken;
}

Status find_calls(const Record& record, std::span<Place> places, Calls& calls) {
  ByteReader in(record.inlined_calls);
  Call own;
  if (!take_places(in, in.uleb128(), record.range.start, 0, own, places) || !read_call(in, own))
    return in.ok() ? Status() : corrupt;
  calls.span()[0].base = own.base;

  // The places' calls are final once the function has none left to give away.
  const auto is_unsettled = [](const Place& place) { return place.call == 0; };
  size_t depth = 0;
  for (uint32_t caller = 0; in.ok();) {
    const uint64_t ranges = in.uleb128();
    if (ranges == 0) {
      if (caller == 0) break;
      caller = calls.span()[caller].caller;
      if (--depth == 0 && std::ranges::none_of(places, is_unsettled)) break;
      continue;
    }
    Call call{.caller = caller};
    const auto number = static_cast<uint32_t>(calls.size());
    const bool is_kept =
        take_places(in, ranges, calls.span()[caller].base, number, call,
                    depth < Record::max_inline_depth ? places : std::span<Place>());
    const bool has_calls = read_call(in, call);
    if (is_kept && !calls.push_back(call)) return out_of_memory;
    if (has_calls && !is_kept) skip_calls(in);
    if (has_calls && is_kept) {
      caller = number;
      ++depth;
    }
  }
  return in.ok() ? Status() : corrupt;
}

}  // namespace

Result<Record> Record::parse(Bytes bytes, FileAddress start) {
  ByteReader in(bytes);
  Record record{.range = {start, start + in.u32()}};
  record.has_size = record.range.end != start;
  record.name = in.u32();
  for (size_t count = 0; count < max_chunks; ++count) {
    const Chunk type{in.u32()};
    const Bytes contents = in.bytes(in.u32());
    if (!in.ok()) break;
    if (type == Chunk::end) return record;
    if (type == Chunk::lines) record.lines = contents;
    if (type == Chunk::inlined_calls) record.inlined_calls = contents;
    if (type == Chunk::merged_functions) record.merged_functions = contents;
  }
  return corrupt;
}

Status Record::locate(std::span<Place> places, Calls& calls) const {
  if (!calls.push_back({.name = name})) return out_of_memory;
  if (places.empty()) return {};
  if (!lines.empty()) UNSPOOL_CHECK(find_lines(*this, places));
  return inlined_calls.empty() ? Status() : find_calls(*this, places, calls);
}

void Record::for_each_merged_name(FunctionRef<bool(uint32_t)> visit) const {
  ByteReader in(merged_functions);
  for (uint32_t left = in.u32(); left > 0; --left) {
    const Result<Record> merged = parse(in.bytes(in.u32()), range.start);
    if (!merged || !visit(merged->name)) return;
  }
}

}  // namespace unspool::gsym
