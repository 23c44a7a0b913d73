#pragma once

#include "report/grouping.hpp"
#include "report/print.hpp"
#include "report/waits/wait_text.hpp"

namespace unspool::report {

/// Writes a number with a comma between thousands. Signal-safe.
Writer& print_count(Writer& out, uint64_t count);

/// Prints what stands around the stacks of a text report. Signal-safe if the resolver is.
class Titles {
 public:
  Titles(Writer& out, const Report& report, resolve::Resolver& resolver, const TextOptions& options)
      : out_(out), report_(report), options_(options), waits_(report, &resolver) {}

  /// The cause, deadlocks, warnings and annotations.
  void print_heading();
  /// Which threads a stack is of, what they wait for, and their annotations.
  void print_title(Group threads);
  void print_command_line() const;

 private:
  Group print_names(Writer& out, Group threads, size_t most_ranges = SIZE_MAX) const;
  void print_annotations(Writer& out, Group threads) const;
  void print_each_wait(Writer& out, Group threads);

  Writer& out_;
  const Report& report_;
  const TextOptions& options_;
  WaitText waits_;
};

}  // namespace unspool::report
