#pragma once

#include <climits>

#include "base/page_vector.hpp"
#include "base/run_guarded.hpp"
#include "crash/reporting/output_file.hpp"
#include "crash/settings.hpp"

namespace unspool::crash {

/// Writes a report's text to each output that the user has chosen. With none, or if all fail, the
/// whole of it goes to standard error. Any of them may be a full pipe. Signal-safe.
class ReportStream final : public Writer {
 public:
  /// How long a chosen output may hang, so that there is time left for the others.
  static Milliseconds patience(const Settings& settings) { return settings.deadline / 5; }

  /// It gives up at `deadline`. `guard_callback` runs the program's callback. Everything is
  /// borrowed.
  ReportStream(const Settings& settings, bool may_use_stderr, Milliseconds deadline,
               RunGuarded guard_callback)
      : Writer(storage_),
        outputs_(settings.outputs),
        may_use_stderr_(may_use_stderr),
        deadline_(deadline),
        patience_(patience(settings)),
        guard_callback_(guard_callback),
        has_callback_(outputs_.callback != nullptr) {}

  /// Comes first, and returns whether the text has anywhere to go.
  bool open(int process_id);
  bool wants_color() const;

  /// Sends what is left, and tells the callback that the report has ended.
  void finish();

 private:
  Status drain(std::string_view chars) override;

  bool has_chosen_output() const { return file_.is_open() || descriptor_ >= 0 || has_callback_; }
  std::string_view copied_text() const { return {copy_.begin(), copy_.size()}; }
  void add_to_copy(std::string_view chars);
  void write_to_file(std::string_view chars);
  void wait_for_file();
  void write_to_descriptor(std::string_view chars);
  void call_back(std::string_view chars);
  Status write_to_stderr(std::string_view chars) const;
  Status write(int descriptor, std::string_view chars, Milliseconds longest_wait) const;
  void complain(std::string_view output, const Error& error) const;

  char storage_[PIPE_BUF];
  const Outputs& outputs_;
  bool may_use_stderr_;
  Milliseconds deadline_;
  Milliseconds patience_;
  RunGuarded guard_callback_;

  /// The text so far, as long as there is memory for it.
  PageVector<char> copy_;
  bool is_copy_whole_ = true;
  OutputFile file_;
  /// While another process writes its report to the file, ours goes only to the copy.
  bool is_awaiting_file_ = false;
  /// A log may not end its last line.
  bool needs_separator_ = false;
  int descriptor_ = -1;
  bool has_callback_;
};

}  // namespace unspool::crash
