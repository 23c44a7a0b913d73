#include "tools/logs/log_trace.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/code_owner.hpp"
#include "tools/logs/log_code.hpp"
#include "tools/logs/log_layout.hpp"

namespace unspool::tools {
namespace {

bool may_hold_trampoline(std::string_view module) {
  const std::string_view name = base_name(module);
  return name.empty() || process::is_path_of_vdso(name) || report::is_c_library(name);
}

}  // namespace

std::optional<Place> checked(Place place) {
  symbolize::Binary& binary = *place.binary;
  if (!is_code(binary, place.address)) return std::nullopt;
  if (is_signal_trampoline(binary, place.address))
    return Place{&binary, place.address, AddressKind::instruction};
  if (follows_no_call(binary, place.address)) {
    if (place.kind == AddressKind::return_address) return std::nullopt;
    place.kind = AddressKind::instruction;
  }
  if (place.kind == AddressKind::instruction && splits_instruction(binary, place.address))
    return std::nullopt;
  return place;
}

AddressKind LogTrace::next_kind(symbolize::Binary& binary, Address address) const {
  // A handler may begin with the faulting instruction. Where the program is not fixed, the frame's
  // call is needed to find its place.
  if (last_ == Last::none && is_fixed(binary) && follows_no_call(binary, address))
    return AddressKind::instruction;
  if (last_ == Last::trampoline) return AddressKind::instruction;
  // glibc aligns its trampoline for x86-64, which sets it apart from most return addresses.
  const bool may_follow_trampoline =
      last_ == Last::unknown_and_aligned ||
      (last_ == Last::unknown && image_with_headers(binary).machine() != EM_X86_64);
  return may_follow_trampoline ? AddressKind::either : AddressKind::return_address;
}

void LogTrace::add(const Place& place) {
  last_ = is_signal_trampoline(*place.binary, place.address) ? Last::trampoline : Last::call;
}

void LogTrace::add_unplaced(Address address, std::string_view module, std::string_view symbol) {
  constexpr uint64_t trampoline_alignment = 16;
  if (is_trampoline_symbol(symbol)) {
    last_ = Last::trampoline;
  } else if (!symbol.empty() || !may_hold_trampoline(module)) {
    last_ = Last::call;
  } else {
    last_ = address % trampoline_alignment == 0 ? Last::unknown_and_aligned : Last::unknown;
  }
}

void LogTrace::refuse(const symbolize::Binary& binary) {
  if (!has_refused(binary)) refused_.push_back(&binary);
}

bool LogTrace::has_refused(const symbolize::Binary& binary) const {
  return std::ranges::count(refused_, &binary) != 0;
}

}  // namespace unspool::tools
