#pragma once

#include <climits>

#include "base/page_vector.hpp"
#include "base/run_guarded.hpp"
#include "base/system.hpp"
#include "base/writer.hpp"
#include "crash/settings.hpp"

namespace unspool::crash {

/// Writes a report's text to each output that the user has chosen. With none, or once all have
/// failed, it writes to standard error. Any of them may be a full pipe, and it gives up at a
/// deadline. Signal-safe.
class ReportStream final : public Writer {
 public:
  /// `guard_callback` runs the program's callback. Everything is borrowed.
  ReportStream(const Outputs& outputs, bool may_use_stderr, Milliseconds deadline,
               RunGuarded guard_callback)
      : Writer(storage_),
        outputs_(outputs),
        may_use_stderr_(may_use_stderr),
        deadline_(deadline),
        guard_callback_(guard_callback),
        has_callback_(outputs.callback != nullptr) {}

  /// Comes first, and returns whether the text has anywhere to go.
  bool open(int process_id);
  bool wants_color() const;

  /// Sends what is left, and tells the callback that the report has ended.
  void finish();

 private:
  Status drain(std::string_view chars) override;

  bool has_chosen_output() const {
    return file_.descriptor() >= 0 || descriptor_ >= 0 || has_callback_;
  }
  void open_file(int process_id);
  bool try_to_lock_file() const;
  void write_to_file(std::string_view chars);
  void release_held_text();
  void call_back(std::string_view chars);
  Status write(int descriptor, std::string_view chars) const;
  void complain(std::string_view output, const Error& error) const;

  /// A pipe that polls as writable takes this much without waiting.
  char storage_[PIPE_BUF];
  const Outputs& outputs_;
  bool may_use_stderr_;
  Milliseconds deadline_;
  RunGuarded guard_callback_;

  FixedString<PATH_MAX> path_;
  sys::File file_;
  /// While another process writes its report to the file, ours is held back.
  bool is_holding_ = false;
  PageVector<char> held_;
  /// A log may not end its last line.
  bool needs_separator_ = false;
  int descriptor_ = -1;
  bool has_callback_;
};

}  // namespace unspool::crash
