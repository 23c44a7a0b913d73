#pragma once

#include <string>
#include <string_view>

namespace unspool::tools::triage {

/// A function's name without all that differs between compilers, their options and builds:
/// parameters, template arguments, anonymous namespaces, the numbers of lambdas, the optimizer's
/// suffixes and Rust's hashes. Signatures are made of these, so a change here changes them.
std::string stable_name(std::string_view function);

}  // namespace unspool::tools::triage
