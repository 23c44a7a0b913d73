#include "crash/annotations.hpp"

#include <cerrno>

#include "base/arena.hpp"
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

/// Text that is not empty, as whole words and a last one that zeros fill.
class Words {
 public:
  explicit Words(std::string_view text) : text_(text), whole_count_((text.size() - 1) / 8) {
    if (text.size() >= 8) {
      last_ = load<uint64_t>(text.data() + text.size() - 8) >> (0 - text.size()) % 8 * 8;
      return;
    }
    for (size_t index = text.size(); index-- > 0;)
      last_ = last_ << 8 | static_cast<uint8_t>(text[index]);
  }

  size_t size() const { return text_.size(); }
  /// An index of `hints`.
  size_t hash() const {
    static_assert(AnnotationTable::slot_count == 32);
    return (last_ + (whole_count_ != 0 ? whole(0) : 0)) * 0x9e3779b97f4a7c15 >> 59;
  }

  bool are_in(const std::atomic<uint64_t>* words) const {
    for (size_t index = 0; index < whole_count_; ++index) {
      if (words[index].load(relaxed) != whole(index)) return false;
    }
    return words[whole_count_].load(relaxed) == last_;
  }

  /// A reader who sees a new word then also sees that the slot is busy.
  void store_in(std::atomic<uint64_t>* words) const {
#pragma GCC unroll 4
    for (size_t index = 0; index < whole_count_; ++index) words[index].store(whole(index), release);
    words[whole_count_].store(last_, release);
  }

 private:
  uint64_t whole(size_t index) const { return load<uint64_t>(text_.data() + 8 * index); }

  std::string_view text_;
  size_t whole_count_;
  uint64_t last_ = 0;
};

/// One slot, as it was when it was looked at.
class Slot {
 public:
  Slot(AnnotationTable& table, size_t index)
      : word_(&table.states[index]), texts_(&table.slots[index]), state_{word_->load(acquire)} {}

  /// Slots are taken in order, so none after such a one has been used either.
  bool is_unused() const { return state_.version() == 0; }
  bool is_free() const { return state_.key_size() == 0 && !state_.is_busy(); }

  bool has_key(const Words& key) const {
    return state_.key_size() == key.size() && key.are_in(texts_->key);
  }

  /// False if the slot has changed since. A change of the same key that is under way counts as
  /// having come just after ours, which then need not be made.
  [[gnu::always_inline]] bool write(const Words& key, std::string_view value) {
    if (state_.is_busy()) return true;
    if (!change_to(SlotState::of(state_.version() + 1, state_.key_size(), 0))) return false;
    if (state_.key_size() == 0) key.store_in(texts_->key);
    if (!value.empty()) Words(value).store_in(texts_->value);
    word_->store(SlotState::of(next_version(), key.size(), value.size()).word, release);
    return true;
  }

  /// Gives way to any other change, as `write` does.
  void clear() {
    if (state_.key_size() != 0 && !state_.is_busy()) change_to(SlotState::of(next_version(), 0, 0));
  }

  /// For a slot whose writer is gone.
  void clear_if_busy() {
    if (state_.is_busy()) change_to(SlotState::of(state_.version() + 1, 0, 0));
  }

 private:
  uint32_t next_version() const { return std::max(state_.version() + 2, 2U); }

  bool change_to(SlotState next) {
    uint64_t expected = state_.word;
    return word_->compare_exchange_strong(expected, next.word, acquire);
  }

  std::atomic<uint64_t>* word_;
  AnnotationSlot* texts_;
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

/// `slot_count` if there is none.
template <class Predicate>
size_t first_slot(AnnotationTable& table, const Predicate& is_wanted) {
  for (size_t index = 0; index < AnnotationTable::slot_count; ++index) {
    const Slot slot(table, index);
    if (is_wanted(slot)) return index;
    if (slot.is_unused()) break;
  }
  return AnnotationTable::slot_count;
}

/// Two threads that add one key at once each take a slot. At least one of them sees both here.
void clear_duplicates(AnnotationTable& table, const Words& key) {
  // This orders the two, as a fence would; ThreadSanitizer knows none.
  table.thread.fetch_add(0, acq_rel);
  bool has_seen = false;
  for_each_used_slot(&table, [&](Slot& slot) {
    if (slot.has_key(key) && std::exchange(has_seen, true)) slot.clear();
  });
}

int search_and_set(AnnotationTable& table, const Words& key, std::string_view value) {
  constexpr size_t none = AnnotationTable::slot_count;
  for (;;) {
    size_t index = first_slot(table, [&](const Slot& one) { return one.has_key(key); });
    if (index == none) index = first_slot(table, [](const Slot& one) { return one.is_free(); });
    if (index == none) return ENOSPC;
    Slot slot(table, index);
    const bool is_new = slot.is_free();
    if ((!is_new && !slot.has_key(key)) || !slot.write(key, value)) continue;
    table.hints[key.hash()].store(static_cast<uint8_t>(index), relaxed);
    if (is_new && &table == &process_table) clear_duplicates(table, key);
    return 0;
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

bool is_valid(std::string_view key) {
  return !key.empty() && key.size() <= AnnotationSlot::max_key_size;
}

template <class Visit>
void for_each_slot_of(AnnotationScope scope, std::string_view key, const Visit& visit) {
  if (!is_valid(key)) return;
  for_each_used_slot(table_of(scope), [&, words = Words(key)](Slot& slot) {
    if (slot.has_key(words)) visit(slot);
  });
}

AnnotationTable* make_table(AnnotationScope scope) {
  if (scope == AnnotationScope::process) return root.process = &process_table;
  const std::optional<pthread_key_t> key = end_of_thread.get();
  if (!key || pthread_setspecific(*key, &root) != 0) return nullptr;
  return thread_table = take_table(noted_thread_id());
}

[[gnu::noinline]] int set_cut(AnnotationScope scope, std::string_view key, std::string_view value) {
  FixedString<AnnotationSlot::max_value_size + 1> cut;
  cut.text(value);
  cut.mark_if_cut();
  return set_annotation(scope, key, cut.view());
}

/// Apart, so that the usual case saves no registers.
[[gnu::noinline]] int set_without_hint(AnnotationScope scope, std::string_view key,
                                       std::string_view value) {
  AnnotationTable* table = table_of(scope);
  if (table == nullptr) table = make_table(scope);
  return table != nullptr ? search_and_set(*table, Words(key), value) : ENOMEM;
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

int set_annotation(AnnotationScope scope, std::string_view key, std::string_view value) {
  if (!is_valid(key)) return EINVAL;
  if (value.size() > AnnotationSlot::max_value_size) return set_cut(scope, key, value);
  if (AnnotationTable* table = table_of(scope)) {
    const Words words(key);
    Slot likely(*table, table->hints[words.hash()].load(relaxed) % AnnotationTable::slot_count);
    if (likely.has_key(words) && likely.write(words, value)) return 0;
  }
  return set_without_hint(scope, key, value);
}

bool has_annotation(AnnotationScope scope, std::string_view key) {
  bool is_found = false;
  for_each_slot_of(scope, key, [&](Slot&) { is_found = true; });
  return is_found;
}

void clear_annotation(AnnotationScope scope, std::string_view key) {
  for_each_slot_of(scope, key, [](Slot& slot) { slot.clear(); });
}

void clear_annotations(AnnotationScope scope) {
  for_each_used_slot(table_of(scope), [](Slot& slot) { slot.clear(); });
}

Address own_annotation_root() { return to_address(&root); }

}  // namespace unspool::crash
