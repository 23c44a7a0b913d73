#include "cli/replace_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace unspool::cli {
namespace {

void require(bool succeeded, const char* step) {
  if (!succeeded) throw Failure(std::string("cannot ") + step + ": " + std::strerror(errno));
}

/// Keeps a signal from ending the process while the temporary file exists.
class HeldSignals {
 public:
  HeldSignals() : on_size_limit_(std::signal(SIGXFSZ, SIG_IGN)) {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&held, signal);
    sigprocmask(SIG_BLOCK, &held, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    std::signal(SIGXFSZ, on_size_limit_);
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  void (*on_size_limit_)(int);
  sigset_t before_;
};

/// Access lists and capabilities are among these.
void copy_extended_attributes(const char* from, int to) {
  fremovexattr(to, "system.posix_acl_access");  // A new file inherits one from its folder.
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(listxattr(from, names.data(), names.size()), 0));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (std::string_view rest = names; !rest.empty();) {
    const std::string name(take_until(rest, '\0'));
    const ssize_t size = getxattr(from, name.c_str(), value.data(), value.size());
    if (size < 0 || fsetxattr(to, name.c_str(), value.data(), size, 0) != 0) {
      warn("the attribute " + name + " is not kept");
    }
  }
}

void copy_attributes(const char* from, int to) {
  struct stat status;
  require(stat(from, &status) == 0, "read the file's mode");
  if (fchown(to, status.st_uid, status.st_gid) != 0) {
    const bool keeps_group = fchown(to, static_cast<uid_t>(-1), status.st_gid) == 0;
    warn(keeps_group ? "the file's owner is not kept" : "the file's owner and group are not kept");
    status.st_mode &= ~(S_ISUID | S_ISGID);
  }
  if (status.st_nlink > 1) warn("the file's other hard links keep the old contents");
  copy_extended_attributes(from, to);
  require(fchmod(to, status.st_mode & ~S_IFMT) == 0, "set the file's mode");
}

/// The kernel caches a file in blocks as large as the writes, and a reader that touches one byte of
/// a mapping is then charged for the whole block.
void write_in_pieces(int file, const std::function<void(Writer&)>& write) {
  std::vector<char> piece(size_t{64} << 10);
  DescriptorWriter out(file, piece);
  write(out);
  const Status written = out.flush();
  errno = written.error().code;
  require(static_cast<bool>(written), "write the new file");
}

void give_usual_mode(int file) {
  const mode_t mask = umask(0);
  umask(mask);
  require(fchmod(file, DEFFILEMODE & ~mask) == 0, "set the file's mode");
}

}  // namespace

void replace_file(const std::string& path, std::initializer_list<std::string_view> parts) {
  replace_file(path, [parts](Writer& out) {
    for (const std::string_view part : parts) out.text(part);
  });
}

void replace_file(const std::string& path, const std::function<void(Writer&)>& write) {
  struct stat status;
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) throw Failure("not a regular file");
  const std::filesystem::path target =
      exists ? std::filesystem::canonical(path) : std::filesystem::path(path);
  // Renaming asks only the folder, and would get round the file's own permissions.
  require(!exists || access(target.c_str(), W_OK) == 0 || errno == ETXTBSY, "change the file");
  std::string temporary = target.parent_path() / ".unspool-XXXXXX";
  const HeldSignals held;
  const sys::File file(mkostemp(temporary.data(), O_CLOEXEC));
  require(file.descriptor() >= 0, "create a file in its folder");
  try {
    write_in_pieces(file.descriptor(), write);
    exists ? copy_attributes(target.c_str(), file.descriptor())
           : give_usual_mode(file.descriptor());
    require(fsync(file.descriptor()) == 0, "write the new file");
    require(rename(temporary.c_str(), target.c_str()) == 0, "replace the file");
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace unspool::cli
