#include "tools/triage/report_namer.hpp"

#include <sys/stat.h>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "report/code_owner.hpp"
#include "symbolize/binary.hpp"

namespace unspool::tools::triage {
namespace {

constexpr size_t most_known_frames = size_t{1} << 15;
/// A frame and the callers that tell its tail calls, and whose code it is if that is shared.
constexpr size_t frames_in_view = 4;
constexpr uint64_t room_for_module = uint64_t{1} << 40;

std::optional<FileTime> modified_time(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileTime(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

ReportNamer::ReportNamer(KnownNames& known, const report::Report& report, FileTime moment)
    : known_(known),
      report_(report),
      moment_(moment),
      is_static_(
          std::ranges::none_of(report.modules, report::is_c_library, &process::Module::path)) {
  if (known_.frames.size() > most_known_frames) known_.frames.clear();
}

NamedCall ReportNamer::describe(const process::Module& module, const unwind::TraceEntry& entry,
                                const symbolize::Call& call) const {
  return describe_call(resolve::native_call({entry, &module, {&call, 1}}, 0, 0), is_static_);
}

const ReportNamer::Settled& ReportNamer::settle(size_t index) {
  const auto [found, is_new] = settled_.try_emplace(index);
  Settled& settled = found->second;
  if (!is_new) return settled;
  process::Module& module = settled.module = report_.modules[index];
  const uint64_t shift = (index + 1) * room_for_module - module.range.start;
  module.range = {module.range.start + shift, module.range.end + shift};
  module.bias += shift;
  settled.role = role_of_module(module.path);
  settled.is_generated = module.path.starts_with(process::generated_code_path);

  settled.path = module.path;
  if (module.image.empty()) {
    std::optional<FileTime> modified = modified_time(known_.sysroot + settled.path);
    if (!modified) modified = modified_time(settled.path);
    settled.can_be_named = !module.build_id.empty() || (modified && *modified <= moment_);
    // A build is then read once, in however many folders it has run.
    if (!modified && settled.role == Role::program)
      settled.path = std::string("(gone)/").append(base_name(module.path));
  }
  module.path = settled.path;
  settled.key =
      mix(mix(mix(module.range.size()) ^ (settled.can_be_named ? 1 : 0), module.build_id.bytes()),
          as_bytes(module.path));
  return settled;
}

ReportNamer::Place ReportNamer::place_of(unwind::TraceEntry entry) {
  const auto index = process::index_of_module_at(report_.modules, entry.address.for_lookup());
  if (!index) return {};
  const Settled& settled = settle(*index);
  entry.address.value += settled.module.bias - report_.modules[*index].bias;
  return {&settled, entry};
}

resolve::ModuleResolver& ReportNamer::resolver() {
  if (resolver_ == nullptr) {
    for (size_t index = 0; index < report_.modules.size(); ++index) {
      if (const Settled& settled = settle(index); settled.is_resolved())
        resolved_modules_.push_back(settled.module);
    }
    resolver_ = std::make_unique<resolve::ModuleResolver>(
        resolved_modules_, process::Module::no_process, known_.symbolizer);
  }
  return *resolver_;
}

std::span<const NamedCall> ReportNamer::calls_at(unwind::Trace trace) {
  std::array<Place, frames_in_view> view;
  size_t count = 0;
  uint64_t key = 0;
  for (const unwind::TraceEntry& entry : trace.first(std::min(trace.size(), view.size()))) {
    const Place place = place_of(entry);
    if (place.settled == nullptr || (count != 0 && !place.settled->is_resolved())) break;
    view[count++] = place;
    key = mix(mix(key ^ place.settled->key) ^
              place.settled->module.to_file(place.entry.address.value));
    key = mix(key ^ (static_cast<uint64_t>(entry.address.kind) << 1 | (entry.guessed ? 1 : 0)));
  }
  if (count == 0) return {};
  key = mix(key ^ (report_.functions.empty() ? 1 : 0) ^ (is_static_ ? 2 : 0));

  const Settled& own = *view[0].settled;
  std::vector<NamedCall>& calls = own.is_generated ? generated_.emplace_back() : known_.frames[key];
  if (!calls.empty()) return calls;
  if (own.is_resolved()) {
    add_resolved({view.data(), count}, calls);
  } else {
    add_unresolved(view[0], calls);
    if (count > 1) add_tail_calls_from(view[1], calls);
  }
  if (NamedCall& first = calls.front(); first.name.empty() && own.role != Role::run_time) {
    NamedCall start = first;
    start.offset = function_start(trace.front(), view[0]).value_or(first.offset);
    first.identity = start.place();
  }
  return calls;
}

void ReportNamer::add_resolved(std::span<const Place> places, std::vector<NamedCall>& calls) {
  resolver().resolve(
      places.size(), [&](size_t index) { return places[index].entry; },
      [&](resolve::ResolvedFrame frame) {
        // A damaged report's module may have left its room.
        frame.module = &places[0].settled->module;
        resolve::for_each_native_call(frame, [&](const resolve::ShownCall& shown) {
          calls.push_back(describe_call(shown, is_static_));
        });
        return false;
      });
}

void ReportNamer::add_unresolved(const Place& place, std::vector<NamedCall>& calls) {
  const Settled& settled = *place.settled;
  const process::Module& module = settled.module;
  const Address address = place.entry.address.for_lookup();
  const auto add = [&](const symbolize::Call& call) {
    calls.push_back(describe(module, place.entry, call));
  };
  if (settled.is_generated) {
    // Each process has its own, which the shared symbolizer would keep for ever.
    std::make_unique<symbolize::Symbolizer>()->calls_at(module, address, add);
  } else if (!settled.can_be_named) {
    add({});
  } else if (is_cxx_library(module.path)) {
    known_.symbolizer.calls_at(module, address, add);
  } else {
    // The name is only for show, which is not worth the time of reading DWARF.
    add({.function = known_.symbolizer.symbol_at(module, address).value_or({}).name});
    calls.back().role = Role::run_time;
  }
}

/// A function that ends in `free(p)` has no frame. The resolver finds it only if it can name the
/// callee, so this asks for the way to a function that no call names.
void ReportNamer::add_tail_calls_from(const Place& caller, std::vector<NamedCall>& calls) {
  const unwind::FrameAddress& address = caller.entry.address;
  if (!address.is_return_address() || caller.entry.guessed) return;
  const process::Module* module = resolver().module_at(address.for_lookup());
  if (module == nullptr) return;
  const auto add = [&]() -> Status {
    UNSPOOL_TRY(binary, known_.symbolizer.binary_of(*module));
    UNSPOOL_TRY(functions, binary->functions());
    UNSPOOL_TRY(code, functions->code_at(module->to_file(address.for_lookup())));
    symbolize::Function outside;
    outside.binary = binary;
    resolve::TailCalls tail_calls(resolved_modules_, known_.symbolizer);
    UNSPOOL_TRY(route, tail_calls.find({module, {&outside, 1}}, {module, code},
                                       module->to_file(address.value)));
    for (const resolve::TailCalls::Hop& hop : route.hops) {
      const symbolize::Function& function = *hop.from.function;
      const FileAddress after = hop.address != 0 ? hop.address : function.start + 1;
      const unwind::TraceEntry entry{
          unwind::FrameAddress::after_call(after + hop.from.module->bias)};
      UNSPOOL_CHECK(function.binary->calls_at(function, after - 1, [&](symbolize::Call call) {
        // Without the call's address, only the function is certain.
        if (hop.address == 0) call.line = 0;
        if (hop.address != 0 || !call.inlined)
          calls.push_back(describe(*hop.from.module, entry, call));
      }));
    }
    return {};
  };
  // A failure only means that the program has no debug information.
  static_cast<void>(add());
}

/// Tells which frames without a name are turns of one recursion. Older reports leave that to the
/// file's unwind tables.
std::optional<FileAddress> ReportNamer::function_start(const unwind::TraceEntry& entry,
                                                       const Place& place) {
  const process::Module& module = place.settled->module;
  const Address address = entry.address.for_lookup();
  const FileAddress in_file = module.to_file(place.entry.address.for_lookup());
  const auto listed = std::ranges::upper_bound(report_.functions, address, {}, &AddressRange::end);
  if (listed != report_.functions.end() && listed->contains(address))
    return in_file - (address - listed->start);
  if (!place.settled->is_resolved()) return std::nullopt;
  const Result<symbolize::Binary*> binary = known_.symbolizer.binary_of(module);
  const Result<dwarf::Fde> fde = binary ? (*binary)->frame_description(in_file) : binary.error();
  return fde ? std::optional(fde->range.start) : std::nullopt;
}

const NamedCall& ReportNamer::call_of(const process::InterpretedCall& call) {
  const auto [found, is_new] = interpreted_.try_emplace(&call);
  NamedCall& named = found->second;
  if (is_new) {
    resolve::visit_interpreted({}, call, [&](const resolve::ShownCall& shown) {
      named = describe_call(shown, is_static_);
    });
  }
  return named;
}

}  // namespace unspool::tools::triage
