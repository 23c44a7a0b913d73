// A signal-safe library can only be as safe as what it calls.

#include <gmock/gmock.h>

#include <set>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

const Words safe =
    // By POSIX.
    Words{"abort",     "memchr",       "memcmp",          "memcpy",     "memmove",
          "memset",    "pthread_self", "pthread_sigmask", "sigaction",  "time",
          "sigaddset", "sigdelset",    "sigfillset",      "siglongjmp", "sigpending",
          "strchr",    "strcmp",       "strlen",          "strncmp",    "strnlen"} +
    // In glibc and musl, where they take no lock and allocate nothing. getenv only reads.
    Words{"__errno_location",
          "__getauxval",
          "__libc_current_sigrtmax",
          "__libc_current_sigrtmin",
          "__sigsetjmp",
          "_dl_find_object",
          "confstr",
          "getauxval",
          "__environ",
          "environ",
          "getenv",
          "memmem",
          "pthread_getcpuclockid",
          "sigaltstack",
          "syscall"} +
    // Weak: ThreadSanitizer's hooks, libunwind's list of registered code, and the sign of glibc.
    Words{"AnnotateIgnoreWritesBegin", "AnnotateIgnoreWritesEnd", "_U_dyn_info_list_addr",
          "gnu_get_libc_version"} +
    // Once, while the library is loaded.
    Words{"dl_iterate_phdr"} +
    // The compiler's and the C run time's own.
    Words{"__cxa_finalize",
          "__cxa_pure_virtual",
          "__gmon_start__",
          "__popcountdi2",
          "__stack_chk_fail",
          "__stack_chk_guard",
          "_ITM_deregisterTMCloneTable",
          "_ITM_registerTMCloneTable"};

struct Library {
  std::string path;
  /// What only its functions that are documented as not signal-safe call.
  Words unsafe;
};

const Library libraries[] = {
    {"lib/libunspool.so",
     // While it is loaded, preparing or first annotating a thread, and the thread that inspects
     // another process.
     {"__register_atfork", "pthread_atfork", "pthread_getspecific", "pthread_key_create",
      "pthread_key_delete", "pthread_setspecific", "pthread_attr_destroy", "pthread_attr_init",
      "pthread_attr_setstacksize", "pthread_create", "pthread_join"}},
    // backtrace_symbols returns a block for free; the program's name is only read.
    {"lib/unspool/libexecinfo.so",
     {"free", "malloc", "__progname_full", "program_invocation_name"}},
    // backtrace_print.
    {"lib/unspool/libbacktrace.so", {"fprintf", "stderr", "strerror"}},
    // While it is loaded, and in wrappers for what starts a thread, opens a stream or sets a
    // filter.
    {"lib/unspool/libunspool-crash.so",
     {"__register_atfork", "pthread_atfork", "dlsym", "dlerror", "dlvsym",
      "pthread_attr_getsigmask_np", "setenv", "unsetenv", "fileno", "pthread_getspecific",
      "pthread_key_create", "pthread_key_delete", "pthread_setspecific", "stderr"}},
    // Registering frames with libgcc, and while it is loaded.
    {"lib/unspool/libunwind.so", {"__register_atfork", "dlopen", "dlsym"}},
    {"lib/unspool/libunwind-generic.so", {}},
    {"lib/unspool/libunwind-ptrace.so", {}},
    {"lib/unspool/libunwind-coredump.so", {}}};

std::set<std::string> imports_of(const std::string& file) {
  std::set<std::string> names;
  for (const std::string& line : lines_of(output_of({"nm", "-Duj", file})))
    names.insert(line.substr(0, line.find('@')));
  return names;
}

TEST(Imports, TheLibrariesCallOnlyWhatIsSafeInASignalHandler) {
  EXPECT_THAT(imports_of(staged_path("lib/libunspool.so")), ::testing::Contains("syscall"));
  for (const Library& library : libraries) {
    const Words allowed = safe + library.unsafe;
    for (const std::string& name : imports_of(staged_path(library.path))) {
      const bool is_ours =
          ::testing::Value(name, ::testing::ContainsRegex("^(unspool|_UL?(x86_64|aarch64))_"));
      EXPECT_TRUE(is_ours || std::ranges::count(allowed, name) != 0)
          << library.path << ": " << name;
    }
  }
}

TEST(Imports, TheLibrariesNeedNoCxxLibraryAndBindAtOnce) {
  for (const Library& library : libraries) {
    SCOPED_TRACE(library.path);
    const std::string dynamic = output_of({"readelf", "-d", staged_path(library.path)});
    EXPECT_THAT(dynamic, ::testing::HasSubstr("NOW NODELETE"));
    for (const std::string& line : lines_of(dynamic)) {
      if (line.find("(NEEDED)") == std::string::npos) continue;
      const bool brings_libgcc = library.path.ends_with("libunwind.so");
      if (brings_libgcc && line.find("[libgcc_s") != std::string::npos) continue;
      EXPECT_THAT(line, ::testing::ContainsRegex("\\[(libc\\.so|ld-linux|libunspool|libunwind)"));
    }
  }
}

}  // namespace
}  // namespace unspool::testing
