#pragma once

#include <atomic>
#include <cstdint>

#include "base/address.hpp"
#include "elf/build_id.hpp"
#include "unwind/trace.hpp"

// The layout of a *store*: the memory in which the processes of `unspool profile` count their
// stacks, and from which the command reads them. It is a header and then records, which are added
// and never moved. Both sides are of one build, and nothing saves it, so it may change freely.

namespace unspool::sampling {

/// Tells a process where the store is: "INODE:PATH".
inline constexpr const char* store_variable = "UNSPOOL_PROFILE";

/// A record's offset, in words. 0 is none.
using RecordId = uint32_t;
inline constexpr uint64_t word_size = 8;

inline constexpr uint64_t max_store_size = uint64_t{128} << 20;
/// What a process maps at first.
inline constexpr uint64_t min_store_size = uint64_t{256} << 10;

/// Counts of what the stacks do not show.
template <class Number>
struct Tallies {
  Number processes;
  Number threads;
  Number threads_without_timer;
  /// One that is taken late stands for several samples.
  Number stacks_taken;
  /// The CPU time that those have cost, in nanoseconds.
  Number own_time;
  /// These three count samples.
  Number lost;
  Number shortened;
  Number without_interpreted_calls;
};

struct StoreHeader {
  static constexpr uint64_t expected_magic = 0x31'6c'6f'6f'70'73'6e'75;
  static constexpr size_t bucket_count = size_t{1} << 15;

  uint64_t magic;
  uint64_t size;
  /// In nanoseconds: a thread's CPU time for each sample, and how often the kernel looks at that.
  uint64_t period;
  uint64_t tick;
  /// Set once nobody is going to read any more samples.
  std::atomic<bool> is_closed;
  /// The list of records that the reader should look at while their process still lives.
  std::atomic<RecordId> latest_news;
  std::atomic<uint64_t> used;
  Tallies<std::atomic<uint64_t>> tallies;
  /// The IDs of the latest processes, in a ring.
  std::atomic<int> process_ids[1024];
  /// Each is a list of the records whose keys lead here.
  std::atomic<RecordId> buckets[bucket_count];
};

enum class RecordKind : uint16_t { module = 1, generated, interpreted, thread, frames, note };

/// Starts a record. The fields of its kind follow, and then their *tail*.
struct RecordHead {
  /// A hash of all that makes the record what it is.
  uint64_t key;
  RecordId next_in_bucket;
  RecordKind kind;
  /// Of the fields and the tail.
  uint16_t size;
};

/// A program, or a library of one. The tail is its path.
struct ModuleRecord {
  static constexpr RecordKind kind = RecordKind::module;

  RecordId earlier_news;
  /// 0 in the program itself.
  RecordId program;
  /// These three are of the first process that had it.
  int process;
  uint64_t bias;
  AddressRange range;
  /// The file's `process::stamp_of`, if it has no build ID.
  uint64_t stamp;
  uint8_t may_be_closed;
  uint8_t build_id_size;
  uint8_t build_id[elf::BuildId::max_size];
};

/// An address that is in no module.
struct GeneratedRecord {
  static constexpr RecordKind kind = RecordKind::generated;
  using Code = std::array<uint8_t, 16>;

  RecordId earlier_news;
  int process;
  /// To be looked up as it is.
  Address address;
  /// The aligned bytes that hold the address, which tell it from code that takes its place later.
  Code code;
};

/// A call in an interpreted language. The tail is its function and then its file.
struct InterpretedRecord {
  static constexpr RecordKind kind = RecordKind::interpreted;

  uint32_t line;
  uint32_t function_size;
};

/// The root of the stacks that have these things in common.
struct ThreadRecord {
  static constexpr RecordKind kind = RecordKind::thread;

  RecordId program;
  uint32_t stop_reason;
  char name[16];
};

/// Up to `max_frames` frames that follow those of a parent. The tail has them, outermost first.
struct FramesRecord {
  static constexpr RecordKind kind = RecordKind::frames;
  static constexpr size_t max_frames = 8;

  /// Of the stack that ends here. Changed atomically.
  uint64_t samples;
  /// A thread, or more frames.
  uint64_t parent;
};

/// Why something has no samples, or lacks frames.
enum class Obstacle : uint32_t {
  static_program,
  privileged_program,
  foreign_program,
  cleared_environment,
  out_of_reach,
  valgrind,
  unknown_interpreter,
};

/// The tail is the name of a program, or for an interpreter a message.
struct NoteRecord {
  static constexpr RecordKind kind = RecordKind::note;

  Obstacle obstacle;
};

/// A frame in one word, which is the same in every process that runs that code.
class PackedFrame {
 public:
  static constexpr unsigned offset_bits = 36;

  /// A *gap*: frames that have been left out.
  PackedFrame() = default;
  /// In a module, the entry's address is the file's. In other records it is 0.
  explicit PackedFrame(RecordId record, const unwind::TraceEntry& entry = {})
      : bits_(uint64_t{record} << (offset_bits + 3) |
              uint64_t{static_cast<uint8_t>(entry.address.kind)} << (offset_bits + 1) |
              (entry.guessed ? offset_limit : 0) | entry.address.value) {}

  static constexpr bool can_hold(FileAddress address) { return address < offset_limit; }

  uint64_t bits() const { return bits_; }
  /// 0 for a gap.
  RecordId record() const { return static_cast<RecordId>(bits_ >> (offset_bits + 3)); }
  unwind::TraceEntry entry() const {
    const auto kind = static_cast<unwind::AddressKind>(bits_ >> (offset_bits + 1) & 3);
    return {{bits_ % offset_limit, kind}, (bits_ & offset_limit) != 0};
  }

 private:
  static constexpr uint64_t offset_limit = uint64_t{1} << offset_bits;

  uint64_t bits_;
};

static_assert(max_store_size / word_size <= uint64_t{1} << (64 - PackedFrame::offset_bits - 3));

}  // namespace unspool::sampling
