#pragma once

#include "process/core/core_memory.hpp"
#include "process/core/core_notes.hpp"
#include "process/module_set.hpp"

namespace unspool::process {

/// A core dump of either architecture, plain or compressed with zstd. As a `Memory` it gives what
/// was dumped, and else the code and constants in the modules' files. It is large (64 KiB), and
/// holds one descriptor. For one thread at a time.
class CoreFile final : public Memory {
 public:
  explicit CoreFile(const FileSources& sources = {}) : modules_(dumped_, sources) {}

  /// To be called once, before anything else. `program` replaces the path that the core records
  /// for the program; it is refused as any file is if it has another build ID.
  Status open(const char* path, const char* program = nullptr);

  const arch::Architecture& architecture() const { return *architecture_; }
  /// The process ID, threads (at least one) and signal.
  const CoreNotes& notes() const { return notes_; }
  ModuleSet& modules() { return modules_; }
  CoreMemory& dumped() { return dumped_; }
  /// For `Walker::code_mask`.
  uint64_t code_mask() const {
    return notes_.signature_mask ? ~*notes_.signature_mask : architecture_->default_code_mask;
  }
  bool truncated() const { return truncated_; }
  Status damage() const { return stream_.damage(); }
  /// As in `CoreStream`.
  bool is_compressed() const { return stream_.is_compressed(); }
  bool gather() { return stream_.gather(); }

  [[nodiscard]] bool read(Address address, std::span<uint8_t> out) override;

 private:
  /// These return the size that the file should have.
  Result<uint64_t> read_headers();
  Result<uint64_t> read_segments(Bytes table);
  void announce_reads();

  ScopedArena arena_;
  CoreStream stream_;
  CoreMemory dumped_{stream_};
  ModuleSet modules_;
  CoreNotes notes_;
  const arch::Architecture* architecture_ = nullptr;
  bool truncated_ = false;
};

}  // namespace unspool::process
