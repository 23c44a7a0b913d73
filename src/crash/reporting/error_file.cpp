#include "crash/reporting/error_file.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/hash.hpp"
#include "base/writer.hpp"
#include "crash/signals.hpp"
#include "process/maps.hpp"
#include "process/module.hpp"

namespace unspool::crash {
namespace {

/// The latest files to be approved, as hashes of their device and inode.
std::atomic<uint64_t> approved[8];
std::atomic<size_t> approval_count;
std::atomic<bool> was_closed;

/// Returns the kernel's answer. Sandboxes allow one of these calls or the other.
long describe(int descriptor, struct stat& file) {
  const long answer = sys::direct_call(SYS_newfstatat, descriptor, "", &file, AT_EMPTY_PATH);
  return answer == -EPERM ? sys::direct_call(SYS_fstat, descriptor, &file) : answer;
}

/// The low bits of a note, which tell a file from a later one with its inode; 0 if unknown.
constexpr uint64_t birth_bits = 0xffff;

uint64_t identity_of(const struct stat& file) {
  return ((file.st_dev * 0x9e3779b97f4a7c15 ^ file.st_ino) * 2 + 1) << 16;
}

uint64_t birth_of_error_file(const struct stat& file) {
  // When linked, we cannot know whether a sandbox allows this call.
  struct statx more{};
  if (!is_preloaded() || !S_ISREG(file.st_mode) ||
      sys::direct_call(SYS_statx, STDERR_FILENO, "", AT_EMPTY_PATH, STATX_BTIME, &more) < 0 ||
      (more.stx_mask & STATX_BTIME) == 0) {
    return 0;
  }
  return (static_cast<uint64_t>(more.stx_btime.tv_sec) + more.stx_btime.tv_nsec) % birth_bits + 1;
}

bool is_approved(const struct stat& file) {
  const uint64_t birth = birth_of_error_file(file);
  return std::ranges::any_of(approved, [&](uint64_t note) {
    const uint64_t noted = note & birth_bits;
    return note - noted == identity_of(file) && (noted == birth || noted == 0 || birth == 0);
  });
}

void approve(const struct stat& file) {
  approved[approval_count++ % std::size(approved)] = identity_of(file) | birth_of_error_file(file);
}

/// For before descriptor 2 changes. A vfork child shares our notes, and this keeps its redirections
/// from pushing out the note of its parent's file.
void renew_approval() {
  if (struct stat file{}; describe(STDERR_FILENO, file) == 0 && is_approved(file)) approve(file);
}

/// Judges a file that we have not seen being put there.
bool looks_like_error_file(const struct stat& file) {
  if (winsize size{}; S_ISCHR(file.st_mode)) {
    // What is written to a pseudo-terminal's master is typed into the program at the other end.
    const bool is_master = file.st_rdev == makedev(5, 2);
    return !is_master && sys::direct_call(SYS_ioctl, STDERR_FILENO, TIOCGWINSZ, &size) == 0;
  }
  const long mode = sys::direct_call(SYS_fcntl, STDERR_FILENO, F_GETFL);
  if (mode < 0) return false;
  const bool is_write_only = (mode & O_ACCMODE) == O_WRONLY;
  if ((mode & O_APPEND) != 0 && is_write_only) return true;
  // `dup2` clears close-on-exec.
  if (sys::direct_call(SYS_fcntl, STDERR_FILENO, F_GETFD) != 0) return false;
  if ((mode & O_APPEND) != 0) return true;
  // A server that has closed all three may have a client at both.
  if (S_ISSOCK(file.st_mode) && was_closed) return false;
  if (struct stat output{}; describe(STDOUT_FILENO, output) == 0 &&
                            identity_of(output) == identity_of(file) &&
                            (sys::direct_call(SYS_fcntl, STDOUT_FILENO, F_GETFL) == mode)) {
    return true;
  }
  // Unless we have seen it closed, it has most likely been redirected where we could not see.
  return is_write_only && !was_closed;
}

[[gnu::constructor]] void approve_first_file() {
  if (!is_preloaded()) approve_error_file();
}

}  // namespace

void approve_error_file() {
  struct stat file{};
  const long answer = describe(STDERR_FILENO, file);
  if (answer == 0) approve(file);
  if (answer == -EBADF) was_closed = true;
}

int redirect_error_file(FunctionRef<int()> call) {
  renew_approval();
  const int result = call();
  if (result == STDERR_FILENO) approve_error_file();
  return result;
}

void note_closing_of_error_file() {
  renew_approval();
  was_closed = true;
}

void forget_closing_of_error_file() { was_closed = false; }

bool may_write_to_stderr() {
  struct stat file{};
  // A sandbox may keep us from telling.
  if (const long answer = describe(STDERR_FILENO, file); answer < 0) return answer != -EBADF;
  return is_approved(file) || looks_like_error_file(file);
}

uint64_t file_at(int descriptor) {
  struct stat file{};
  return describe(descriptor, file) == -EBADF ? 0 : identity_of(file);
}

uint64_t file_named(const char* path) {
  struct stat file{};
  return sys::direct_call(SYS_newfstatat, AT_FDCWD, path, &file, 0) == 0 ? identity_of(file) : 0;
}

ChosenFile ChosenFile::at(int descriptor) {
  FixedString<64> link;
  process::write_proc_folder(link, process::Module::this_process)
      .text("fd/")
      .signed_decimal(descriptor);
  char buffer[PATH_MAX];
  const Result<std::string_view> path = sys::read_link(link.c_str(), buffer);
  return {file_at(descriptor), path ? mix(0, as_bytes(*path)) : 0};
}

bool ChosenFile::is_at(int descriptor) const {
  return file_at(descriptor) == file || (path != 0 && at(descriptor).path == path);
}

bool has_contents(int descriptor) {
  struct stat file{};
  return describe(descriptor, file) == 0 && S_ISREG(file.st_mode) && file.st_size != 0;
}

}  // namespace unspool::crash
