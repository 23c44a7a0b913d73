// The input is the records of a store, which a program may have overwritten. Each word that could
// start one is put in a bucket. A process then goes on counting, and the command reads it all.

#include "sampling/store.hpp"
#include "tools/profile/collector.hpp"
#include "tools/profile/print.hpp"
#include "tools/profile/shortfalls.hpp"

using namespace unspool;
using namespace unspool::sampling;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::vector<uint64_t> words(min_store_size / word_size);
  const std::span memory(reinterpret_cast<uint8_t*>(words.data()), min_store_size);
  StoreHeader& header = format_store(memory.data(), memory.size());
  size = std::min<size_t>(size, 16384);
  std::copy_n(data, size, memory.begin() + sizeof header);
  constexpr RecordId first = sizeof header / word_size;
  static_assert(first == 16910, "seeds/store has this number too");
  for (RecordId record = 0; record < size / word_size; ++record) {
    header.buckets[record] = first + record;
    // So that no real process is looked at.
    auto* head = reinterpret_cast<RecordHead*>(&words[first + record]);
    if (head->kind == RecordKind::module) reinterpret_cast<ModuleRecord*>(head + 1)->process = 0;
    if (head->kind == RecordKind::generated)
      reinterpret_cast<GeneratedRecord*>(head + 1)->process = 0;
  }
  header.latest_news = first;
  header.used = sizeof header + align_up(size, word_size) + sizeof(ModuleRecord);

  Store store;
  store.open(to_address(memory.data()), [](Address, uint64_t) { return Address{0}; });
  const PackedFrame frames[] = {PackedFrame(first), {}};
  store.count(store.keep(ThreadRecord{first}), frames, 1);

  tools::StoreReader reader(memory);
  tools::DebugFiles files({}, [](const std::string&) {}, resolve::ValueLevel::none);
  tools::Profile profile;
  profile.period = 1;
  tools::Collector collector(reader, 0, files, profile);
  collector.follow_news();
  collector.add_stacks();
  add_shortfalls(reader, {}, profile);
  const tools::CallTree tree(profile);
  FixedString<4096> out;
  print_folded(out, tree);
  print_flame_graph(out, profile, tree);
  print_top_functions(out, profile, tree);
  if (tools::can_print_pprof()) print_pprof(out, profile);
  return 0;
}
