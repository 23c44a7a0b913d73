#include <gmock/gmock.h>

#include <set>

#include "support/process.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

std::set<std::string> imports_of(const std::string& file) {
  std::set<std::string> names;
  for (const std::string& line : lines_of(output_of({"nm", "-Duj", file})))
    names.insert(line.substr(0, line.find('@')));
  return names;
}

TEST(Imports, TheEngineCallsOnlyWhatIsSafeInASignalHandler) {
  const std::set<std::string> allowed{
      // Safe by POSIX.
      "abort", "memchr", "memcmp", "memcpy", "memmove", "memset", "pthread_self", "strchr",
      "strcmp", "strlen", "strncmp",
      // Safe in glibc and musl: they take no lock and allocate nothing.
      "__errno_location", "_dl_find_object", "getauxval", "syscall",
      // Weak: where libunwind keeps registered code.
      "_U_dyn_info_list_addr",
      // Only looked at, or called by the C run time's own code in each library.
      "gnu_get_libc_version", "__cxa_finalize", "__gmon_start__", "__stack_chk_fail",
      "_ITM_deregisterTMCloneTable", "_ITM_registerTMCloneTable"};
  const std::set<std::string> imports = imports_of(staged_path("lib/libunspool.so"));
  EXPECT_THAT(imports, ::testing::Contains("syscall"));
  for (const std::string& name : imports) EXPECT_TRUE(allowed.contains(name)) << name;
}

TEST(Imports, TheLibrariesNeedOnlyTheCLibraryAndBindAtOnce) {
  for (const char* library : {"lib/libunspool.so", "lib/unspool/libexecinfo.so.1"}) {
    const std::string dynamic = output_of({"readelf", "-d", staged_path(library)});
    EXPECT_THAT(dynamic, ::testing::HasSubstr("NOW NODELETE"));
    for (const std::string& line : lines_of(dynamic)) {
      if (line.find("(NEEDED)") == std::string::npos) continue;
      EXPECT_THAT(line, ::testing::ContainsRegex("\\[(libc\\.so|ld-linux)"));
    }
  }
}

}  // namespace
}  // namespace unspool::testing
