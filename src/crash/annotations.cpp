#include "crash/annotations.hpp"

#include <bit>
#include <cerrno>

#include "base/arena.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/writer.hpp"
#include "crash/fork_handler.hpp"
#include "crash/signals.hpp"
#include "crash/thread_key.hpp"
#include "process/annotation_tables.hpp"

namespace unspool::crash {

/// Among the data, since a compressed core is quicker to give that than the zeroed memory after it.
[[gnu::used, gnu::section(".data"), gnu::visibility("hidden")]] constinit process::AnnotationRoot
    root asm("unspool_annotation_root"){};

static_assert(sizeof UNSPOOL_NOTE_OWNER == 8 && process::AnnotationRoot::note_type == 1);
asm(".pushsection .note.unspool, \"a\", %note\n"
    ".balign 4\n"
    ".long 8, 4, 1\n"
    ".asciz \"" UNSPOOL_NOTE_OWNER
    "\"\n"
    ".long unspool_annotation_root - .\n"
    ".popsection");

namespace {

using process::AnnotationSlot;
using process::AnnotationTable;
using process::SlotState;
using enum std::memory_order;

constinit AnnotationTable process_table{};
constinit thread_local AnnotationTable* thread_table [[gnu::tls_model("initial-exec")]] = nullptr;
constinit Arena thread_tables;
/// Spares a new thread the search when no table is free.
std::atomic<size_t> free_count;

/// The word of the text that starts at `offset`, with zeros past the end.
uint64_t word_of(std::string_view text, size_t offset) {
  const size_t left = text.size() - offset;
  if (left >= 8) return load<uint64_t>(text.data() + offset);
  if (text.size() >= 8) return load<uint64_t>(text.data() + text.size() - 8) >> (64 - 8 * left);
  uint64_t word = 0;
  for (size_t index = left; index-- > 0;) word = word << 8 | static_cast<uint8_t>(text[index]);
  return word;
}

void store_text(std::atomic<uint64_t>* words, std::string_view text) {
  for (size_t offset = 0; offset < text.size(); offset += 8)
    words[offset / 8].store(word_of(text, offset), relaxed);
}

/// One slot, as it was when it was looked at.
class Slot {
 public:
  Slot(AnnotationTable& table, size_t index)
      : word_(table.states[index]),
        texts_(table.slots[index]),
        state_(std::bit_cast<SlotState>(word_.load(acquire))) {}

  /// Slots are taken in order, so none after such a one has been used either.
  bool is_unused() const { return state_.version == 0; }
  bool is_free() const { return state_.key_size == 0 && !state_.is_busy(); }

  bool has_key(std::string_view key) const {
    if (state_.key_size != key.size()) return false;
    for (size_t offset = 0; offset < key.size(); offset += 8) {
      if (texts_.key[offset / 8].load(relaxed) != word_of(key, offset)) return false;
    }
    return true;
  }

  /// False if the slot has changed since. A change of the same key that is under way counts as
  /// having come just after ours, which then need not be made.
  bool write(std::string_view key, std::string_view value) {
    if (state_.is_busy()) return true;
    if (!change_to({state_.version + 1, state_.key_size, 0})) return false;
    std::atomic_thread_fence(release);
    if (state_.key_size == 0) store_text(texts_.key, key);
    store_text(texts_.value, value);
    const SlotState written{next_version(), static_cast<uint16_t>(key.size()),
                            static_cast<uint16_t>(value.size())};
    word_.store(std::bit_cast<uint64_t>(written), release);
    return true;
  }

  /// Gives way to any other change, as `write` does.
  void clear() {
    if (state_.key_size != 0 && !state_.is_busy()) change_to({next_version(), 0, 0});
  }

  /// For a slot whose writer is gone.
  void clear_if_busy() {
    if (state_.is_busy()) change_to({state_.version + 1, 0, 0});
  }

 private:
  uint32_t next_version() const { return std::max(state_.version + 2, 2U); }

  bool change_to(SlotState next) {
    auto expected = std::bit_cast<uint64_t>(state_);
    return word_.compare_exchange_strong(expected, std::bit_cast<uint64_t>(next), acquire);
  }

  std::atomic<uint64_t>& word_;
  AnnotationSlot& texts_;
  SlotState state_;
};

/// `table` may be null.
template <class Visit>
void for_each_used_slot(AnnotationTable* table, const Visit& visit) {
  for (size_t index = 0; table != nullptr && index < AnnotationTable::slot_count; ++index) {
    Slot slot(*table, index);
    if (slot.is_unused()) return;
    visit(slot);
  }
}

bool set_in(AnnotationTable& table, std::string_view key, std::string_view value) {
  constexpr size_t none = AnnotationTable::slot_count;
  for (;;) {
    size_t chosen = none;
    for (size_t index = 0; index < AnnotationTable::slot_count; ++index) {
      const Slot slot(table, index);
      const bool has_key = slot.has_key(key);
      if (has_key || (chosen == none && slot.is_free())) chosen = index;
      if (has_key || slot.is_unused()) break;
    }
    if (chosen == none) return false;
    if (Slot slot(table, chosen); (slot.is_free() || slot.has_key(key)) && slot.write(key, value))
      return true;
  }
}

void give_back(AnnotationTable& table) {
  for (std::atomic<uint64_t>& state : table.states) state.store(0, relaxed);
  ++free_count;
  table.thread.store(0, release);
}

constinit ThreadKey end_of_thread([](void*) {
  if (AnnotationTable* table = std::exchange(thread_table, nullptr)) give_back(*table);
});

AnnotationTable* take_table(int thread) {
  for (AnnotationTable* table = root.threads; table != nullptr && free_count != 0;
       table = table->next) {
    if (int64_t free = 0;
        table->thread == 0 && table->thread.compare_exchange_strong(free, thread)) {
      --free_count;
      return table;
    }
  }
  // Its memory is zero already, and most of it will never be touched.
  auto* table = static_cast<AnnotationTable*>(thread_tables.allocate(sizeof(AnnotationTable)));
  if (table == nullptr) return nullptr;
  table->thread = thread;
  table->next = root.threads;
  while (!root.threads.compare_exchange_weak(table->next, table)) continue;
  return table;
}

AnnotationTable* table_of(AnnotationScope scope) {
  return scope == AnnotationScope::process ? root.process.load(acquire) : thread_table;
}

[[gnu::noinline]] AnnotationTable* make_table(AnnotationScope scope) {
  if (scope == AnnotationScope::process) return root.process = &process_table;
  const std::optional<pthread_key_t> key = end_of_thread.get();
  if (!key || pthread_setspecific(*key, &root) != 0) return nullptr;
  return thread_table = take_table(noted_thread_id());
}

[[gnu::noinline]] Status set_cut(AnnotationScope scope, std::string_view key,
                                 std::string_view value) {
  FixedString<AnnotationSlot::max_value_size + 1> cut;
  cut.text(value);
  cut.mark_if_cut();
  return set_annotation(scope, key, cut.view());
}

/// Only the calling thread lives on, under a new ID.
void after_fork() {
  for_each_used_slot(root.process, [](Slot& slot) { slot.clear_if_busy(); });
  for (AnnotationTable* table = root.threads; table != nullptr; table = table->next) {
    if (table == thread_table) {
      table->thread = noted_thread_id();
    } else if (table->thread != 0) {
      give_back(*table);
    }
  }
}

[[gnu::constructor]] void watch_forks() { call_in_forked_child(after_fork); }
[[gnu::destructor]] void before_unloading() { end_of_thread.remove(); }

}  // namespace

Status set_annotation(AnnotationScope scope, std::string_view key, std::string_view value) {
  if (key.empty() || key.size() > AnnotationSlot::max_key_size) return sys::error_from(-EINVAL);
  if (value.size() > AnnotationSlot::max_value_size) return set_cut(scope, key, value);
  AnnotationTable* table = table_of(scope);
  if (table == nullptr) table = make_table(scope);
  if (table == nullptr) return sys::error_from(-ENOMEM);
  return set_in(*table, key, value) ? Status() : sys::error_from(-ENOSPC);
}

bool has_annotation(AnnotationScope scope, std::string_view key) {
  bool is_found = false;
  for_each_used_slot(table_of(scope), [&](Slot& slot) { is_found |= slot.has_key(key); });
  return is_found;
}

void clear_annotation(AnnotationScope scope, std::string_view key) {
  for_each_used_slot(table_of(scope), [key](Slot& slot) {
    if (slot.has_key(key)) slot.clear();
  });
}

void clear_annotations(AnnotationScope scope) {
  for_each_used_slot(table_of(scope), [](Slot& slot) { slot.clear(); });
}

Address own_annotation_root() { return to_address(&root); }

}  // namespace unspool::crash
