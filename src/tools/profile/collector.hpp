#pragma once

#include "tools/profile/generated_names.hpp"
#include "tools/profile/read_ahead.hpp"
#include "tools/profile/stored_modules.hpp"

namespace unspool::tools {

/// Names the stacks of a store, and counts them in a profile. For one thread at a time.
class Collector {
 public:
  /// `store_inode` is that of the store's file. The rest is borrowed.
  Collector(StoreReader& store, uint64_t store_inode, DebugFiles& files, Profile& profile)
      : store_(store),
        files_(files),
        profile_(profile),
        modules_(profile, files),
        generated_(profile, files.symbolizer(), store_inode),
        read_ahead_(files.symbolizer()) {}

  /// While the program runs: secures the files and names that may be gone by its end.
  void follow_news();

  /// To be called once, at the end. Returns false if the store has been damaged.
  bool add_stacks();

 private:
  /// A thread's or frames' record that has been added.
  struct Added {
    sampling::RecordId record;
    Profile::Number stack;
    sampling::RecordId program;
    unwind::StopReason stop;
  };

  /// Adds the modules among the records, and returns those that have frames.
  std::vector<const process::Module*> sampled_modules(
      const std::vector<sampling::RecordId>& records);
  const Added* find_added(uint64_t record) const;
  void add_thread(sampling::RecordId record, const sampling::ThreadRecord& thread);
  bool add_frames(sampling::RecordId record, const Stored<sampling::FramesRecord>& stored);
  /// The native frames of a record and the first few outside it, innermost first.
  std::vector<unwind::TraceEntry> native_frames(Stored<sampling::FramesRecord> stored) const;
  /// For a frame that is no module's.
  Profile::Number other_place(sampling::RecordId record);

  StoreReader& store_;
  DebugFiles& files_;
  Profile& profile_;
  StoredModules modules_;
  GeneratedNames generated_;
  ReadAhead read_ahead_;
  /// In order of record.
  std::vector<Added> added_;
  std::unordered_map<sampling::RecordId, Profile::Number> interpreted_places_;
};

}  // namespace unspool::tools
