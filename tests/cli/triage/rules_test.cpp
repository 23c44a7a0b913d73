#include <gtest/gtest.h>

#include "tools/triage/first_keys.hpp"
#include "tools/triage/named_call.hpp"
#include "tools/triage/stable_name.hpp"

namespace unspool::tools::triage {
namespace {

Role role_of(std::string_view function, std::string_view file = "",
             std::string_view path = "/opt/shop", bool is_static = true) {
  const process::Module module{.path = path};
  const symbolize::Call call{.function = function, .file = file};
  return describe_call(resolve::native_call({{}, &module, {&call, 1}}, 0, 0), is_static).role;
}

TEST(StableName, HasNothingThatABuildChanges) {
  const std::pair<const char*, const char*> cases[] = {
      {"parse.isra.0", "parse"},
      {"parse.part.0.cold", "parse"},
      {"parse.constprop.3", "parse"},
      {"nested.12", "nested"},
      {"main.serve", "main.serve"},
      {"shop::add(int) [clone .cold]", "shop::add"},
      {"int shop::Cart<long>::add<char>(char) const", "shop::Cart::add"},
      {"(anonymous namespace)::load[abi:cxx11]()", "load"},
      {"run()::{lambda(int)#2}::operator()(int) const", "run::{lambda}"},
      {"run()::$_7::operator()(int) const", "run::{lambda}"},
      {"shop::pay::h0123456789abcdef", "shop::pay"},
      {"<shop::Cart as core::ops::drop::Drop>::drop", "shop::Cart::drop"}};
  for (const auto& [function, name] : cases) EXPECT_EQ(stable_name(function), name);
}

TEST(Roles, AllocatorsAndFatalLogsAreEndingsEvenIfCompiledIn) {
  for (const char* function :
       {"je_malloc", "tc_free", "mi_free", "operator delete[](void*)", "__stack_chk_fail",
        "__fortify_fail", "google::LogMessageFatal::~LogMessageFatal()",
        "absl::lts_20240116::log_internal::LogMessageFatal::~LogMessageFatal()",
        "core::panicking::panic_fmt"}) {
    EXPECT_EQ(role_of(function, "third_party/any.cc"), Role::ending) << function;
  }
  EXPECT_EQ(role_of("", "", "/usr/lib/libjemalloc.so.2"), Role::run_time);
}

TEST(Roles, AProgramMayUseALibrarysNames) {
  for (const char* function : {"__lookup", "read", "std::hash<Order>::operator()(Order)"}) {
    EXPECT_EQ(role_of(function), Role::run_time) << function;
    EXPECT_EQ(role_of(function, "src/shop.cpp"), Role::program) << function;
  }
  for (const char* function : {"__lookup", "read", "tc_new_order", "mi_free_slot"})
    EXPECT_EQ(role_of(function, "", "/opt/shop", false), Role::program) << function;
  EXPECT_EQ(role_of("Pool::free(void*)"), Role::program);
}

TEST(FirstKeys, CountsExactlyInAnyOrder) {
  for (const std::string keys : {"cbacab", "aabbcc", "ccbbaa"}) {
    FirstKeys<char, int, 2> counts;
    for (const char key : keys) {
      if (int* count = counts.at(key)) ++*count;
    }
    EXPECT_EQ(counts.entries, (std::map<char, int>{{'a', 2}, {'b', 2}}));
    EXPECT_TRUE(counts.has_more);
  }
}

}  // namespace
}  // namespace unspool::tools::triage
