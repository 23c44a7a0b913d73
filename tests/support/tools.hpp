#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/process.hpp"

/// Ends a test, or its `SetUp`, unless the machine has what it needs: a failure in CI, and else a
/// skip.
#define REQUIRE(condition, reason)                     \
  do {                                                 \
    if (condition) break;                              \
    ASSERT_EQ(std::getenv("CI"), nullptr) << (reason); \
    GTEST_SKIP() << (reason);                          \
  } while (false)

#define REQUIRE_TOOL(name)                                                              \
  REQUIRE(::unspool::testing::run({"sh", "-c", "command -v \"$0\"", name}).status == 0, \
          std::string(name) + " is not installed")

/// A chroot and most containers refuse these. Ubuntu gives them, but with no rights inside.
#define REQUIRE_USER_NAMESPACES()                                                            \
  REQUIRE(::unspool::testing::run(                                                           \
              {"unshare", "--map-root-user", "--mount", "--pid", "--net", "--fork", "true"}) \
                  .status == 0,                                                              \
          "user namespaces are refused here")
