#include "report/text/short_names.hpp"

#include <gmock/gmock.h>

#include "report/written.hpp"

namespace unspool::report {
namespace {

using namespace ::testing;

std::string shortened(const std::string& name) {
  return testing::written([&](Writer& out) { print_short_name(out, name); });
}

TEST(ShortNames, DefaultsAreDropped) {
  const std::string string =
      "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
  EXPECT_EQ(shortened("f[abi:cxx11](" + string + " const&)"), "f(std::string const&)");
  EXPECT_EQ(shortened("std::vector<" + string + ", std::allocator<" + string + " > >::at(int)"),
            "std::vector<std::string>::at(int)");
  EXPECT_EQ(shortened("operator<<(std::__1::basic_ostream<char, std::__1::char_traits<char>>&)"),
            "operator<<(std::ostream&)");
  EXPECT_EQ(shortened("std::unique_ptr<int (*)(int), std::default_delete<int (*)(int)> >"),
            "std::unique_ptr<int (*)(int)>");
}

TEST(ShortNames, CoroutinesAndElidedPartsAreKept) {
  EXPECT_EQ(shortened("next(std::vector<int, std::allocator<int> >&) [clone .actor]"),
            "next(std::vector<int>&) [clone .actor]");
  EXPECT_EQ(shortened("std::vector<...>::at<...>"), "std::vector<...>::at<...>");
  EXPECT_EQ(shortened("{lambda<typename $T0>(std::__1::vector<$T0, std::__1::allocator<$T0> >)#1}"),
            "{lambda<typename $T0>(std::vector<$T0>)#1}");
}

TEST(ShortNames, WhatTheAuthorChoseIsKept) {
  for (const char* name :
       {"f(int, std::allocator<int>)", "void std::sort<int*, std::less<int>>(int*, std::less<int>)",
        "std::set<int, std::less<void>>", "std::set<int, std::less<int>, Pool<int>>",
        "std::basic_string<char, Caseless>", "mystd::__cxx11::x", "a::operator>(b)",
        "std::vector<Pair<int, std::allocator<int>>>", "<T as core::ops::Fn<()>>::call",
        "std::vector<int, std::allocator<", "größe()"}) {
    EXPECT_EQ(shortened(name), name);
  }
  EXPECT_EQ(shortened("a\033[2J\xff"), "a\\x1b[2J\\xff");
}

}  // namespace
}  // namespace unspool::report
