#pragma once

#include <string>
#include <vector>

#include "tools/triage/top_calls.hpp"

namespace unspool::tools::triage {

/// What a signature's calls are known by.
enum class Basis : uint8_t {
  names,
  /// Some of the program's calls have no name, and count by build ID and offset.
  offsets,
  /// No call is the program's. All count by build ID and offset, since their names would come and
  /// go with the system's debug files.
  system_offsets,
  /// No frame is in any module.
  nothing,
};

/// What tells one bug from another. docs/triage.md has the rules. People store the hashes, so the
/// same crash must give the same one in every release.
struct Signature {
  /// Such as "SIGSEGV", "stack overflow" or "no crash".
  std::string kind;
  /// They last as long as the namer.
  Calls calls;
  Basis basis = Basis::names;
  /// Whether it may be of an uncaught exception whose type is unknown, as in most cores.
  bool lacks_exception = false;

  /// The calls, each on a line.
  std::string places() const;
  std::string text() const { return kind + '\n' + places(); }
  /// The first 16 hexadecimal digits of that text's MD5.
  std::string hash() const;
};

Signature signature_of(ReportNamer& namer);

}  // namespace unspool::tools::triage
