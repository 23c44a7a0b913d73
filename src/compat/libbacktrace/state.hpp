#pragma once

#include "symbolize/binary.hpp"
#include "symbolize/this_process.hpp"

/// The names that all states share are in symbolize/this_process.hpp. This adds the file that the
/// user has given as the program's, which may be a copy that is not stripped. Thread-safe and
/// signal-safe.
struct backtrace_state {
  using Place = unspool::symbolize::this_process::Place;

  /// The same state for the same arguments, since some callers make one for each trace. Null when
  /// out of memory.
  static backtrace_state* for_file(const char* path, bool gives_more_data);

  /// These ask the given file about an address of the program, and are empty if it has no answer.
  std::span<const unspool::symbolize::Call> calls_at(const Place& place, unspool::Address address);
  unspool::symbolize::Symbol symbol_at(const Place& place, unspool::Address address);

  /// Empty if no file was given.
  std::string_view path = "";
  /// Whether callbacks get a `backtrace_moredata` in place of their caller's data.
  bool gives_more_data = false;

 private:
  unspool::Result<unspool::symbolize::Binary*> open(const Place& place);

  unspool::symbolize::Lazy<unspool::symbolize::Binary*> binary_;
  unspool::symbolize::LazyMap<std::span<const unspool::symbolize::Call>> calls_;
};
