// Taking note of code that is made at run time.

#include <dlfcn.h>

#include <bit>

#include "base/arena.hpp"
#include "compat/libunwind/abi.hpp"
#include "compat/libunwind/writer_lock.hpp"
#include "process/process.hpp"
#include "unwind/jit/code_registry.hpp"
#include "unwind/jit/frame_section.hpp"

using namespace unspool;
using libunwind::WriterLock;
using unwind::Registration;
using unwind::SearchTable;

namespace {

[[gnu::section(UNSPOOL_REGISTRY_SECTION)]] constinit unwind::CodeRegistry registry;

/// A section that was given to __register_frame, followed by its search table. Its memory is
/// reused but never unmapped, since a walk may be reading it.
struct Section {
  Registration registration;
  /// In its bucket, or among the spare ones.
  Section* next;
  unsigned size_class;
};

constinit Arena arena;
constinit Section* buckets[1024];
/// By the number of bits in the count of entries.
constinit Section* spare[33];

Section*& bucket_of(Address start) {
  return buckets[(start >> 4 ^ start >> 14) % std::size(buckets)];
}

void add_section(Address start) {
  process::LocalMemory memory;
  unwind::LocalRecords records(memory);
  const unwind::SectionSummary summary = unwind::summarize_section(records, start);
  if (summary.fde_count == 0 || summary.code.size() > INT32_MAX) return;

  const WriterLock lock;
  const auto size_class = static_cast<unsigned>(std::bit_width(summary.fde_count));
  Section* section = spare[size_class];
  if (section != nullptr) {
    spare[size_class] = section->next;
  } else {
    section = static_cast<Section*>(
        arena.allocate(sizeof(Section) + (sizeof(SearchTable::Entry) << size_class)));
    if (section == nullptr) return;
  }
  auto* table = reinterpret_cast<SearchTable::Entry*>(section + 1);
  unwind::index_section(records, start, summary, {table, summary.fde_count});
  section->registration = {.range = summary.code,
                           .format = Registration::Format::start_relative_table,
                           .table = {start, summary.fde_count, to_address(table)}};
  section->size_class = size_class;
  section->next = std::exchange(bucket_of(start), section);
  registry.add(section->registration);
}

void remove_section(Address start) {
  const WriterLock lock;
  for (Section** link = &bucket_of(start); *link != nullptr; link = &(*link)->next) {
    Section* section = *link;
    if (section->registration.table.base != start) continue;
    registry.remove(section->registration);
    *link = section->next;
    section->next = std::exchange(spare[section->size_class], section);
    return;
  }
}

/// Exceptions still need the C++ run time to hear of the code.
void pass_on(const char* name, void* section) {
  void* next = dlsym(RTLD_NEXT, name);
  // The plugin that loaded us may have libgcc ahead of us, while the one that calls has not.
  if (next == nullptr) {
    if (void* libgcc = dlopen("libgcc_s.so.1", RTLD_LAZY)) next = dlsym(libgcc, name);
  }
  if (next != nullptr) reinterpret_cast<void (*)(void*)>(next)(section);
}

}  // namespace

void _U_dyn_register(unw_dyn_info_t* info) {
  const WriterLock lock;
  registry.add(*reinterpret_cast<Registration*>(info));
}

void _U_dyn_cancel(unw_dyn_info_t* info) {
  const WriterLock lock;
  registry.remove(*reinterpret_cast<Registration*>(info));
}

unw_word_t _U_dyn_info_list_addr() { return to_address(&registry.list()); }

// libgcc's own record of these can only be searched under its lock, so we keep a second one.

extern "C" [[gnu::visibility("default")]] void __register_frame(void* section) {
  pass_on("__register_frame", section);
  add_section(to_address(section));
}

extern "C" [[gnu::visibility("default")]] void __deregister_frame(void* section) {
  remove_section(to_address(section));
  pass_on("__deregister_frame", section);
}
