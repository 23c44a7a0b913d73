#include "crash/optional_calls.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "crash/settings.hpp"

namespace unspool::crash {

void write_avoided_calls(Writer& entry, FunctionRef<bool(const OptionalCall&)> is_forbidden) {
  bool is_first = true;
  for (const OptionalCall& call : optional_calls) {
    if (!is_forbidden(call)) continue;
    if (is_first) entry.text(avoided_calls_variable);
    entry.character(std::exchange(is_first, false) ? '=' : ',').text(call.name);
  }
}

uint64_t read_avoided_calls() {
  const char* value = is_privileged() ? nullptr : find_variable(avoided_calls_variable);
  uint64_t avoided = 0;
  for (std::string_view names = value == nullptr ? "" : value; !names.empty();) {
    const auto* call =
        std::ranges::find(optional_calls, take_until(names, ','), &OptionalCall::name);
    if (call != std::end(optional_calls)) avoided |= uint64_t{1} << (call - optional_calls);
  }
  return avoided;
}

}  // namespace unspool::crash
