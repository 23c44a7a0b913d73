#pragma once

#include "process/core/core_memory.hpp"
#include "process/core/core_notes.hpp"
#include "process/partial_memory.hpp"
#include "process/process.hpp"

namespace unspool::process {

/// A process as a core dump of either architecture has it, plain or compressed with zstd. It is
/// large (64 KiB), and holds one descriptor. For one thread at a time.
class CoreProcess final : public Process {
 public:
  explicit CoreProcess(const FileSources& sources = {})
      : Process(arch::host, with_files_, dumped_, sources) {}

  /// Reads the core's headers and notes, and lists its modules. To be called once, before anything
  /// else. `program` replaces the path that the core records for the program; it is refused as any
  /// file is if it has another build ID.
  Status open(const char* path, const char* program = nullptr);

  /// Visits the threads. There is at least one, and the one that took the signal comes first.
  Status for_each_thread(FunctionRef<void(const Thread&)> visit) override;
  std::string_view name() override;
  std::string_view command_line(std::span<char> buffer) override;
  /// The program's own module; null if the core does not say where its file is.
  const Module* program();

  const CoreNotes& notes() const { return notes_; }
  /// The memory that the core itself holds, with nothing from the modules' files.
  CoreMemory& dumped() { return dumped_; }
  bool truncated() const { return truncated_; }
  Status damage() const { return stream_.damage(); }
  /// As in `CoreStream`.
  bool is_compressed() const { return stream_.is_compressed(); }
  bool gather() { return stream_.gather(); }

 private:
  /// These parse the core's headers, and return the size that the file should have.
  Result<uint64_t> read_headers();
  Result<uint64_t> read_segments(Bytes table);
  void announce_reads();

  ScopedArena arena_;
  CoreStream stream_;
  CoreMemory dumped_{stream_};
  PartialMemory with_files_{dumped_, modules()};
  CoreNotes notes_;

  bool truncated_ = false;
};

}  // namespace unspool::process
