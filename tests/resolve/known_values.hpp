#pragma once

#include <gmock/gmock.h>

#include <regex>
#include <string>

#include "support/process.hpp"

// What the arguments of programs/values.cpp truly are.

namespace unspool::testing {

/// The values under the first frame of a function, on one line, each after a space.
inline std::string values_under(const std::string& report, const std::string& function) {
  std::string values;
  bool is_inside = false;
  for (const std::string& line : lines_of(report)) {
    if (!line.starts_with("        ")) {
      if (is_inside) break;
      is_inside = line.find(" in " + function + "(") != std::string::npos;
    } else if (is_inside && line.find(" |") == std::string::npos) {
      values += " " + line.substr(line.find_first_not_of(' '));
    }
  }
  return values;
}

/// Expects each argument to be right or to be marked as lost, and returns the names of the lost.
inline std::vector<std::string> lost_arguments_in(const std::string& report) {
  const struct {
    const char* function;
    const char* name;
    const char* pattern;
  } arguments[] = {{"stop_here", "rate", "0\\.1"},
                   {"stop_here", "share", "2\\.5"},
                   {"stop_here", "count", "3"},
                   {"passed_on", "entry", "4713"},
                   {"passed_on", "price", "19\\.75"},
                   {"lost", "gone", "77"},
                   {"bounced", "left", "0"},
                   {"inlined", "constant", "42"},
                   {"inlined", "computed", "1001"},
                   {"in_pieces", "base", "1000"},
                   {"on_stack", "a", "1"},
                   {"on_stack", "h", "8"},
                   {"on_stack", "ninth", "909"},
                   {"on_stack", "wide", "1\\.25"},
                   {"pointers", "item", "0x[0-9a-f]+ <table\\+8>"},
                   {"pointers", "function", "0x[0-9a-f]+ <churn\\(\\)>"},
                   {"pointers", "null", "0x0"},
                   {"pointers", "level", "low"},
                   {"scalars", "negative", "-17"},
                   {"scalars", "largest", "18446744073709551615"},
                   {"scalars", "flag", "true"},
                   {"scalars", "letter", "'q'"},
                   {"scalars", "region", "asia"},
                   {"scalars", "real", "2\\.5"},
                   {"jumping", "first", "10"}};
  std::vector<std::string> lost;
  for (const auto& [function, name, pattern] : arguments) {
    const std::string values = values_under(report, function) + ",";
    const std::string start = std::string(" ") + name + "=";
    if (values.find(start + "<") != std::string::npos) {
      lost.emplace_back(name);
    } else {
      EXPECT_TRUE(std::regex_search(values, std::regex(start + pattern + "(,| locals:)")))
          << name << " in" << values << "\n"
          << report;
    }
  }
  return lost;
}

}  // namespace unspool::testing
