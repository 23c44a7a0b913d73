#include "crash/reporting/output_file.hpp"

#include <fcntl.h>

#include <cerrno>
#include <utility>

#include "base/system.hpp"
#include "base/text.hpp"
#include "crash/reporting/error_file.hpp"

namespace unspool::crash {
namespace {

/// Closing any descriptor of a file ends the locks that the process has on it. So one of such a
/// file stays open, and serves the next report.
struct {
  int descriptor = -1;
  uint64_t file = 0;
} left_open;

/// Returns whether the process ID is part of it.
bool expand(Writer& path, std::string_view pattern, int process_id) {
  bool has_id = false;
  while (contains(pattern, "%")) {
    path.text(take_until(pattern, '%'));
    has_id |= pattern.starts_with('p');
    pattern.starts_with('p') ? path.signed_decimal(process_id) : path.character('%');
    if (pattern.starts_with('p') || pattern.starts_with('%')) pattern.remove_prefix(1);
  }
  path.text(pattern);
  return has_id;
}

struct flock whole_file(short type) {
  struct flock lock{};
  lock.l_type = type;
  return lock;
}

}  // namespace

Status OutputFile::open(std::string_view pattern, int process_id) {
  process_id_ = process_id;
  // A link under such a name can only be a trap.
  const int for_links = expand(path_, pattern, process_id) ? O_NOFOLLOW : 0;
  if (!path_.fits()) return sys::error_from(-ENAMETOOLONG);
  if (left_open.descriptor >= 0 && file_at(left_open.descriptor) == left_open.file &&
      file_named(path_.c_str()) == left_open.file) {
    descriptor_ = left_open.descriptor;
    return {};
  }
  left_open = {};
  constexpr int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  const long answer = sys::call(SYS_openat, AT_FDCWD, path_.c_str(), flags | for_links, 0600);
  if (answer < 0) return sys::error_from(answer);
  descriptor_ = static_cast<int>(answer);
  return {};
}

void OutputFile::close() {
  if (!is_open()) return;
  // A child that was forked meanwhile shares the lock, and would keep it.
  struct flock lock = whole_file(F_UNLCK);
  sys::call(SYS_fcntl, descriptor_, F_OFD_SETLK, &lock);
  if (is_locked_by_program()) {
    left_open = {descriptor_, file_at(descriptor_)};
  } else if (descriptor_ != left_open.descriptor) {
    sys::call(SYS_close, descriptor_);
  }
  descriptor_ = -1;
}

bool OutputFile::try_to_take_turn() const {
  struct flock lock = whole_file(F_WRLCK);
  return sys::call(SYS_fcntl, descriptor_, F_OFD_SETLK, &lock) != -EAGAIN || is_locked_by_program();
}

bool OutputFile::is_locked_by_program() const {
  struct flock lock = whole_file(F_WRLCK);
  return sys::call(SYS_fcntl, descriptor_, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
         lock.l_pid == process_id_;
}

}  // namespace unspool::crash
