#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/process.hpp"

/// Ends a test, or its `SetUp`, if a command is not installed: a failure in CI, and else a skip.
#define REQUIRE_TOOL(name)                                                                   \
  do {                                                                                       \
    if (::unspool::testing::run({"sh", "-c", "command -v \"$0\"", name}).status == 0) break; \
    ASSERT_EQ(std::getenv("CI"), nullptr) << (name) << " is not installed";                  \
    GTEST_SKIP() << (name) << " is not installed";                                           \
  } while (false)
