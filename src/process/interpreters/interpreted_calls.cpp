#include "process/interpreters/interpreted_calls.hpp"

#include <algorithm>

namespace unspool::process {

const InterpretedCall* InterpretedCalls::keep(const InterpretedCall& call) {
  const uint64_t hash = mix(mix(call.line, as_bytes(call.function)), as_bytes(call.file));
  const InterpretedCall** known = calls_.at(arena_, hash);
  if (known == nullptr) return nullptr;
  if (*known != nullptr && **known == call) return *known;
  InterpretedCall copy = call;
  for (std::string_view* text : {&copy.language, &copy.function, &copy.file}) {
    const Result<std::string_view> kept = arena_.copy(*text);
    if (!kept) return nullptr;
    *text = *kept;
  }
  return *known = arena_.create<InterpretedCall>(copy);
}

uint32_t InterpretedCalls::keep(InterpretedRun run) {
  uint64_t hash = 0;
  for (const InterpretedCall* call : run) hash = mix(hash ^ to_address(call));
  uint32_t* number = run.empty() ? nullptr : numbers_.at(arena_, hash);
  if (number == nullptr) return 0;
  if (std::ranges::equal(run, this->run(*number))) return *number;
  const Result<std::span<const InterpretedCall*>> copy = arena_.copy(run);
  if (!copy || !runs_.push_back(*copy)) return 0;
  return *number = static_cast<uint32_t>(runs_.size());
}

}  // namespace unspool::process
