#pragma once

#include <string>

#include "tools/triage/roles.hpp"

namespace unspool::tools::triage {

/// One call, in terms that outlast its report and its process.
struct NamedCall {
  /// Its `stable_name`; empty if unknown.
  std::string name;
  Role role = Role::program;
  /// The whole name, as reports have it.
  std::string function;
  std::string file;
  uint32_t line = 0;
  /// Of an interpreted call, which has none of the following.
  std::string language;
  /// Without its folder.
  std::string module;
  /// In hexadecimal digits.
  std::string build_id;
  FileAddress offset = 0;
  /// Equal for the calls in one function, as far as that can be told.
  std::string identity;

  /// What stands for it where its name cannot.
  std::string place() const;
};

std::string digits_of(Bytes bytes);

/// `shown` must be in a module, or interpreted. `is_static` is as in `role_of_call`.
NamedCall describe_call(const resolve::ShownCall& shown, bool is_static);

}  // namespace unspool::tools::triage
