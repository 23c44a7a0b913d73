#include "crash/reporting/report_stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.hpp"
#include "crash/reporting/error_file.hpp"
#include "report/print.hpp"

namespace unspool::crash {
namespace {

void expand_path(Writer& path, std::string_view pattern, int process_id) {
  while (contains(pattern, "%")) {
    path.text(take_until(pattern, '%'));
    pattern.starts_with('p') ? path.signed_decimal(process_id) : path.character('%');
    if (pattern.starts_with('p') || pattern.starts_with('%')) pattern.remove_prefix(1);
  }
  path.text(pattern);
}

}  // namespace

bool ReportStream::open(int process_id) {
  const int chosen = outputs_.descriptor;
  if (chosen != 0 && is_still_for_reports(chosen, outputs_.descriptor_file)) {
    descriptor_ = chosen;
  } else if (chosen != 0) {
    complain("its descriptor", {ErrorKind::mismatch, "the program has closed it"});
  }
  if (!outputs_.path.empty()) open_file(process_id);
  return has_chosen_output() || may_use_stderr_;
}

void ReportStream::open_file(int process_id) {
  expand_path(path_, outputs_.path, process_id);
  constexpr int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  const long descriptor =
      path_.fits() ? sys::call(SYS_openat, AT_FDCWD, path_.c_str(), flags, 0600) : -ENAMETOOLONG;
  if (descriptor < 0) return complain(path_.view(), sys::error_from(descriptor));
  file_ = sys::File(static_cast<int>(descriptor));
  is_holding_ = !try_to_lock_file();
  needs_separator_ = is_holding_ || has_contents(file_.descriptor());
}

/// True also if the file cannot be locked at all.
bool ReportStream::try_to_lock_file() const {
  struct flock whole{};
  whole.l_type = F_WRLCK;
  return sys::call(SYS_fcntl, file_.descriptor(), F_OFD_SETLK, &whole) != -EAGAIN;
}

bool ReportStream::wants_color() const {
  if (!has_chosen_output()) return report::wants_color(STDERR_FILENO);
  return file_.descriptor() < 0 && !has_callback_ && report::wants_color(descriptor_);
}

Status ReportStream::drain(std::string_view chars) {
  if (file_.descriptor() >= 0) write_to_file(chars);
  if (has_callback_) call_back(chars);
  if (const Status written = descriptor_ >= 0 ? write(descriptor_, chars) : Status(); !written) {
    descriptor_ = -1;
    complain("its descriptor", written.error());
  }
  if (has_chosen_output()) return {};
  return may_use_stderr_ ? write(STDERR_FILENO, chars) : sys::error_from(-EBADF);
}

void ReportStream::write_to_file(std::string_view chars) {
  if (is_holding_ && held_.reserve(held_.size() + chars.size())) {
    for (const char letter : chars) static_cast<void>(held_.push_back(letter));
    return;
  }
  if (is_holding_) release_held_text();
  Status written = write(file_.descriptor(), std::exchange(needs_separator_, false) ? "\n" : "");
  if (written) written = write(file_.descriptor(), chars);
  if (written) return;
  file_ = {};
  complain(path_.view(), written.error());
}

void ReportStream::release_held_text() {
  // The lock may be one that the program keeps on its log.
  constexpr Milliseconds longest_wait = 2000;
  const Milliseconds end = now() + std::min(longest_wait, (deadline_ - now()) / 2);
  while (!try_to_lock_file() && now() < end) sleep_until(now() + 2);
  is_holding_ = false;
  write_to_file({held_.begin(), held_.size()});
}

void ReportStream::call_back(std::string_view chars) {
  int answer = 0;
  const Status called = guard_callback_(
      [&] { answer = outputs_.callback(chars.data(), chars.size(), outputs_.context); });
  has_callback_ = called && answer == 0;
  if (has_callback_ || chars.empty()) return;
  complain("the callback", called ? Error{ErrorKind::system, "it has refused"} : called.error());
}

void ReportStream::finish() {
  static_cast<void>(flush());
  if (is_holding_) {
    release_held_text();
    if (!has_chosen_output()) static_cast<void>(drain({held_.begin(), held_.size()}));
  }
  if (has_callback_) call_back("");
}

Status ReportStream::write(int descriptor, std::string_view chars) const {
  while (!chars.empty()) {
    const Milliseconds left = deadline_ - now();
    if (left <= 0) return sys::error_from(-EAGAIN);
    pollfd stream{descriptor, POLLOUT, 0};
    timespec timeout = to_timespec(left);
    const long ready = sys::call(SYS_ppoll, &stream, 1, &timeout, nullptr);
    if (ready == 0) return sys::error_from(-EAGAIN);
    if (ready == -EINTR) continue;
    const long written = sys::call(SYS_write, descriptor, chars.data(), chars.size());
    if (written == -EINTR || written == -EAGAIN) {
      sleep_until(now() + 1);
      continue;
    }
    if (written < 0) return sys::error_from(written);
    chars.remove_prefix(static_cast<size_t>(written));
  }
  return {};
}

void ReportStream::complain(std::string_view output, const Error& error) const {
  if (!may_use_stderr_) return;
  FixedString<512> line;
  line.text("unspool: cannot write the report to ").printable(first_chars(output, 256));
  line.text(": ").text(error.message).character('\n');
  static_cast<void>(write(STDERR_FILENO, line.view()));
}

}  // namespace unspool::crash
