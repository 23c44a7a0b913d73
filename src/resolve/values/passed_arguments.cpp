#include "resolve/values/passed_arguments.hpp"

#include "base/text.hpp"
#include "symbolize/binary.hpp"

namespace unspool::resolve {

using symbolize::CallSite;
using symbolize::FunctionIndex;

PassedArguments::Passing PassedArguments::find(const ResolvedFrame& caller, bool is_tail_call,
                                               const ResolvedFrame& callee,
                                               dwarf::ArgumentKey argument) {
  uint64_t key =
      argument.number * 4 + static_cast<uint64_t>(argument.kind) * 2 + (is_tail_call ? 1 : 0);
  for (const uint64_t part : {to_address(caller.function), caller.address(),
                              to_address(callee.function), callee.module->bias})
    key = mix(key) ^ part;
  if (const Passing* known = known_.find(key)) return *known;
  const Passing passing = search(caller, is_tail_call, callee, argument);
  if (Passing* known = known_.at(arena_, key)) *known = passing;
  return passing;
}

PassedArguments::Passing PassedArguments::search(const ResolvedFrame& caller, bool is_tail_call,
                                                 const ResolvedFrame& callee,
                                                 dwarf::ArgumentKey argument) {
  FunctionIndex* functions = caller.function->binary->functions().value_or(nullptr);
  if (functions == nullptr) return {};
  const std::span<const CallSite> sites = functions->call_sites_of(*caller.function).value_or({});
  const auto site = std::ranges::find_if(sites, [&](const CallSite& one) {
    return one.address == caller.offset() && one.is_tail_call == is_tail_call;
  });
  if (site == sites.end()) return {};
  Passing passing{passed_value(*caller.function, *site, *callee.function, argument)};
  if (!passing.value) return passing;
  if (site->target.unit == nullptr) {
    const Result<Bytes> pointer = called_pointer(*caller.function, *site);
    if (!pointer) return {};
    passing.pointer = *pointer;
  } else if (!names_start_of(callee, caller, *site)) {
    return {};
  }
  // Tail calls may have brought it back to its start, with other arguments.
  return may_come_back(callee) ? Passing() : passing;
}

/// The function's name is not enough, since gcc makes copies that take other arguments.
bool PassedArguments::names_start_of(const ResolvedFrame& callee, const ResolvedFrame& caller,
                                     const CallSite& site) const {
  const FileAddress start = *callee.function->entry.start;
  const Address loaded_start = start + callee.module->bias;
  symbolize::Binary& binary = *caller.function->binary;
  FunctionIndex* callees = callee.function->binary->functions().value_or(nullptr);
  const symbolize::FunctionEntry* named = (*binary.functions())->target_of(site).value_or(nullptr);
  if (named == nullptr || callees == nullptr) return false;
  if (named->start && *named->start + caller.module->bias == loaded_start) return true;
  const uint64_t code =
      ByteReader(binary.file().image.bytes_from(site.address - sizeof code)).u64();
  if (!site.is_tail_call && architecture_->called_address(code, caller.address()) == loaded_start)
    return true;
  bool has_name = false;
  if (named->is_external) {
    callees->symbols().for_each_at(start, [&](std::string_view name, const elf::SymbolEntry&) {
      has_name |= take_until(name, '@') == named->name;
    });
  }
  return has_name;
}

bool PassedArguments::may_come_back(const ResolvedFrame& callee) {
  if (const bool* known = comes_back_.find(to_address(callee.function))) return *known;
  const bool answer = tail_calls_.may_come_back({callee.module, callee.function}).value_or(true);
  if (bool* known = comes_back_.at(arena_, to_address(callee.function))) *known = answer;
  return answer;
}

}  // namespace unspool::resolve
