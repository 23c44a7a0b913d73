// The reader, on what our encoder makes of invented records. LLVM checks both in tests/cli/index.

#include "gsym/index.hpp"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <random>
#include <sstream>

#include "base/text.hpp"
#include "support/workspace.hpp"
#include "tools/index/encode.hpp"

namespace unspool::gsym {
namespace {

using namespace ::testing;
using namespace std::string_literals;
using tools::index::Part;

/// "name file:line" for each call at an address, innermost first.
using Chain = std::vector<std::string>;

std::string encoded(const Part& part) {
  std::vector<Part> parts(1);
  parts[0].records = part.records;
  for (const std::string& name : part.names.all()) parts[0].names.add(name);
  for (const std::string& file : part.files.all()) parts[0].files.add(file);
  return tools::index::encode(parts, elf::BuildId(as_bytes("a build ID of over twenty bytes")),
                              /*is_partial=*/false);
}

Chain chain_of(const Index& index, const Place& place, Calls& calls) {
  Chain chain;
  Line line = place.line;
  for (uint32_t number = place.call;; number = calls.span()[number].caller) {
    const Call& call = calls.span()[number];
    chain.push_back(std::string(index.name(call.name).text()) + " " +
                    std::string(index.name(index.file(line.file).name).text()) + ":" +
                    std::to_string(line.line));
    if (number == 0) return chain;
    line = call.site;
  }
}

/// Empty if the index has nothing there, or is damaged.
Chain chain_at(const Index& index, FileAddress address) {
  const Result<Record> record = index.record_at(address);
  Place place{address};
  Calls calls;
  return record && record->locate({&place, 1}, calls) ? chain_of(index, place, calls) : Chain();
}

/// Invents records, and knows the answer at each of their addresses.
class Inventor {
 public:
  explicit Inventor(uint32_t seed) : random_(seed) {}

  void add_record(FileAddress start) {
    const uint32_t size = 1 + below(200);
    tools::index::Record& record = part.records.emplace_back();
    record.range = {start, start + size};
    record.name = some_name();
    std::vector<Line> lines(size);
    for (uint32_t offset = 0; offset < size; offset += 1 + below(below(4) == 0 ? 90 : 6)) {
      record.rows.push_back({offset, some_line()});
      std::fill(lines.begin() + offset, lines.end(), record.rows.back().line);
    }
    std::vector<uint32_t> offsets(size);
    std::iota(offsets.begin(), offsets.end(), 0);
    add_calls(record, record.name, offsets, lines, {});
  }

  Part part;
  std::map<FileAddress, Chain> answers;

 private:
  uint32_t below(uint32_t limit) { return random_() % limit; }
  uint32_t some_name() { return part.names.add("f" + std::to_string(below(300))); }

  Line some_line() {
    last_.line = below(5) == 0 ? random_() : last_.line + below(20) - 8;
    if (last_.file == 0 || below(4) == 0)
      last_.file = part.files.add("/src/" + std::to_string(below(300)));
    return last_;
  }

  std::string text(uint32_t name, Line line) const {
    return part.names.all()[name] + " " + std::string(base_name(part.files.all()[line.file])) +
           ":" + std::to_string(line.line);
  }

  /// Deals the offsets out, in runs, between the function `name` and up to three calls in it.
  void add_calls(tools::index::Record& record, uint32_t name, const std::vector<uint32_t>& offsets,
                 const std::vector<Line>& lines, const Chain& callers) {
    std::vector<std::vector<uint32_t>> shares(1 + below(callers.size() < 5 ? 4 : 1));
    uint32_t owner = 0;
    for (const uint32_t offset : offsets) {
      if (below(6) == 0) owner = below(static_cast<uint32_t>(shares.size()));
      shares[owner].push_back(offset);
    }
    const auto chain_from = [&](Line line) {
      Chain chain = callers;
      chain.insert(chain.begin(), text(name, line));
      return chain;
    };
    for (const uint32_t offset : shares[0])
      answers[record.range.start + offset] = chain_from(lines[offset]);
    for (const std::vector<uint32_t>& share : std::span(shares).subspan(1)) {
      if (share.empty()) continue;
      tools::index::InlinedCall call{some_name(), some_line(),
                                     static_cast<uint32_t>(callers.size() + 1), 0};
      for (const uint32_t offset : share) {
        if (call.range_count == 0 || record.ranges.back().end != offset) {
          record.ranges.push_back({offset, offset});
          ++call.range_count;
        }
        ++record.ranges.back().end;
      }
      record.calls.push_back(call);
      add_calls(record, call.name, share, lines, chain_from(call.site));
    }
  }

  std::mt19937 random_;
  Line last_;
};

TEST(Index, GivesBackWhatWasWrittenWithAddressesOfEachSize) {
  uint32_t seed = 0;
  for (const auto& [count, spacing, address_size] : {std::tuple<uint64_t, uint64_t, int>{1, 256, 1},
                                                     {40, 256, 2},
                                                     {40, 1 << 20, 4},
                                                     {40, uint64_t{1} << 40, 8}}) {
    Inventor inventor(++seed);
    for (uint64_t number = 1; number <= count; ++number) inventor.add_record(number * spacing);
    const std::string bytes = encoded(inventor.part);
    const Index index = *Index::parse(as_bytes(bytes));
    EXPECT_EQ(bytes[offsetof(Header, address_size)], address_size);
    EXPECT_EQ(as_text(index.uuid().bytes()), "a build ID of over t");

    for (const auto& [address, chain] : inventor.answers)
      ASSERT_EQ(chain_at(index, address), chain);
    for (const tools::index::Record& written : inventor.part.records) {
      EXPECT_THAT(chain_at(index, written.range.start - 1), IsEmpty());
      EXPECT_THAT(chain_at(index, written.range.end), IsEmpty());
      std::vector<Place> places;
      for (FileAddress at = written.range.start; at < written.range.end; at += seed)
        places.push_back({at});
      Calls calls;
      ASSERT_TRUE(index.record_at(written.range.start)->locate(places, calls));
      for (const Place& place : places)
        ASSERT_EQ(chain_of(index, place, calls), inventor.answers[place.address]);
    }
  }
}

TEST(Index, KeepsNotesOutOfAName) {
  const std::string strings = "\0__GI_abort\0\37fabort\0\37aone\0\37atwo\0next\0"s;
  const Name name(as_bytes(strings), 1);
  EXPECT_EQ(name.text(), "__GI_abort");
  EXPECT_EQ(name.symbol(), "__GI_abort");
  EXPECT_EQ(name.note(Note::function, ""), "abort");
  std::vector<std::string_view> sharers;
  name.for_each_note(Note::sharer, [&](std::string_view text) {
    sharers.push_back(text);
    return true;
  });
  EXPECT_THAT(sharers, ElementsAre("one", "two"));
  EXPECT_EQ(Name(as_bytes(strings), 1000).text(), "");
}

// Users keep their indexes, so this sample must never be written again.
TEST(Index, OfTheFirstReleaseStillOpensWhole) {
  std::istringstream digits(unspool::testing::read_file(
      unspool::testing::source_path("tests/gsym/samples/version-1.hex")));
  std::string bytes;
  for (unsigned byte = 0; digits >> std::hex >> byte;) bytes.push_back(static_cast<char>(byte));
  const Index index = *Index::parse(as_bytes(bytes));
  const auto name_at = [&](FileAddress at) { return index.name(index.record_at(at)->name); };

  EXPECT_EQ(as_text(index.uuid().bytes()), "\x01\x23\x45\x67\x89\xab\xcd\xef");
  EXPECT_THAT(chain_at(index, 0x201259),
              ElementsAre("(anonymous namespace)::Cart::add a.cpp:3", "__GI_shown a.cpp:6"));
  EXPECT_THAT(chain_at(index, 0x201280), ElementsAre("main a.cpp:10"));
  EXPECT_EQ(index.name(index.file(1).folder).text(), "/src");
  EXPECT_EQ(name_at(0x201240).symbol(), "_ZL5scaleii.constprop.0");
  EXPECT_EQ(name_at(0x201250).note(Note::function, ""), "shown");
  EXPECT_EQ(name_at(0x201270).note(Note::sharer, ""), "count");
  EXPECT_EQ(name_at(0x201290).note(Note::source_name, ""), "b.c");
  Place place{0x201250};
  Calls calls;
  ASSERT_TRUE(index.record_at(place.address)->locate({&place, 1}, calls));
  EXPECT_EQ(index.name(calls.span()[place.call].name).linkage_name(), "add");
}

TEST(Index, LeavesOutCallsThatAreNestedTooDeeply) {
  Part part;
  tools::index::Record record{{16, 32}, part.names.add("f"), {{0, {part.files.add("a.c"), 1}}}};
  for (uint32_t depth = 1; depth <= 50 * Record::max_inline_depth; ++depth) {
    record.calls.push_back({0, {1, depth}, depth, 1});
    record.ranges.push_back({0, 16});
  }
  part.records.push_back(record);
  const std::string bytes = encoded(part);
  EXPECT_THAT(chain_at(*Index::parse(as_bytes(bytes)), 20), SizeIs(Record::max_inline_depth + 1));
}

class DamagedIndex : public Test {
 protected:
  DamagedIndex() {
    for (FileAddress start = 256; start < 1500; start += 256) inventor.add_record(start);
    bytes = encoded(inventor.part);
  }

  std::string error_after(size_t offset, const std::string& replacement) const {
    const std::string changed = std::string(bytes).replace(offset, replacement.size(), replacement);
    const Result<Index> index = Index::parse(as_bytes(changed));
    return index ? "none" : index.error().message;
  }

  Inventor inventor{7};
  std::string bytes;
};

TEST_F(DamagedIndex, IsRefusedWithTheCause) {
  EXPECT_EQ(error_after(0, "MYSG"), "none");
  EXPECT_THAT(error_after(0, "GSYM"), HasSubstr("big-endian"));
  EXPECT_THAT(error_after(0, "\177ELF"), HasSubstr("not a GSYM"));
  EXPECT_THAT(error_after(offsetof(Header, version), "\2"), HasSubstr("version"));
  EXPECT_THAT(error_after(offsetof(Header, address_size), "\3"), HasSubstr("corrupt header"));
  EXPECT_THAT(error_after(offsetof(Header, uuid_size), "\25"), HasSubstr("corrupt header"));
  for (const size_t field : {offsetof(Header, record_count), offsetof(Header, strings_offset),
                             offsetof(Header, strings_size)}) {
    EXPECT_THAT(error_after(field, "\377\377\377\377"), HasSubstr("cut short"));
  }
}

TEST_F(DamagedIndex, IsRefusedWhereverItIsCut) {
  constexpr size_t most_padding = 3;
  for (size_t size = sizeof magic; size < bytes.size() - most_padding; ++size) {
    const Result<Index> index = Index::parse(as_bytes(bytes).first(size));
    ASSERT_FALSE(index) << size;
    ASSERT_THAT(index.error().message, HasSubstr("cut short"));
  }
}

TEST_F(DamagedIndex, LosesOnlyTheRecordThatIsHit) {
  const Result<Record> second = Index::parse(as_bytes(bytes))->record(1);
  const size_t first_changed = second->lines.data() - as_bytes(bytes).data();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  for (int round = 0; round < 300; ++round) {
    std::string changed = bytes;
    for (int count = 0; count < 3; ++count) {
      changed[first_changed + random() % (second->lines.size() + second->inlined_calls.size())] =
          static_cast<char>(random());
    }
    const Index index = *Index::parse(as_bytes(changed));
    for (FileAddress address = 256 + round % 16; address < 1024; address += 16) {
      const Chain chain = chain_at(index, address);
      if (!second->range.contains(address)) {
        ASSERT_EQ(chain, inventor.answers[address]);
      }
    }
  }
}

}  // namespace
}  // namespace unspool::gsym
