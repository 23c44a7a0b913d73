#include "report/text/abridged_names.hpp"

#include <gmock/gmock.h>

#include <random>
#include <sstream>

#include "report/text/line_breaker.hpp"
#include "report/written.hpp"

namespace unspool::report {
namespace {

using namespace ::testing;

std::string abridged(std::string_view name, size_t width) {
  return testing::written([&](Writer& out) { print_abridged_name(out, name, width); });
}

std::string bare(std::string_view name) {
  return testing::written([&](Writer& out) { print_bare_name(out, name); });
}

TEST(AbridgedName, LosesTheLeastThatMakesItFit) {
  const std::string name =
      "shop::Result<long> shop::Pool::run<shop::List<shop::Pair<shop::Item, shop::Price> > "
      ">(shop::Queue<shop::Job>&, int)::{lambda(shop::Job const&)#2}::operator()(long) const";
  const std::string lambda = "::{lambda#2}::operator()";
  const std::pair<size_t, std::string> steps[] = {
      {130, "shop::Pool::run<shop::List<shop::Pair<...>>>(shop::Queue<shop::Job>&, int)" + lambda +
                "(long) const"},
      {100,
       "shop::Pool::run<shop::List<...>>(shop::Queue<shop::Job>&, int)" + lambda + "(long) const"},
      {90, "shop::Pool::run<...>(shop::Queue<...>&, int)" + lambda + "(long) const"},
      {70, "shop::Pool::run<...>(...)" + lambda + "(...) const"},
      {40, "shop::Pool::run" + lambda},
      {32, "...::run" + lambda},
      {16, "...::operator()"}};
  EXPECT_THAT(abridged(name, 200), StartsWith("shop::Result<long> shop::Pool::run<"));
  for (const auto& [width, expected] : steps) EXPECT_EQ(abridged(name, width), expected) << width;
  EXPECT_EQ(abridged(std::string(100, 'f'), 16), "fffffffffffff...");
}

TEST(BareName, KnowsOperatorsAndExpressionsFromBrackets) {
  const std::pair<const char*, const char*> names[] = {
      {"main", "main"},
      {"(anonymous namespace)::f(int) [clone .cold]", "(anonymous namespace)::f"},
      {"std::ostream& operator<< <Box<int> >(std::ostream&, Box<int> const&)", "operator<<"},
      {"bool Box<int>::operator< <long>(long) const &", "Box::operator<"},
      {"Box<int>::operator->() const", "Box::operator->"},
      {"Box<int>::operator[](unsigned long)", "Box::operator[]"},
      {"Box<int>::operator bool() const", "Box::operator bool"},
      {"operator new[](unsigned long)", "operator new"},
      {"decltype (({parm#1}->a)<(2)) ns::get<((1)>(2)), int>(int)", "ns::get"},
      {"std::enable_if<(sizeof (int))<(1000), int>::type Box::get<int>(int)", "Box::get"},
      {"std::enable_if<Size<int>::value<(10)&&N<(2), int>::type Box::get<int>(int)", "Box::get"},
      {"call<&(operator>(A, A))>", "call"},
      {"int const& ns::name[abi:cxx11]<int>()", "ns::name"},
      {"A::f() const::{lambda(int)#1}::operator()(int) const", "A::f::{lambda#1}::operator()"},
      {"std::__cxx11::list<int>::~list()", "std::list::~list"}};
  for (const auto& [name, expected] : names) EXPECT_EQ(bare(name), expected);
}

TEST(AbridgedName, OfAnyTextFitsAndIsPrintable) {
  const char* const pieces[] = {"<", ">", "(",    ")",        "{lambda(", "#1}", "::", "operator",
                                " ", "x", "\033", "\xc3\xa9", "std::",    "[",   "->"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string name;
    for (size_t count = random() % 120; count-- > 0;) name += pieces[random() % std::size(pieces)];
    const size_t width = 16 + random() % 100;
    const std::string text = abridged(name, width);
    ASSERT_LE(text.size(), width) << name;
    ASSERT_EQ(testing::written([&](Writer& out) { out.printable(text); }), text) << name;
  }
}

TEST(LineBreaker, KeepsAllTextAndCountsNoColors) {
  const auto broken = [](const std::string& text) {
    return testing::written([&](Writer& out) { LineBreaker(out, true).text(text); });
  };
  const std::string fits = "\033[1m" + std::string(235, 'a') + "\033[0m word";
  EXPECT_EQ(broken(fits + "\n" + fits), fits + "\n" + fits);
  EXPECT_THAT(broken(fits + "s\n"), EndsWith("a\033[0m\n          words\n"));

  std::string accents;
  for (int count = 0; count < 500; ++count) accents += "\xe2\x82\xac";
  std::istringstream lines(broken(accents));
  std::string joined;
  for (std::string line; std::getline(lines >> std::ws, line); joined += line) {
    EXPECT_LE(line.size(), longest_line);
    EXPECT_EQ(line.size() % 3, 0U);
  }
  EXPECT_EQ(joined, accents);
}

}  // namespace
}  // namespace unspool::report
