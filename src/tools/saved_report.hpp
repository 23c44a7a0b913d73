#pragma once

#include <vector>

#include "report/builder.hpp"

namespace unspool::tools {

/// A report read from the JSON of docs/report-format.md, with all that it borrows.
class SavedReport {
 public:
  static constexpr size_t max_file_size = size_t{128} << 20;
  /// In all threads together, with repeats written out.
  static constexpr size_t max_frames = size_t{1} << 24;
  static constexpr size_t max_nesting = 32;
  static constexpr uint64_t outline_repeats = 2048;

  /// An outline has no registers or saved stacks, and repeats no frames more than `outline_repeats`
  /// times. That of a crash may have only the thread that crashed.
  enum class Detail : uint8_t { whole, outline };

  /// Reads the first report and removes it from `text`. Throws `InputError`, naming what is at
  /// fault.
  explicit SavedReport(std::string_view& text, Detail detail = Detail::whole);
  SavedReport(const SavedReport&) = delete;
  SavedReport& operator=(const SavedReport&) = delete;

  const report::Report& report() const { return *report_; }

 private:
  class Field;

  void read_thread(const Field& field);
  report::Annotations read_annotations(const Field& field);
  void make_room(uint64_t turn, uint64_t times);
  /// False if the item is no repeat.
  template <class Frame>
  bool read_repeat(const Field& item, std::vector<Frame>& frames);
  void read_frames(const Field& field, report::Thread& thread);
  void read_stack(const Field& field, report::Thread& thread);
  const report::Wait* read_wait(const Field& field);
  uint32_t read_interpreted(const Field& field);
  report::Cause read_cause(const Field& field);
  void read_module(const Field& field);
  std::string_view keep(const Field& field);

  Detail detail_;
  report::Builder builder_;
  const report::Report* report_;
  std::vector<process::Module> modules_;
  std::vector<std::vector<uint8_t>> images_;
  size_t frame_count_ = 0;
};

}  // namespace unspool::tools
