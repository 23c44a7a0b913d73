#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

// How a process keeps its annotations. A report reads this from the process's memory, perhaps with
// another release of unspool, so a change of layout needs a new `note_type`.

/// The owner of the ELF note that leads to an `AnnotationRoot`. A core has a module's notes even if
/// the file is lost.
#define UNSPOOL_NOTE_OWNER "unspool"

namespace unspool::process {

/// What is in a slot, as one word.
struct SlotState {
  uint64_t word = 0;

  static SlotState of(uint32_t version, uint64_t key_size, uint64_t value_size) {
    return {version | key_size << 32 | value_size << 48};
  }

  /// Odd while the slot is written, and 0 until it has been.
  uint32_t version() const { return static_cast<uint32_t>(word); }
  bool is_busy() const { return version() % 2 != 0; }
  /// 0 if the slot is free.
  size_t key_size() const { return word >> 32 & 0xffff; }
  size_t value_size() const { return word >> 48; }
};

/// The texts are in words, so that one thread may read while another writes. Zeros fill the last.
struct AnnotationSlot {
  static constexpr size_t max_key_size = 64;
  static constexpr size_t max_value_size = 256;

  std::atomic<uint64_t> key[max_key_size / 8];
  std::atomic<uint64_t> value[max_value_size / 8];
};

/// The annotations of a process or of one thread. Two slots may have one key for a moment.
struct AnnotationTable {
  static constexpr size_t slot_count = 32;

  /// The next thread's table. They are reused, and never unlinked.
  AnnotationTable* next;
  /// The ID that its thread has in its own PID namespace; 0 if it has no thread.
  std::atomic<int64_t> thread;
  /// For writers, by a hash of a key: the slot in which that was last found.
  std::atomic<uint8_t> hints[slot_count];
  /// Each is a `SlotState`.
  std::atomic<uint64_t> states[slot_count];
  AnnotationSlot slots[slot_count];
};

struct AnnotationRoot {
  /// The note holds the distance from its contents to the root, in 32 bits.
  static constexpr uint32_t note_type = 1;

  /// Both are null until they are first used.
  std::atomic<AnnotationTable*> process;
  std::atomic<AnnotationTable*> threads;
};

}  // namespace unspool::process
