#pragma once

#include <map>
#include <string>

#include "tools/logs/load_biases.hpp"
#include "tools/logs/log_entries.hpp"
#include "tools/logs/log_files.hpp"
#include "tools/logs/log_trace.hpp"
#include "tools/logs/logged_names.hpp"

namespace unspool::tools {

/// A frame's place, or why it has none. Both are empty for what needs no name.
struct Finding {
  std::optional<Place> place;
  std::string problem;
};

/// Finds the binary and the address of the frames that the kernel, systemd-coredump, glog, Abseil
/// and Boost write. It takes a log's entries in order.
class FrameLocator {
 public:
  /// Visits the entries that follow, as far as they have come, until `visit` returns false.
  using LookAhead = FunctionRef<void(FunctionRef<bool(const LogEntry&)> visit)>;

  FrameLocator(LogFiles& files, LoggedNames& names) : files_(files), names_(names) {}

  void start_line();
  Finding locate(const LogEntry& entry, LookAhead look_ahead);
  void end_log() { log_ = {}; }

 private:
  /// What one build makes of a frame: nothing if the frame cannot be from it.
  using Reading = std::optional<Finding>;
  using Read = FunctionRef<Reading(symbolize::Binary&)>;

  struct GlogTrace {
    LogTrace frames;
    /// Of the line that starts with "PC:"; 0 if unknown.
    Address interrupted = 0;
    /// The first address in a program that is not fixed; 0 if none has come.
    Address in_program = 0;
    size_t lines_since_frame = 0;
  };

  struct Log {
    LogTrace coredump;
    /// Of the process that systemd-coredump is reporting.
    std::map<std::string, elf::BuildId> build_ids;
    bool has_frames_for_build_ids = false;
    GlogTrace glog;
    LogTrace boost;
    uint64_t boost_number = 0;
    LoadBiases biases;
    /// For how many more frames no look ahead is taken.
    size_t fruitless_frames = 0;
  };

  Finding find_any(const LogEntry& entry);
  /// The filter reads these itself.
  static Finding find(const LogFrame&) { return {}; }
  Finding find(const KernelFault& fault);
  Finding find(const CoredumpStart& start);
  Finding find(const CoredumpModule& module);
  Finding find(const CoredumpFrame& frame);
  Finding find(const GlogStart& start);
  Finding find(const GlogFrame& frame);
  Finding find(const BoostFrame& frame);

  Finding find_by_build_id(const CoredumpFrame& frame, const elf::BuildId& build_id);
  Reading read(const CoredumpFrame& frame, symbolize::Binary& binary);
  std::optional<Place> place_of(const CoredumpFrame& frame, symbolize::Binary& binary) const;
  Finding find_in_program(const GlogFrame& frame);
  AddressKind kind_of(const GlogFrame& frame, symbolize::Binary& binary) const;
  Reading read(const BoostFrame& frame, symbolize::Binary& binary);
  Reading read_address(symbolize::Binary& binary, Address address, AddressKind kind,
                       const std::string& symbol);
  std::optional<FileAddress> locate_by_later_frames(symbolize::Binary& binary, Address address);
  Finding find_in_module(const std::string& module, LogTrace& trace, Read read);
  static Finding find_in_builds(const LogFiles::Binaries& builds, LogTrace& trace, Read read);

  LogFiles& files_;
  LoggedNames& names_;
  /// Null while one is being taken.
  const LookAhead* look_ahead_ = nullptr;
  Log log_;
};

}  // namespace unspool::tools
