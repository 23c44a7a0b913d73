// What a `ModuleResolver` learns of a frame from its caller: which of the functions that share its
// code it is, and which tail calls have led to it.

#include "resolve/module_resolver.hpp"
#include "symbolize/binary.hpp"

namespace unspool::resolve {
namespace {

/// Whether the frame has made the call that led to the one before it.
bool has_called(const unwind::TraceEntry& caller, const unwind::TraceEntry& callee) {
  // A guess may have passed over a frame.
  return caller.address.is_return_address() && !caller.guessed &&
         callee.address.kind != unwind::AddressKind::uncalled;
}

}  // namespace

const ModuleResolver::Link* ModuleResolver::link_at(size_t index, size_t count, EntryAt entry_at) {
  const auto has_caller = [&](size_t callee) {
    return callee + 1 < count && has_called(entry_at(callee + 1), entry_at(callee));
  };
  const auto code_of = [&](size_t at) { return code_at(entry_at(at).address.for_lookup()); };

  // Which function a frame of shared code is depends on which its caller is.
  size_t outermost = index;
  while (has_caller(outermost) && outermost - index < max_shared_callers &&
         code_of(outermost + 1).functions.size() > 1) {
    ++outermost;
  }
  TailCalls::Code caller = has_caller(outermost) ? code_of(outermost + 1) : TailCalls::Code();
  const Link* link = nullptr;
  for (size_t at = outermost + 1; at-- > index;) {
    link = link_of(entry_at(at), caller,
                   caller.module != nullptr ? entry_at(at + 1).address.value : 0);
    caller = link != nullptr ? link->code : TailCalls::Code();
  }
  return link;
}

ResolvedFrame ModuleResolver::frame_at(unwind::Trace trace, size_t index) {
  const Link* link = link_at(index, trace.size(), [trace](size_t at) { return trace[at]; });
  if (link == nullptr) return {trace[index]};
  const bool is_certain = link->additions.sharer_count == 0;
  return {trace[index],
          link->code.module,
          {},
          &link->additions,
          is_certain ? link->code.functions.data() : nullptr};
}

void ModuleResolver::complete(ResolvedFrame& frame, size_t index, size_t count, EntryAt entry_at) {
  const Link* link = link_at(index, count, entry_at);
  additions_ = link != nullptr ? link->additions : Additions();
  if (link != nullptr && !link->calls.empty()) frame.calls = link->calls;
  if (interpreted_ != nullptr) additions_.interpreted = interpreted_->run(frame.entry.interpreted);
  frame.additions = &additions_;
}

TailCalls::Code ModuleResolver::code_at(Address address) {
  if (const TailCalls::Code* known = code_.find(address)) return *known;
  const process::Module* module = module_at(address);
  if (module == nullptr) return {};
  Result<symbolize::SharedCode> found = out_of_memory;
  const auto find = [&]() -> Result<symbolize::SharedCode> {
    UNSPOOL_TRY(binary, symbolizer_.binary_of(*module));
    UNSPOOL_TRY(functions, binary->functions());
    return functions->code_at(module->to_file(address));
  };
  if (!run_guarded_([&] { found = or_empty(find()); }) || !found) return {};
  const TailCalls::Code code{module, *found};
  if (TailCalls::Code* known = code_.at(arena_, address)) *known = code;
  return code;
}

const ModuleResolver::Link* ModuleResolver::link_of(const unwind::TraceEntry& callee,
                                                    const TailCalls::Code& caller,
                                                    Address return_address) {
  const Address address = callee.address.for_lookup();
  const uint64_t key = mix(mix(mix(address) ^ return_address) ^ caller.functions.size()) ^
                       to_address(caller.functions.data());
  if (const Link* known = links_.find(key)) return known;
  Link link{code_at(address)};
  if (link.code.functions.empty()) return nullptr;
  Status status;
  const Status ran =
      run_guarded_([&] { status = make_link(link, address, caller, return_address); });
  if (!ran || (!status && is_transient(status.error()))) return nullptr;
  Link* kept = links_.at(arena_, key);
  if (kept != nullptr) *kept = status ? link : Link{code_at(address)};
  return kept;
}

Status ModuleResolver::make_link(Link& link, Address address, const TailCalls::Code& caller,
                                 Address return_address) {
  const process::Module& module = *link.code.module;
  // Their files may have been cut short since their code was looked up.
  UNSPOOL_CHECK(symbolizer_.binary_of(module));
  TailCalls::Route route;
  if (!caller.functions.empty() &&
      (caller.module == &module || symbolizer_.binary_of(*caller.module))) {
    UNSPOOL_TRY(found, or_empty(tail_calls_.find(link.code, caller,
                                                 caller.module->to_file(return_address))));
    route = found;
  }
  link.additions.may_lack_tail_calls = route.follows_gap;
  if (route.callee != nullptr) link.code.functions = {route.callee, 1};
  if (link.code.functions.front().is_shared) {
    UNSPOOL_TRY(calls, calls_in({&module, link.code.functions.data()}, module.to_file(address)));
    link.calls = calls;
    UNSPOOL_CHECK(name_sharers(link));
  }
  if (route.hops.empty()) return {};
  UNSPOOL_TRY(frames, arena_.array<ResolvedFrame>(route.hops.size()));
  for (size_t index = 0; index < frames.size(); ++index) {
    UNSPOOL_TRY(frame, frame_of(route.hops[index]));
    frames[index] = frame;
  }
  link.additions.tail_calls = frames;
  return {};
}

Result<ModuleResolver::Calls> ModuleResolver::calls_in(const LoadedFunction& loaded,
                                                       FileAddress address) {
  added_.clear();
  bool has_kept_all = true;
  UNSPOOL_CHECK(loaded.function->binary->calls_at(
      *loaded.function, address,
      [&](const symbolize::Call& call) { has_kept_all = has_kept_all && keep(call, added_); }));
  if (!has_kept_all) return out_of_memory;
  UNSPOOL_TRY(copy, arena_.copy(added_.span()));
  return Calls(copy);
}

Status ModuleResolver::name_sharers(Link& link) {
  const symbolize::SharedCode others = link.code.functions.subspan(1);
  if (others.empty()) return {};
  UNSPOOL_TRY(names, arena_.array<std::string_view>(std::min(others.size(), max_named_sharers)));
  size_t count = 0;
  for (const symbolize::Function& other : others.first(names.size())) {
    UNSPOOL_TRY(calls, calls_in({link.code.module, &other}, other.start));
    // Each unit has its own copy of a static function from a header.
    const symbolize::Call& shown = link.calls.back();
    if (calls.back().function != shown.function || calls.back().file != shown.file)
      names[count++] = calls.back().function;
  }
  link.additions.shared_with = names.first(count);
  link.additions.sharer_count = others.size() - (names.size() - count);
  return {};
}

Result<ResolvedFrame> ModuleResolver::frame_of(const TailCalls::Hop& hop) {
  static constexpr Additions gap{.may_lack_tail_calls = true};
  const FileAddress after = hop.address != 0 ? hop.address : hop.from.function->start + 1;
  UNSPOOL_TRY(calls, calls_in(hop.from, after - 1));
  if (hop.address == 0) {
    // Only the function is certain.
    symbolize::Call function = calls.back();
    function.line = function.column = function.discriminator = 0;
    UNSPOOL_TRY(copy, arena_.copy(std::span(&function, 1)));
    calls = copy;
  }
  return ResolvedFrame{{unwind::FrameAddress::after_call(after + hop.from.module->bias)},
                       hop.from.module,
                       calls,
                       hop.follows_gap ? &gap : nullptr,
                       hop.address != 0 ? hop.from.function : nullptr};
}

}  // namespace unspool::resolve
