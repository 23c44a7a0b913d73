#pragma once

#include <csignal>
#include <optional>

#include "arch/registers.hpp"
#include "base/page_vector.hpp"
#include "process/file_mapping.hpp"

namespace unspool::process {

/// A thread as a core's notes record it.
struct CoreThread {
  int id = 0;
  /// `pr_cursig`. The kernel gives every thread the signal that ended the process.
  int signal = 0;
  arch::Registers registers{};
  arch::OtherRegisters others;
};

/// What the notes of a core say of the process, its threads and its mapped files. It borrows their
/// bytes.
struct CoreNotes {
  static constexpr size_t max_threads = size_t{1} << 18;

  /// Adds the notes of one segment, up to the first that is cut short. Thread-safe.
  Status parse(const arch::Architecture& architecture, Bytes notes);

  /// An entry of the auxiliary vector; 0 if it is absent.
  uint64_t auxiliary(uint64_t type) const;

  int process_id = 0;
  std::string_view process_name;
  /// The start of the command line, with spaces between the arguments.
  std::string_view arguments;
  /// The thread that took the signal comes first.
  PageVector<CoreThread> threads;
  /// Of the first thread.
  std::optional<siginfo_t> signal_info;
  /// The bits of a return address that hold its signature.
  std::optional<uint64_t> signature_mask;
  Bytes auxiliary_vector;
  PageVector<FileMapping> mappings;
};

}  // namespace unspool::process
