#pragma once

#include <gmock/gmock.h>

#include <regex>

#include "support/process.hpp"
#include "support/toolchain.hpp"

// The ways in which programs/service.cpp hangs, and what a report must say of each.

namespace unspool::testing {

/// Its patterns have "$a" for what the program has printed after "a=".
struct Hang {
  std::string name;
  /// The rest of the line that begins "deadlock: "; empty if there must be none.
  std::string deadlock;
  Words lines;
  /// What only /proc can tell.
  Words live_lines;
};

inline const Hang hangs[] = {
    {"two",
     "thread $a waits for shop::ledger_mutex, held by $b, which waits for shop::accounts_mutex, "
     "held by $a",
     {"Thread $bystander[^\n]*, waits for shop::accounts_mutex, held by $a\n"}},
    {"three",
     "thread $a waits for shop::ledger_mutex, held by $b, which waits for shop::audit_mutex, held "
     "by $c, which waits for shop::accounts_mutex, held by $a"},
    {"slow",
     "",
     {"Thread $holder[^\n]*, in clock_nanosleep\n",
      "Threads ($a[^\n]*$b|$b[^\n]*$a)[^\n]*, waits for shop::ledger_mutex, held by $holder\n"}},
    {"apart",
     "",
     {"Thread $a[^\n]*, waits for shop::bank.branches\\[1\\].till, held by",
      "Thread $b[^\n]*, waits for shop::bank.branches\\[2\\].till, held by"}},
    {"read",
     "",
     {"Thread $a[^\n]*, in read on descriptor 50"},
     {"descriptor 50 \\(/[^\n]*/orders.fifo\\)\n"}},
    {"readers",
     "",
     {"3 with the same stack\\)\n(    [^\n]*: in read on descriptor 5[012][^\n]*\n){3}",
      "reader_id=<by thread: 70[012], 70[012], 70[012]>"}},
    {"sockets",
     "",
     {"Thread $acceptor[^\n]*, in accept on descriptor", "Thread $poller[^\n]*, in p?poll"},
     {"accept on descriptor [0-9]+ \\(TCP socket 127.0.0.1:$port\\)\n",
      "poll on descriptor [0-9]+ \\(TCP socket 127.0.0.1:[0-9]+ to 127.0.0.1:$port\\)\n"}},
    {"ended",
     "",
     {"Thread $a[^\n]*, waits for shop::ledger_mutex, held by $holder, which has ended\n"}},
    {"self", "thread $a waits for shop::ledger_mutex, held by $a itself"},
    {"join",
     "thread $main waits to join thread $a, which waits for shop::ledger_mutex, held by $main"},
    {"local",
     "thread $a waits for mutex 0x[0-9a-f]+, held by $b, which waits for first_on_stack at "
     "0x[0-9a-f]+, held by $a"},
    {"rwlock",
     "thread $a waits for shop::ledger_mutex, held by $b, which waits for shop::catalog_lock to "
     "read, held by $a",
     {"Thread $writer[^\n]*, waits for shop::catalog_lock to write, held by $a\n"}},
    {"shared",
     "",
     {"Thread $writer[^\n]*, waits for shop::catalog_lock to write, held by readers\n"}},
    {"kinds",
     "thread $a waits for [^,]*robust.mutex, held by $b, which waits for [^,]*inheriting.mutex, "
     "held by $c, which waits for [^,]*recursive.mutex, held by $a"},
    {"timed",
     "",
     {"Thread $a[^\n]*, waits for shop::ledger_mutex, held by $b\n"},
     {"Thread $b[^\n]*, waits for shop::patient_mutex, held by $a\n"}},
    {"condition", "", {"Thread $a[^\n]*, waits on condition variable shop::orders_ready\n"}},
    {"grid",
     "thread $a waits for shop::shelves\\[0\\]\\[1\\], held by $b, which waits for "
     "shop::shelves\\[1\\]\\[2\\], held by $a"},
    {"barrier", "", {"Thread $a[^\n]*, in futex on [^\n]*barrier"}},
    {"imitation", "", {"$a[^\n]*: in futex on [^\n]*words"}},
};

inline void expect_hang(const Hang& hang, const std::string& output, const std::string& report,
                        bool is_live) {
  const auto filled = [&](std::string pattern) {
    for (const std::string& line : lines_of(output)) {
      const size_t sign = line.find('=');
      if (sign == std::string::npos) continue;
      pattern = std::regex_replace(pattern, std::regex("\\$" + line.substr(0, sign) + "\\b"),
                                   line.substr(sign + 1));
    }
    return pattern;
  };
  const size_t deadlocks = hang.deadlock.empty() ? 0 : 1;
  EXPECT_THAT(lines_of(report),
              ::testing::Contains(::testing::StartsWith("deadlock:")).Times(deadlocks))
      << report;
  Words patterns = hang.lines + (is_live ? hang.live_lines : Words{});
  // A long line is broken at a space.
  const std::string circle = std::regex_replace(hang.deadlock, std::regex(" "), "\n? +");
  if (deadlocks != 0) patterns.push_back("^[^\n]*\ndeadlock: " + circle + "\n");
  for (const std::string& pattern : patterns)
    EXPECT_THAT(report, ::testing::ContainsRegex(filled(pattern)));
}

}  // namespace unspool::testing
