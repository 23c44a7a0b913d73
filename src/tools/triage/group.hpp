#pragma once

#include <string>
#include <vector>

#include "tools/triage/first_keys.hpp"
#include "tools/triage/signature.hpp"

namespace unspool::tools::triage {

/// A program or library.
struct Build {
  std::string module;
  std::string build_id;

  auto operator<=>(const Build&) const = default;
};

/// Where a report has come from.
struct Origin {
  /// Seconds since 1970.
  uint64_t time = 0;
  std::string file;
  /// Which of the file's reports it is, from 0.
  uint64_t index = 0;

  auto operator<=>(const Origin&) const = default;
};

/// The reports with one signature. Its size is bounded, and its contents do not depend on the order
/// in which they are added.
struct Group {
  using Values = FirstKeys<std::string, uint64_t, 4096>;

  std::string signature;
  std::string kind;
  /// As in `Signature`.
  std::string places;
  Basis basis = Basis::names;
  uint64_t count = 0;
  uint64_t first_time = 0;
  uint64_t last_time = 0;
  /// The latest report, from which the next two are.
  Origin example;
  std::string cause;
  std::vector<NamedCall> calls;
  /// The programs, and the libraries that have those calls.
  FirstKeys<Build, uint64_t, 256> builds;
  /// Of the process and of its first thread.
  FirstKeys<std::string, Values, 32> annotations;

  void add(const report::Report& report, const Signature& its_signature, Origin origin);
  /// Takes in the reports of another. The example stays, since its kind is this one's.
  void add(const Group& other);
};

}  // namespace unspool::tools::triage
