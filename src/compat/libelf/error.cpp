#include "compat/libelf/error.hpp"

#include <cerrno>
#include <utility>

namespace unspool::libelf {
namespace {

/// It outlasts `elf_errno`, so that `elf_errmsg(elf_errno())` names the exact cause.
struct LastError {
  int code;
  bool pending;
  const char* cause;
};
constinit thread_local LastError last_error{};

constexpr const char* general_causes[ELF_E_NUM] = {
    "no error",
    "malformed archive",
    "invalid argument",
    "wrong ELF class",
    "invalid data descriptor",
    "missing or malformed ELF header",
    "cannot read or write the file",
    "invalid layout",
    "not allowed in the descriptor's mode",
    "value out of range",
    "out of memory",
    "invalid section",
    "calls are in the wrong order",
    "unsupported feature",
    "unsupported ELF version",
};

}  // namespace

Failed fail(Elf_Error code, const char* cause) {
  last_error = {code, true, cause};
  return {};
}

Failed fail_io(int number) {
  errno = number;
  switch (number) {
    case ENOSPC:
      return fail(ELF_E_IO, "no space left on the device");
    case EDQUOT:
      return fail(ELF_E_IO, "the disk quota is exceeded");
    case EFBIG:
      return fail(ELF_E_IO, "the file would exceed the size limit");
    case EBADF:
      return fail(ELF_E_IO, "the file descriptor is closed or open in the wrong mode");
    case ENOENT:
      return fail(ELF_E_IO, "no such file");
    case EACCES:
    case EPERM:
      return fail(ELF_E_IO, "permission denied");
    case EISDIR:
      return fail(ELF_E_IO, "the file is a directory");
    case ESPIPE:
      return fail(ELF_E_IO, "the file is a pipe or a socket");
    default:
      return fail(ELF_E_IO, general_causes[ELF_E_IO]);
  }
}

Failed fail_null_handle() {
  return last_error.pending ? Failed{} : fail(ELF_E_ARGUMENT, "the descriptor is null");
}

}  // namespace unspool::libelf

using namespace unspool::libelf;

int elf_errno() { return std::exchange(last_error.pending, false) ? last_error.code : ELF_E_NONE; }

const char* elf_errmsg(int error) {
  if (error == 0 || error == -1) {
    if (last_error.pending) return last_error.cause;
    return error == 0 ? nullptr : general_causes[ELF_E_NONE];
  }
  if (error == last_error.code) return last_error.cause;
  return error > 0 && error < ELF_E_NUM ? general_causes[error] : "unknown error";
}
