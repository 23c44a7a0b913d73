#pragma once

#include <string>
#include <variant>

#include "base/address.hpp"
#include "tools/logs/log_frames.hpp"

namespace unspool::tools {

/// segfault at 0 ip 55d0c8a1b517 sp 7ffc5d459d08 error 6 in shop[1517,55d0c8a1b000+1000]
struct KernelFault {
  std::string module;
  Address address = 0;
  /// The mapping that holds the address, which is only a part of the module.
  AddressRange mapping;
  /// Of the address. Older kernels leave it out.
  std::optional<uint64_t> file_offset;
  /// Whether the instruction has run, as a breakpoint has, so that the address is the next one's.
  bool is_past_instruction = false;
  /// Whether the address could not be run at all, so that the mapping is not code.
  bool is_failed_fetch = false;
};

/// #1  0x000055d0c8a1b517 n/a (shop + 0x1517)
struct CoredumpFrame {
  uint64_t number = 0;
  Address address = 0;
  std::string symbol;
  std::string module;
  /// From the module's first page.
  uint64_t offset = 0;
};

/// Module shop with build-id 5e1f0c7a
struct CoredumpModule {
  std::string module;
  elf::BuildId build_id;
};

/// Process 12 (shop) of user 0 dumped core.
struct CoredumpStart {};

/// glog's and Abseil's: PC: @     0x55d0c8a1b517  (unknown)  shop::pay()
struct GlogFrame {
  Address address = 0;
  /// Demangled, and as a rule without parameters and template arguments.
  std::string symbol;
  /// glog may give these two in place of a symbol.
  std::string module;
  uint64_t offset = 0;
  bool is_interrupted = false;
  /// Only Abseil has that column.
  bool has_frame_size = false;
  /// False if its spacing is lost, so that it may be other text.
  bool is_certain = true;
};

/// *** Check failure stack trace: ***
struct GlogStart {};

/// 1# 0x000055D0C8A1B517 in ./shop
struct BoostFrame {
  uint64_t number = 0;
  /// An address in the process or, since Boost 1.88, an offset in the file.
  uint64_t value = 0;
  /// Empty in a static program.
  std::string module;
};

/// A frame, or something that tells of the frames after it.
struct LogEntry {
  std::variant<LogFrame, KernelFault, CoredumpFrame, CoredumpModule, CoredumpStart, GlogFrame,
               GlogStart, BoostFrame>
      content;
  /// The position in the line just after it.
  size_t end = 0;
};

/// Finds them in order, in time that grows with the length of the line.
std::vector<LogEntry> find_log_entries(std::string_view line);

}  // namespace unspool::tools
