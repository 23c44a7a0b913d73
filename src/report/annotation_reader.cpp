#include "report/annotation_reader.hpp"

#include <algorithm>

#include "base/loop_check.hpp"
#include "process/annotation_tables.hpp"
#include "process/image_in_memory.hpp"

namespace unspool::report {
namespace {

using process::AnnotationRoot;
using process::AnnotationSlot;
using process::AnnotationTable;

/// A plain copy of the start of an `AnnotationTable`.
struct TableHead {
  Address next;
  int64_t thread;
  uint8_t hints[AnnotationTable::slot_count];
  process::SlotState states[AnnotationTable::slot_count];
};
static_assert(sizeof(TableHead) == offsetof(AnnotationTable, slots));

struct SlotTexts {
  char key[AnnotationSlot::max_key_size];
  char value[AnnotationSlot::max_value_size];
};
static_assert(sizeof(SlotTexts) == sizeof(AnnotationSlot));

}  // namespace

/// The memory is the process's own, so that no file is opened for this, and is read anew each time.
template <class T>
bool AnnotationReader::fetch(Address address, T& value) {
  const std::span<uint8_t> bytes(reinterpret_cast<uint8_t*>(&value), sizeof value);
  return address != 0 && process_.modules().memory().fetch(address, bytes) == sizeof value;
}

void AnnotationReader::find_roots() {
  root_count_ = 0;
  for (const process::Module& module : process_.modules().modules()) find_root_in(module);
}

void AnnotationReader::find_root_in(const process::Module& module) {
  process::Memory& memory = process_.modules().memory();
  const process::HeaderPage page(memory, module.range.start);
  const elf::Image headers = page.parse().value_or({});
  for (size_t index = 0; index < headers.segment_count(); ++index) {
    const elf::Segment segment = headers.segment(index);
    if (!segment.holds_notes()) continue;
    const Address start = module.bias + segment.address;
    uint8_t buffer[2048];
    const size_t size = memory.fetch(start, {buffer, std::min(segment.file_size, sizeof buffer)});
    // mold puts notes of both alignments in one segment. The larger needs no padding of its own.
    const Bytes note = elf::NoteReader({buffer, size}, std::endian::little, 4)
                           .find(AnnotationRoot::note_type, UNSPOOL_NOTE_OWNER);
    if (note.size() != sizeof(int32_t)) continue;
    add_root(start + static_cast<uint64_t>(note.data() - buffer + load<int32_t>(note.data())));
  }
}

void AnnotationReader::add_root(Address root) {
  if (root_count_ < max_roots &&
      std::ranges::count(std::span(roots_).first(root_count_), root) == 0)
    roots_[root_count_++] = root;
}

void AnnotationReader::find_threads() {
  tables_.clear();
  size_t count = 0;
  for (const Address root : std::span(roots_).first(root_count_)) {
    Address table = 0;
    if (!fetch(root + offsetof(AnnotationRoot, threads), table)) continue;
    LoopCheck check;
    for (TableHead head{}; ++count < max_tables && check.pass(table) && fetch(table, head);
         table = head.next) {
      if (head.thread != 0 && !tables_.push_back({head.thread, table})) break;
    }
  }
  std::ranges::sort(tables_, {}, &Table::thread);
}

Annotations AnnotationReader::of_thread(int id, Arena& arena) {
  const Table* first = std::ranges::lower_bound(tables_, id, {}, &Table::thread);
  for (const Table* table = first;
       table != tables_.end() && table->thread == id && table < first + root_count_; ++table) {
    read_table(*table, arena);
  }
  return take_found(arena);
}

Annotations AnnotationReader::of_process(Arena& arena, Annotations defaults) {
  for (const Address root : std::span(roots_).first(root_count_)) {
    if (Address table = 0; fetch(root + offsetof(AnnotationRoot, process), table))
      read_table({0, table}, arena);
  }
  for (const Annotation& annotation : defaults) add(annotation);
  return take_found(arena);
}

void AnnotationReader::read_all(Builder& builder) {
  find_threads();
  builder.facts().annotations = of_process(builder.arena());
  for (Thread& thread : builder.threads())
    thread.annotations = of_thread(thread.id, builder.arena());
}

void AnnotationReader::read_table(const Table& table, Arena& arena) {
  TableHead head{};
  if (!fetch(table.address, head) || head.thread != table.thread) return;
  for (size_t index = 0; index < AnnotationTable::slot_count; ++index) {
    const process::SlotState state = head.states[index];
    SlotTexts texts;
    process::SlotState after{};
    if (state.key_size() == 0 || state.is_busy() || state.key_size() > sizeof texts.key ||
        state.value_size() > sizeof texts.value ||
        !fetch(table.address + sizeof head + index * sizeof texts, texts) ||
        !fetch(table.address + offsetof(TableHead, states) + index * sizeof after, after) ||
        after.word != state.word) {
      continue;
    }
    const Result<std::string_view> key = arena.copy(std::string_view(texts.key, state.key_size()));
    const Result<std::string_view> value =
        arena.copy(std::string_view(texts.value, state.value_size()));
    if (key && value) add({*key, *value});
  }
}

void AnnotationReader::add(const Annotation& annotation) {
  if (std::ranges::count(found_, annotation.key, &Annotation::key) == 0)
    static_cast<void>(found_.push_back(annotation));
}

Annotations AnnotationReader::take_found(Arena& arena) {
  if (found_.empty()) return {};
  // The order of the slots is chance.
  std::ranges::sort(found_, {}, &Annotation::key);
  const Annotations copy = arena.copy(found_.span()).value_or({});
  found_.clear();
  return copy;
}

}  // namespace unspool::report
