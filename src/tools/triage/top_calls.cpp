#include "tools/triage/top_calls.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace unspool::tools::triage {
namespace {

bool is_interpreted(const NamedCall& call) { return !call.language.empty(); }

}  // namespace

Steps program_steps(std::span<const Step> steps) {
  const bool has_interpreted =
      std::ranges::any_of(steps, [](const Step& step) { return is_interpreted(*step.call); });
  Steps own;
  bool has_ended = false;
  for (const Step& step : steps) {
    const Role role = step.call->role;
    has_ended = has_ended || role == Role::ending;
    if (role != Role::program && (role != Role::interpreter || has_interpreted)) continue;
    // Only now, since what is within an ending is better than nothing.
    if (std::exchange(has_ended, false)) own.clear();
    own.push_back(step);
  }
  return own;
}

Calls without_recursion(std::span<const Step> steps) {
  std::unordered_map<std::string_view, size_t> outermost;
  for (size_t index = 0; index < steps.size(); ++index)
    outermost[steps[index].call->identity] = index;
  Calls calls;
  for (size_t index = 0; index < steps.size(); index = outermost[calls.back()->identity] + 1)
    calls.push_back(steps[index].call);
  return calls;
}

Calls top_calls(const Calls& calls, size_t count) {
  constexpr size_t most_failures = 4;
  Calls top;
  size_t native = 0;
  size_t interpreted = 0;
  for (const NamedCall* call : calls) {
    const bool is_extra =
        native + interpreted == 0 && top.size() < most_failures && is_named_as_failure(call->name);
    if (interpreted != 0 && !is_interpreted(*call)) continue;
    size_t& taken = is_interpreted(*call) ? interpreted : native;
    if (is_extra || taken++ < count) top.push_back(call);
  }
  return top;
}

Recursion main_recursion(std::span<const Step> steps) {
  constexpr uint64_t fewest_turns = 3;
  constexpr size_t most_members = 8;
  // A helper that the cycle calls may be a little recursive itself.
  constexpr uint64_t least_share = 8;

  std::map<std::string_view, Step> functions;
  Recursion recursion;
  for (const Step& step : steps) {
    Step& total = functions.try_emplace(step.call->identity, Step{step.call, 0}).first->second;
    // The innermost is wherever the stack ran out, and the outermost is at a call of the cycle.
    total = {step.call, total.turns + step.turns};
    recursion.turns = std::max(recursion.turns, total.turns);
  }
  for (const auto& [identity, total] : functions) {
    if (total.turns >= fewest_turns && total.turns * least_share >= recursion.turns &&
        recursion.members.size() < most_members) {
      recursion.members.push_back(total.call);
    }
  }
  return recursion;
}

}  // namespace unspool::tools::triage
