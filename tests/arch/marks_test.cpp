// One AArch64 library that is not marked for branch protection turns it off for its process.

#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/toolchain.hpp"
#include "support/workspace.hpp"

namespace unspool::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;

#ifdef UNSPOOL_LINKER_KNOWS_GCS
constexpr bool linker_knows_gcs = true;
#else
constexpr bool linker_knows_gcs = false;
#endif

/// Before 2.44, readelf knows GCS only by its number.
constexpr const char* gcs = "(GCS|<unknown: 4>)";

TEST(Marks, EachAssemblyFileHasThemAll) {
  const Workspace workspace;
  int count = 0;
  for (const fs::path& file : fs::directory_iterator(source_path("src/arch/aarch64"))) {
    if (file.extension() != ".S") continue;
    const std::string object =
        workspace.build("part.o", target_gcc() + Words{"-c", "-I" + source_path("src"), file});
    EXPECT_THAT(output_of({"readelf", "-n", object}),
                ContainsRegex(std::string("BTI, PAC, ") + gcs));
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(Marks, EachLibraryIsMarkedForGcs) {
  if (!linker_knows_gcs) GTEST_SKIP() << "the linker is too old to mark them";
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(staged_path("lib"))) {
    if (!file.is_regular_file() || file.path().extension() == ".pc") continue;
    EXPECT_THAT(output_of({"readelf", "-n", file.path()}), ContainsRegex(gcs)) << file;
  }
}

}  // namespace
}  // namespace unspool::testing
