#pragma once

#include <memory>

#include "resolve/module_resolver.hpp"
#include "tools/debug_files.hpp"
#include "tools/profile/frame_places.hpp"
#include "tools/profile/store_reader.hpp"

namespace unspool::tools {

/// The modules of a store. Many may have had one address, in turn or in several processes, so each
/// is given an address of its own here. For one thread at a time.
class StoredModules {
 public:
  /// What names the frames of one program and its libraries.
  struct Program {
    std::vector<process::Module> modules;
    std::optional<resolve::ModuleResolver> resolver;
    std::optional<FramePlaces> places;
  };

  /// Both are borrowed.
  StoredModules(Profile& profile, DebugFiles& files) : profile_(profile), files_(files) {}

  /// Adds one unless it is known, and opens its file, which may not be there later.
  void add(sampling::RecordId record, const Stored<sampling::ModuleRecord>& stored);

  /// Null if the record is no module's.
  const process::Module* find(sampling::RecordId record) const;

  /// Comes after the last `add`.
  Program& program(sampling::RecordId record);

 private:
  struct Entry {
    Stored<sampling::ModuleRecord> stored;
    process::Module module;
  };

  void open_file(Entry& entry);

  Profile& profile_;
  DebugFiles& files_;
  std::map<sampling::RecordId, Entry> entries_;
  /// By the program's record.
  std::map<sampling::RecordId, std::vector<sampling::RecordId>> members_;
  std::map<sampling::RecordId, Program> programs_;
  uint64_t copied_size_ = 0;
};

}  // namespace unspool::tools
