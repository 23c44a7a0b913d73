#include "crash/reporting/report_stream.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.hpp"
#include "crash/reporting/error_file.hpp"
#include "report/print.hpp"

namespace unspool::crash {

bool ReportStream::open(int process_id) {
  const int chosen = outputs_.descriptor;
  if (chosen != 0 && outputs_.descriptor_file.is_at(chosen)) {
    descriptor_ = chosen;
  } else if (chosen != 0) {
    complain("its descriptor", {ErrorKind::mismatch, "the program has closed it"});
  }
  if (const Status opened =
          outputs_.path.empty() ? Status() : file_.open(outputs_.path, process_id);
      !opened) {
    complain(file_.path(), opened.error());
  }
  if (file_.is_open()) {
    is_awaiting_file_ = !file_.try_to_take_turn();
    needs_separator_ = is_awaiting_file_ || has_contents(file_.descriptor());
  }
  return has_chosen_output() || may_use_stderr_;
}

bool ReportStream::wants_color() const {
  if (!has_chosen_output()) return report::wants_color(STDERR_FILENO);
  return !file_.is_open() && !has_callback_ && report::wants_color(descriptor_);
}

Status ReportStream::drain(std::string_view chars) {
  if (!has_chosen_output()) return write_to_stderr(chars);
  add_to_copy(chars);
  if (is_awaiting_file_ && !is_copy_whole_) wait_for_file();
  if (file_.is_open() && !is_awaiting_file_) write_to_file(chars);
  if (has_callback_) call_back(chars);
  if (descriptor_ >= 0) write_to_descriptor(chars);
  if (has_chosen_output()) return {};
  UNSPOOL_CHECK(write_to_stderr(copied_text()));
  return write_to_stderr(is_copy_whole_ ? "" : chars);
}

void ReportStream::finish() {
  static_cast<void>(flush());
  if (!has_chosen_output()) return;
  if (is_awaiting_file_) wait_for_file();
  if (has_callback_) call_back("");
  if (!has_chosen_output()) static_cast<void>(write_to_stderr(copied_text()));
}

void ReportStream::add_to_copy(std::string_view chars) {
  is_copy_whole_ = is_copy_whole_ && copy_.reserve(copy_.size() + chars.size());
  for (const char letter : is_copy_whole_ ? chars : "") static_cast<void>(copy_.push_back(letter));
}

void ReportStream::write_to_file(std::string_view chars) {
  Status written =
      write(file_.descriptor(), std::exchange(needs_separator_, false) ? "\n" : "", patience_);
  if (written) written = write(file_.descriptor(), chars, patience_);
  if (written) return;
  file_.close();
  complain(file_.path(), written.error());
}

void ReportStream::wait_for_file() {
  // The lock may be one that another program keeps on its log.
  const Milliseconds end = now() + std::min(patience_, (deadline_ - now()) / 2);
  while (!file_.try_to_take_turn() && now() < end) sleep_until(now() + 2);
  is_awaiting_file_ = false;
  write_to_file(copied_text());
}

void ReportStream::write_to_descriptor(std::string_view chars) {
  if (const Status written = write(descriptor_, chars, patience_); !written) {
    descriptor_ = -1;
    complain("its descriptor", written.error());
  }
}

void ReportStream::call_back(std::string_view chars) {
  int answer = 0;
  const Status returned = guard_callback_(
      [&] { answer = outputs_.callback(chars.data(), chars.size(), outputs_.context); });
  has_callback_ = returned && answer == 0;
  if (!has_callback_)
    complain("the callback", {ErrorKind::system, returned ? "it refused" : "it faulted or hung"});
}

Status ReportStream::write_to_stderr(std::string_view chars) const {
  return may_use_stderr_ ? write(STDERR_FILENO, chars, deadline_) : sys::error_from(-EBADF);
}

Status ReportStream::write(int descriptor, std::string_view chars,
                           Milliseconds longest_wait) const {
  constexpr Error is_full{ErrorKind::system, "nothing is reading it", EAGAIN};
  for (Milliseconds last_progress = now(); !chars.empty();) {
    const Milliseconds left = std::min(deadline_, last_progress + longest_wait) - now();
    if (left <= 0) return is_full;
    pollfd stream{descriptor, POLLOUT, 0};
    timespec timeout = to_timespec(left);
    const long ready = sys::call(SYS_ppoll, &stream, 1, &timeout, nullptr);
    if (ready == 0) return is_full;
    if (ready == -EINTR) continue;
    // A pipe that polls as writable takes this much without waiting. Our own file never waits.
    const size_t size = descriptor == file_.descriptor() ? chars.size() : PIPE_BUF;
    const long written =
        sys::call(SYS_write, descriptor, chars.data(), std::min(chars.size(), size));
    if (written == -EINTR || written == -EAGAIN) {
      sleep_until(now() + 1);
      continue;
    }
    if (written < 0) return sys::error_from(written);
    chars.remove_prefix(static_cast<size_t>(written));
    last_progress = now();
  }
  return {};
}

void ReportStream::complain(std::string_view output, const Error& error) const {
  FixedString<512> line;
  line.text("unspool: cannot write the report to ").printable(first_chars(output, 256));
  line.text(": ").text(error.message).character('\n');
  if (may_use_stderr_) static_cast<void>(write(STDERR_FILENO, line.view(), patience_ / 4));
}

}  // namespace unspool::crash
