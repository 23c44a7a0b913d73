#pragma once

#include "base/page_vector.hpp"
#include "dwarf/cfi_index.hpp"
#include "process/local/local_memory.hpp"

// Call frame information that no file holds for us, read from a process's memory. Everything here
// is as thread-safe and signal-safe as that memory.

namespace unspool::unwind {

inline constexpr Error unreadable_tables{ErrorKind::unreadable,
                                         "the unwind information cannot be read"};

/// Reads a plain value.
template <class T>
Result<T> read_value(process::Memory& memory, Address address) {
  T value;
  if (memory.read_into(address, value)) return value;
  return unreadable_tables;
}

/// Reads records in the format of .eh_frame.
class RecordReader {
 public:
  static constexpr size_t max_record_size = size_t{16} << 20;

  process::Memory& memory() const { return memory_; }

  /// Parses the FDE at `address`, with its CIE. The bytes that the result borrows are valid until
  /// the next call.
  Result<dwarf::Fde> fde_at(Address address);
  Result<dwarf::EntryHeader> header_at(Address address) const;

 protected:
  explicit RecordReader(process::Memory& memory) : memory_(memory) {}
  ~RecordReader() = default;

 private:
  /// Gives the bytes of a record, which last until the next of its kind is asked for.
  virtual Result<Bytes> hold(Address address, size_t size, bool is_cie) = 0;

  process::Memory& memory_;
};

/// A reader for this process. It leaves the records where they are, so that they outlive the
/// reader.
class LocalRecords final : public RecordReader {
 public:
  explicit LocalRecords(process::LocalMemory& local) : RecordReader(local), local_(local) {}

 private:
  Result<Bytes> hold(Address address, size_t size, bool is_cie) override;

  process::LocalMemory& local_;
};

/// A reader for any process. It copies each record into a buffer of its own.
class CopiedRecords final : public RecordReader {
 public:
  explicit CopiedRecords(process::Memory& source) : RecordReader(source) {}

 private:
  Result<Bytes> hold(Address address, size_t size, bool is_cie) override;

  struct Buffer {
    uint8_t small[256];
    PageVector<uint8_t> large;
  };

  Buffer cie_;
  Buffer fde_;
};

/// An FDE, and where its record lies.
struct PlacedFde {
  Address address;
  dwarf::Fde fde;
};

/// Finds the FDE for an address, by a sorted table like that of .eh_frame_hdr.
struct SearchTable {
  struct Entry {
    int32_t start;
    int32_t fde;
  };

  /// The table of the .eh_frame_hdr at `header`.
  static Result<SearchTable> from_header(process::Memory& memory, Address header);

  /// The FDE that covers `pc`, or `dwarf::no_fde`. The table itself lies in `table_memory`.
  Result<PlacedFde> find(process::Memory& table_memory, RecordReader& records, Address pc) const;

  Address entries = 0;
  uint64_t count = 0;
  /// What an entry's two offsets are counted from.
  Address start_base = 0;
  Address fde_base = 0;
};

}  // namespace unspool::unwind
