#pragma once

#include <memory>

#include "sampling/records.hpp"
#include "symbolize/symbolizer.hpp"
#include "tools/profile/profile.hpp"

namespace unspool::tools {

/// Names the code that JITs have generated. What they tell a debugger is lost with their process,
/// and other code takes the same addresses, so it is best asked soon. No process is stopped or
/// traced. For one thread at a time.
class GeneratedNames {
 public:
  /// Only a process that has mapped the file with this inode is read. The rest is borrowed.
  GeneratedNames(Profile& profile, symbolize::Symbolizer& symbolizer, uint64_t store_inode);
  ~GeneratedNames();

  /// Must be called once the processes have run.
  void distrust() { ++round_; }

  /// Looks for a name now, unless the record has one.
  void look_up(sampling::RecordId record, const sampling::GeneratedRecord& code);

  /// The same, and gives its place.
  Profile::Number place_of(sampling::RecordId record, const sampling::GeneratedRecord& code);

  /// How many of those have had no name.
  size_t unnamed_count() const { return unnamed_count_; }

 private:
  struct Source;

  Source& source_of(int process);
  Result<symbolize::Symbol> find_in_map(Source& source, const sampling::GeneratedRecord& code);

  Profile& profile_;
  symbolize::Symbolizer& symbolizer_;
  uint64_t store_inode_;
  uint64_t round_ = 1;
  size_t unnamed_count_ = 0;
  std::map<int, std::unique_ptr<Source>> sources_;
  std::unordered_map<sampling::RecordId, Profile::Number> places_;
};

}  // namespace unspool::tools
