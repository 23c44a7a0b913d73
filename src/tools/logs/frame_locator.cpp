#include "tools/logs/frame_locator.hpp"

#include "base/text.hpp"
#include "tools/formatted.hpp"
#include "tools/logs/log_code.hpp"
#include "tools/logs/log_layout.hpp"
#include "tools/logs/logged_addresses.hpp"

namespace unspool::tools {
namespace {

using symbolize::Binary;

/// Nothing is mapped below it, but walkers leave such numbers in their traces.
constexpr Address lowest_address = 0x10000;
/// The heap follows a program, and a walker may take a pointer into it for a frame.
constexpr uint64_t heap_reach = uint64_t{1} << 32;
constexpr const char* needs_program = "some frames have only an address (see --exe)";
constexpr const char* outside_program =
    "some frames have only an address, which is not known to be in the program";

std::optional<Finding> reading_of(const std::optional<Place>& place) {
  return place ? std::optional(Finding{.place = place}) : std::nullopt;
}

Finding noted(Finding finding, LogTrace& trace, Address address, std::string_view module,
              std::string_view symbol) {
  finding.place ? trace.add(*finding.place) : trace.add_unplaced(address, module, symbol);
  return finding;
}

bool has_call_named(Binary& binary, FileAddress address, std::string_view name) {
  bool is_found = false;
  static_cast<void>(binary.calls_at(
      address, [&](const symbolize::Call& call) { is_found |= call.linkage_name == name; }));
  return is_found;
}

}  // namespace

void FrameLocator::start_line() {
  // Not every trace of glog's has a title, and other threads' lines may come between its frames.
  constexpr size_t longest_gap = 16;
  if (++log_.glog.lines_since_frame > longest_gap) log_.glog = {};
}

Finding FrameLocator::locate(const LogEntry& entry, LookAhead look_ahead) {
  look_ahead_ = &look_ahead;
  Finding finding = find_any(entry);
  look_ahead_ = nullptr;
  return finding;
}

Finding FrameLocator::find_any(const LogEntry& entry) {
  return std::visit([this](const auto& content) { return this->find(content); }, entry.content);
}

Finding FrameLocator::find(const KernelFault& fault) {
  if (fault.is_failed_fetch)
    return {.problem = formatted("a fault in {} is at an address that is not code", fault.module)};
  LogTrace trace;
  return find_in_module(fault.module, trace, [&](Binary& binary) -> Reading {
    const std::optional<FileAddress> address = file_address_of(fault, binary);
    if (!address || (fault.is_past_instruction && follows_no_trap(binary, *address))) return {};
    if (fault.is_past_instruction) return Finding{.place = Place{&binary, *address - 1}};
    return reading_of(checked({&binary, *address}));
  });
}

Finding FrameLocator::find(const CoredumpStart&) {
  log_.build_ids.clear();
  log_.has_frames_for_build_ids = false;
  return {};
}

Finding FrameLocator::find(const CoredumpModule& module) {
  // Modules come before frames, so this is another process.
  if (log_.has_frames_for_build_ids || log_.build_ids.size() == most_modules) find(CoredumpStart());
  log_.build_ids[module.module] = module.build_id;
  return {};
}

Finding FrameLocator::find(const CoredumpFrame& frame) {
  log_.has_frames_for_build_ids = true;
  if (frame.number == 0) log_.coredump = {};
  Finding finding;
  if (const auto known = log_.build_ids.find(frame.module); known != log_.build_ids.end()) {
    finding = find_by_build_id(frame, known->second);
  } else if (!frame.module.empty()) {
    finding = find_in_module(frame.module, log_.coredump,
                             [&](Binary& binary) { return read(frame, binary); });
  }
  return noted(std::move(finding), log_.coredump, frame.address, frame.module, frame.symbol);
}

Finding FrameLocator::find_by_build_id(const CoredumpFrame& frame, const elf::BuildId& build_id) {
  if (process::is_path_of_vdso(frame.module)) return {};
  Binary* binary = files_.open_by_build_id(frame.module, build_id);
  if (binary == nullptr) {
    return {.problem =
                formatted("cannot find {} with the build ID in the log (see --exe and --debug-dir)",
                          frame.module)};
  }
  if (const std::optional<Place> place = place_of(frame, *binary)) return {.place = place};
  return {.problem = formatted("a frame in {} is at no call in its code", frame.module)};
}

FrameLocator::Reading FrameLocator::read(const CoredumpFrame& frame, Binary& binary) {
  const std::optional<Place> place = place_of(frame, binary);
  if (!place) return {};
  // The name may be an inlined function's, which has no symbol there or none at all.
  const LoggedNames::Functions* named = names_.functions_called(binary, frame.symbol);
  const auto is_named_at = [&](FileAddress at) { return has_call_named(binary, at, frame.symbol); };
  if (named != nullptr && !named->empty() && !is_in_any(*named, place->address) &&
      !is_named_at(place->address) && !is_named_at(place->address - 1))
    return {};
  return reading_of(place);
}

std::optional<Place> FrameLocator::place_of(const CoredumpFrame& frame, Binary& binary) const {
  const std::optional<FileAddress> address = file_address_of(frame, binary);
  if (!address) return std::nullopt;
  return checked({&binary, *address,
                  frame.number == 0 ? AddressKind::instruction
                                    : log_.coredump.next_kind(binary, frame.address)});
}

Finding FrameLocator::find(const GlogStart&) {
  log_.glog = {};
  return {};
}

Finding FrameLocator::find(const GlogFrame& frame) {
  GlogTrace& trace = log_.glog;
  if (frame.is_interrupted) trace = {.interrupted = frame.address};
  trace.lines_since_frame = 0;
  if (frame.address < lowest_address) {
    trace.frames.add_unseen();
    return {};
  }
  const auto read_offset = [&](Binary& binary) -> Reading {
    const std::optional<FileAddress> address = file_address_of(frame, binary);
    return address ? reading_of(checked({&binary, *address, kind_of(frame, binary)})) : Reading();
  };
  Finding finding = frame.module.empty() ? find_in_program(frame)
                                         : find_in_module(frame.module, trace.frames, read_offset);
  if (!frame.is_certain) finding.problem.clear();
  return noted(std::move(finding), trace.frames, frame.address, frame.module, frame.symbol);
}

Finding FrameLocator::find_in_program(const GlogFrame& frame) {
  Binary* program = files_.program();
  if (program == nullptr) return {.problem = needs_program};
  if (!can_only_be_in_program(frame.address, *program)) return {.problem = outside_program};
  if (!is_fixed(*program)) {
    Address& first = log_.glog.in_program;
    const uint64_t distance = frame.address - first;
    if (distance > code_size(*program) && distance < heap_reach)
      return {.problem = outside_program};
    if (first == 0) first = frame.address;
  }
  const bool trusts_symbol = frame.has_frame_size || glog_offset_error(*program) == 0;
  const std::string symbol = trusts_symbol ? frame.symbol : "";
  // Text that may be no frame needs a name to show that it is one.
  if (!frame.is_certain && names_.functions_called(*program, symbol) == nullptr) return {};
  return find_in_builds({program}, log_.glog.frames, [&](Binary& binary) {
    return read_address(binary, frame.address, kind_of(frame, binary), symbol);
  });
}

/// A walk by frame pointers leaves the interrupted frame out, so a trampoline does not settle it.
AddressKind FrameLocator::kind_of(const GlogFrame& frame, Binary& binary) const {
  if (log_.glog.interrupted != 0) {
    return frame.address == log_.glog.interrupted ? AddressKind::instruction
                                                  : AddressKind::return_address;
  }
  const AddressKind kind = log_.glog.frames.next_kind(binary, frame.address);
  return kind == AddressKind::instruction ? AddressKind::either : kind;
}

Finding FrameLocator::find(const BoostFrame& frame) {
  // The frames that Boost has named have no address, and are not read.
  const uint64_t last_number = std::exchange(log_.boost_number, frame.number);
  if (frame.number <= last_number) log_.boost = {};
  if (frame.number != 0 && frame.number != last_number + 1) log_.boost.add_unseen();

  const auto read_value = [&](Binary& binary) { return read(frame, binary); };
  Binary* program = files_.program();
  Finding finding{.problem = program == nullptr ? needs_program : outside_program};
  if (!frame.module.empty()) {
    finding = find_in_module(frame.module, log_.boost, read_value);
  } else if (program != nullptr && is_fixed(*program) &&
             !image_with_headers(*program).find_segment(PT_INTERP)) {
    finding = find_in_builds({program}, log_.boost, read_value);
  }
  return noted(std::move(finding), log_.boost, frame.value, frame.module, "");
}

FrameLocator::Reading FrameLocator::read(const BoostFrame& frame, Binary& binary) {
  const AddressKind kind = log_.boost.next_kind(binary, frame.value);
  const std::optional<FileAddress> in_file = code_at_offset(binary, frame.value);
  if (!in_file) return read_address(binary, frame.value, kind, "");
  Reading as_offset = reading_of(checked({&binary, *in_file, kind}));
  // In a large program at a low address, a number can be both.
  Reading as_address = is_fixed(binary) ? read_address(binary, frame.value, kind, "") : Reading();
  if (!as_offset || !as_address) return as_offset ? as_offset : as_address;
  return Finding{
      .problem = formatted("a frame in {} fits both as an address and as an offset", frame.module)};
}

/// For an address in the process that is known to be in the binary.
FrameLocator::Reading FrameLocator::read_address(Binary& binary, Address address, AddressKind kind,
                                                 const std::string& symbol) {
  const LoggedNames::Functions* named = names_.functions_called(binary, symbol);
  const auto fits = [&](FileAddress at) {
    return (named == nullptr || is_in_any(*named, at)) && checked({&binary, at, kind});
  };
  if (is_fixed(binary))
    return fits(address) ? reading_of(checked({&binary, address, kind})) : Reading();
  // Addresses of 32 bits have too few random ones to tell processes apart.
  LoadBiases::Answer answer{.is_possible = !image_with_headers(binary).is_64_bit()};
  if (!answer.is_possible && address > UINT32_MAX) {
    answer = log_.biases.locate(
        binary, address,
        {fits, kind == AddressKind::return_address && has_code(binary), named != nullptr});
  }
  if (answer.is_possible && !answer.address)
    answer.address = locate_by_later_frames(binary, address);
  if (answer.address) return reading_of(checked({&binary, *answer.address, kind}));
  if (!answer.is_possible) return {};
  return Finding{.problem = formatted("some frames come before the log shows where {} was loaded",
                                      binary.file().path)};
}

std::optional<FileAddress> FrameLocator::locate_by_later_frames(Binary& binary, Address address) {
  constexpr size_t reach = 64;
  if (look_ahead_ == nullptr) return std::nullopt;
  // The frames that have just been of no use would be of none again.
  if (log_.fruitless_frames != 0) {
    --log_.fruitless_frames;
    return std::nullopt;
  }
  FrameLocator scout(files_, names_);
  scout.log_ = log_;
  // glog's frame at hand is the program's, and so no trampoline.
  scout.log_.glog.frames.add_unseen();
  size_t count = 0;
  std::optional<FileAddress> found;
  (*look_ahead_)([&](const LogEntry& entry) {
    // A frame that does not fit shows another build, whatever may fit after it.
    const Finding finding = scout.find_any(entry);
    if (finding.problem == other_build(binary.file().path)) return false;
    found = scout.log_.biases.settled_place(binary, address);
    return !found && ++count < reach;
  });
  if (found) log_.biases = std::move(scout.log_.biases);
  log_.fruitless_frames = found ? 0 : count / 8;
  return found;
}

Finding FrameLocator::find_in_module(const std::string& module, LogTrace& trace, Read read) {
  if (process::is_path_of_vdso(module)) return {};
  const LogFiles::Binaries builds = files_.builds_of(module);
  if (!builds.empty()) return find_in_builds(builds, trace, read);
  if (const Binary* program = files_.program(); program != nullptr && !has_library_name(module)) {
    return {.problem = formatted("cannot find a file called {}, and --exe has another name",
                                 base_name(module))};
  }
  const char* options =
      has_library_name(module) ? "--debug-dir and --sysroot" : "--exe and --debug-dir";
  return {.problem =
              formatted("cannot find a file called {} (see {})", base_name(module), options)};
}

/// The right build fits every frame, so it is known once no other is left.
Finding FrameLocator::find_in_builds(const LogFiles::Binaries& builds, LogTrace& trace, Read read) {
  Finding finding{.problem = other_build(builds.front()->file().path)};
  const Binary* fitting = nullptr;
  for (Binary* binary : builds) {
    Reading reading = trace.has_refused(*binary) ? Reading() : read(*binary);
    if (!reading) {
      trace.refuse(*binary);
    } else if (fitting == nullptr) {
      fitting = binary;
      finding = std::move(*reading);
    } else {
      finding = {.problem = formatted("both {} and {} fit the log (see --exe)",
                                      fitting->file().path, binary->file().path)};
    }
  }
  return finding;
}

}  // namespace unspool::tools
