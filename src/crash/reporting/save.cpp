#include "crash/reporting/save.hpp"

#include <fcntl.h>

#include <cerrno>
#include <climits>

#include "base/system.hpp"
#include "base/text.hpp"
#include "report/print.hpp"

namespace unspool::crash {
namespace {

/// Processes in different containers may share a folder, a name and a process ID.
constexpr unsigned most_namesakes = 1000;

bool is_portable(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z') || letter == '.' || letter == '-';
}

/// Tries FOLDER/PREFIXNAME-TIME-PID[-N]SUFFIX until `claim` finds one that does not exist.
long claim_name(const report::Report& report, std::string_view folder, std::string_view prefix,
                std::string_view suffix, StringWriter& path, FunctionRef<long()> claim) {
  long answer = -EEXIST;
  for (unsigned number = 1; number <= most_namesakes && answer == -EEXIST; ++number) {
    path.clear();
    path.text(folder).text(folder.ends_with('/') ? "" : "/").text(prefix);
    for (const char letter : first_chars(report.process_name, 64)) {
      path.character(is_portable(letter) ? letter : '_');
    }
    path.character('-').decimal(report.time).character('-').signed_decimal(report.process_id);
    if (number > 1) path.character('-').decimal(number);
    path.text(suffix);
    answer = path.fits() ? claim() : -ENAMETOOLONG;
  }
  return answer;
}

Status write_and_close(int descriptor, const report::Report& report) {
  sys::call(SYS_fchmod, descriptor, 0600);
  char buffer[16384];
  DescriptorWriter out(descriptor, buffer);
  report::print_raw_json(out, report);
  const Status written = out.flush();
  // A network file system may keep its error until now.
  const long closed = sys::call(SYS_close, descriptor);
  return written && closed < 0 ? sys::error_from(closed) : written;
}

long rename_without_replacing(const char* from, const char* to) {
  constexpr unsigned no_replace = 1;
  const long answer = sys::call(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, no_replace);
  if (answer != -EINVAL && answer != -ENOSYS) return answer;
  const long linked = sys::call(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0);
  if (linked == 0) sys::call(SYS_unlinkat, AT_FDCWD, from, 0);
  return linked;
}

}  // namespace

Status save_report(const report::Report& report, std::string_view folder, StringWriter& path) {
  FixedString<PATH_MAX> draft;
  draft.text(folder);
  const long made = sys::call(SYS_mkdirat, AT_FDCWD, draft.c_str(), 0700);
  const long descriptor = claim_name(report, folder, ".crash-", ".part", draft, [&] {
    return sys::call(SYS_openat, AT_FDCWD, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     0600);
  });
  if (descriptor < 0) return sys::error_from(descriptor == -ENOENT && made < 0 ? made : descriptor);

  Status status = write_and_close(static_cast<int>(descriptor), report);
  if (status) {
    const long renamed = claim_name(report, folder, "crash-", ".json", path, [&] {
      return rename_without_replacing(draft.c_str(), path.c_str());
    });
    if (renamed < 0) status = sys::error_from(renamed);
  }
  if (!status) sys::call(SYS_unlinkat, AT_FDCWD, draft.c_str(), 0);
  return status;
}

void print_saving(Writer& out, std::string_view folder, std::string_view path, Status saved) {
  if (saved) {
    out.text("\nReport saved as ").printable(path);
  } else {
    out.text("\nReport not saved in ").printable(folder).text(": ").text(saved.error().message);
  }
  out.character('\n');
}

}  // namespace unspool::crash
