#pragma once

#include <string_view>

#include "base/address.hpp"
#include "base/bytes.hpp"
#include "elf/build_id.hpp"

namespace unspool::target {

/// A program or library as it is loaded in this process, another one, a core or a saved report.
struct Module {
  /// Values of `process` other than a process ID.
  static constexpr int no_process = 0;
  static constexpr int this_process = -1;

  AddressRange range;
  /// Address in the process minus address in the file.
  uint64_t bias = 0;
  /// As the process knows it, so it may be relative, or name another file by now.
  std::string_view path;
  elf::BuildId build_id;
  /// The whole ELF image, for a module that has no file: the vDSO.
  Bytes image;
  /// The live process whose /proc entries lead to the mapped file.
  int process = no_process;

  FileAddress to_file(Address address) const { return address - bias; }
};

}  // namespace unspool::target
