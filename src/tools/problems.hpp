#pragma once

#include <functional>
#include <stdexcept>
#include <string>

// How the tools tell their caller of trouble. The text may hold any bytes of the input.

namespace unspool::tools {

/// Input that cannot be used. The message names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Takes a message about something that the work goes on without.
using Warn = std::function<void(const std::string& message)>;

}  // namespace unspool::tools
